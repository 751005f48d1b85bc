// Package sshd runs OpenSSH's server from a scratch folder, for tests and
// benchmarks. It uses no key or setting of the machine or the user.
//
// Where root may create namespaces, a server gets its own processes, mounts and
// accounts, so that it can be killed whole and can let in a user who is not root.
package sshd

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"pipemr/internal/scratch"
	"pipemr/internal/shell"
)

// Guest is an account without privileges, which an isolated server has beside root.
const Guest = "guest"

// Isolated reports whether servers run in namespaces of their own.
var Isolated = sync.OnceValue(func() bool {
	return os.Geteuid() == 0 && exec.Command("unshare", slices.Concat(unshareFlags, []string{"true"})...).Run() == nil
})

var unshareFlags = []string{"--mount", "--uts", "--pid", "--kill-child", "--mount-proc"}

// Program is the path of sshd, or "" if it is not installed.
func Program() string {
	onPath, _ := exec.LookPath("sshd")
	inSbin, _ := exec.LookPath("/usr/sbin/sshd")
	return cmp.Or(onPath, inSbin)
}

// Options varies a server.
type Options struct {
	Settings []string // lines of sshd_config, which win over ours
	HostKeys []string // types, as for ssh-keygen -t; the first is the known one (default: ed25519)

	// A server of a Cluster listens at port 22 of an address in a network
	// namespace, keeps its files in parent, and has its own name and /tmp.
	namespace, address, parent, hostname string
}

// Server is a running sshd.
type Server struct {
	Dir        string // holds all its files
	Home       string // HOME of whoever logs in, which anyone may write
	Tmp        string // TMPDIR of whoever logs in; in a Cluster, it is seen there as /tmp
	Address    string
	Port       int
	User       string // the one who runs the tests
	Identity   string // the private key that it accepts
	KnownHosts string
	// Config is an ssh_config under which every host name leads to this server.
	Config string

	process *exec.Cmd
	exited  chan struct{}
}

// Start starts a server, which must be stopped.
func Start(options Options) (s *Server, err error) {
	me, err := user.Current()
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp(options.parent, "sshd-")
	if err != nil {
		return nil, err
	}
	s = &Server{Dir: dir, Home: dir + "/home", Tmp: dir + "/tmp", Address: cmp.Or(options.address, "127.0.0.1"), Port: 22, User: me.Username,
		Identity: dir + "/identity", KnownHosts: dir + "/known_hosts", Config: dir + "/ssh_config"}
	if options.namespace == "" {
		s.Port, err = FreePort()
	}
	if err == nil {
		err = s.writeFiles(options)
	}
	if err == nil {
		err = s.launch(options)
	}
	if err != nil {
		s.Stop()
		return nil, fmt.Errorf("start sshd: %w", err)
	}
	return s, nil
}

// FreePort returns a loopback port on which nothing listens.
func FreePort() (int, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return 0, err
	}
	return listener.Addr().(*net.TCPAddr).Port, listener.Close()
}

// NewKey writes a key pair without a passphrase, and returns its public line.
func NewKey(path, kind string) (string, error) {
	if out, err := exec.Command("ssh-keygen", "-q", "-t", kind, "-N", "", "-C", "", "-f", path).CombinedOutput(); err != nil {
		return "", fmt.Errorf("ssh-keygen: %w: %s", err, out)
	}
	public, err := os.ReadFile(path + ".pub")
	return strings.TrimSpace(string(public)), err
}

func (s *Server) writeFiles(options Options) error {
	identity, err := NewKey(s.Identity, "ed25519")
	settings := slices.Concat(options.Settings, []string{
		"ListenAddress " + net.JoinHostPort(s.Address, strconv.Itoa(s.Port)), "PidFile " + s.Dir + "/pid",
		"AuthorizedKeysFile " + s.Dir + "/authorized_keys", "StrictModes no", "UsePAM no", "PermitUserRC no",
		"PasswordAuthentication no", "KbdInteractiveAuthentication no", "SetEnv HOME=" + s.Home,
	})
	if options.namespace == "" {
		settings[len(settings)-1] += " TMPDIR=" + s.Tmp
	}
	// A server that has this setting shuts a client out after a few failed logins.
	if exec.Command(Program(), "-G", "-f", os.DevNull, "-o", "PerSourcePenalties=no").Run() == nil {
		settings = append(settings, "PerSourcePenalties no")
	}
	if options.HostKeys == nil {
		options.HostKeys = []string{"ed25519"}
	}
	var known string
	for _, kind := range options.HostKeys {
		public, keyErr := NewKey(s.Dir+"/host_"+kind, kind)
		known, err = cmp.Or(known, public), errors.Join(err, keyErr)
		settings = append(settings, "HostKey "+s.Dir+"/host_"+kind)
	}
	name := s.Address
	if s.Port != 22 {
		name = fmt.Sprintf("[%s]:%d", s.Address, s.Port)
	}
	write := func(path string, lines ...string) error {
		return errors.Join(os.WriteFile(path, []byte(strings.Join(lines, "\n")+"\n"), 0o644), os.Chmod(path, 0o644))
	}
	return errors.Join(err, os.Chmod(s.Dir, 0o755), os.Mkdir(s.Home, 0o777), os.Chmod(s.Home, 0o777),
		os.Mkdir(s.Tmp, 0o777), os.Chmod(s.Tmp, 0o777|os.ModeSticky),
		write(s.Dir+"/sshd_config", settings...),
		write(s.Dir+"/authorized_keys", identity),
		write(s.KnownHosts, name+" "+known),
		write(s.Config, s.ConfigFor("*")),
		write(s.Dir+"/passwd", "root:*:0:0::"+s.Home+":/bin/bash", Guest+":*:64123:64123::"+s.Home+":/bin/sh", "sshd:*:64124:64124::/:/bin/false"))
}

// ConfigFor is the part of an ssh_config that sends the matching hosts to this server.
func (s *Server) ConfigFor(patterns string) string {
	return fmt.Sprintf("Host %s\nHostName %s\nPort %d\nUser %s\nIdentityFile %s\nIdentityAgent none\nUserKnownHostsFile %s\nGlobalKnownHostsFile %s\n",
		patterns, s.Address, s.Port, s.User, s.Identity, s.KnownHosts, os.DevNull)
}

// Env is the variable that makes our commands use Config.
func (s *Server) Env() string { return "HADOOP_SSH_OPTS=-F " + s.Config }

func (s *Server) launch(options Options) error {
	argv := []string{Program(), "-D", "-f", s.Dir + "/sshd_config", "-E", s.Dir + "/log"}
	switch {
	case Isolated():
		script := "mount -t tmpfs tmpfs /run; mkdir -m 755 /run/sshd; " + shell.Join("mount", "--bind", s.Dir+"/passwd", "/etc/passwd")
		if options.namespace != "" {
			script += "; " + shell.Join("mount", "--bind", s.Tmp, "/tmp") + "; hostname " + shell.Quote(options.hostname)
		}
		argv = slices.Concat([]string{"setpriv", "--pdeathsig", "KILL", "unshare"}, unshareFlags, []string{"sh", "-ec", script + "; exec " + shell.Join(argv...)})
		if options.namespace != "" {
			argv = append([]string{"ip", "netns", "exec", options.namespace}, argv...)
		}
	case os.Geteuid() == 0:
		_ = os.Mkdir("/run/sshd", 0o755) // sshd insists on it, and says so if this failed
	}
	var complaints strings.Builder
	process := exec.Command(argv[0], argv[1:]...)
	process.Stderr, process.WaitDelay = &complaints, time.Second
	if err := process.Start(); err != nil {
		return err
	}
	s.process, s.exited = process, make(chan struct{})
	go func() { _ = process.Wait(); close(s.exited) }()
	for {
		if _, err := os.Stat(s.Dir + "/pid"); err == nil { // written once it listens
			return nil
		}
		select {
		case <-s.exited:
			return errors.New(complaints.String() + s.Logged())
		case <-time.After(5 * time.Millisecond):
		}
	}
}

// Logged is what the server has logged.
func (s *Server) Logged() string {
	log, _ := os.ReadFile(filepath.Join(s.Dir, "log"))
	return string(log)
}

// Signal sends sig to the server and all that runs under it: SIGSTOP freezes the host.
func (s *Server) Signal(sig syscall.Signal) {
	select {
	case <-s.exited:
		return
	default:
	}
	table, _ := exec.Command("ps", "-A", "-o", "pid=", "-o", "ppid=").Output()
	children := map[int][]int{}
	for line := range strings.Lines(string(table)) {
		var pid, parent int
		if _, err := fmt.Sscan(line, &pid, &parent); err == nil {
			children[parent] = append(children[parent], pid)
		}
	}
	for todo := []int{s.process.Process.Pid}; len(todo) > 0; todo = append(todo[1:], children[todo[0]]...) {
		_ = syscall.Kill(todo[0], sig)
	}
}

// Stop kills the server with its sessions, and removes its files.
func (s *Server) Stop() {
	if s.process != nil {
		s.Signal(syscall.SIGKILL)
		<-s.exited
	}
	_ = scratch.RemoveAll(s.Dir)
}
