package sshd

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"pipemr/internal/scratch"
)

// Cluster is hosts n1, n2 and so on, each in a network namespace of its own and
// with its own /tmp, joined by a bridge in the caller's namespace. No packet can
// leave them. It needs Isolated.
type Cluster struct {
	Servers   []*Server
	HostsFile string
	Shared    string // a folder that the caller and all hosts see

	dir        string
	namespaces []string // the caller's, then the hosts'
}

// StartCluster starts n hosts with these lines of sshd_config. It must be stopped.
func StartCluster(n int, settings ...string) (*Cluster, error) {
	dir, err := os.MkdirTemp("/var/tmp", "pipemr-") // outside the /tmp that hosts replace
	if err != nil {
		return nil, err
	}
	c := &Cluster{dir: dir, HostsFile: dir + "/hosts", Shared: dir + "/shared"}
	if err := c.start(n, settings); err != nil {
		c.Stop()
		return nil, err
	}
	return c, nil
}

func (c *Cluster) start(n int, settings []string) error {
	if err := errors.Join(os.Chmod(c.dir, 0o755), os.Mkdir(c.Shared, 0o777), c.addNamespace()); err != nil {
		return err
	}
	if err := c.batch(0, "ip", "link add hub type bridge", "addr add 10.0.0.254/24 dev hub", "link set hub up"); err != nil {
		return err
	}
	var config, hosts string
	for i := 1; i <= n; i++ {
		name, address := fmt.Sprint("n", i), fmt.Sprint("10.0.0.", i)
		if err := c.addNamespace(); err != nil {
			return err
		}
		if err := errors.Join(
			c.batch(0, "ip", "link add "+name+" type veth peer name eth0 netns "+c.namespaces[i], "link set "+name+" master hub up"),
			c.batch(i, "ip", "addr add "+address+"/24 dev eth0", "link set eth0 up")); err != nil {
			return err
		}
		server, err := Start(Options{Settings: settings, namespace: c.namespaces[i], address: address, parent: c.dir, hostname: name})
		if err != nil {
			return err
		}
		c.Servers, config, hosts = append(c.Servers, server), config+server.ConfigFor(name), hosts+name+"\n"
	}
	return errors.Join(os.WriteFile(c.dir+"/ssh_config", []byte(config), 0o644), os.WriteFile(c.HostsFile, []byte(hosts), 0o644))
}

func (c *Cluster) addNamespace() error {
	name := fmt.Sprint(filepath.Base(c.dir), "-", len(c.namespaces))
	if out, err := exec.Command("ip", "netns", "add", name).CombinedOutput(); err != nil {
		return fmt.Errorf("ip netns add: %w: %s", err, out)
	}
	c.namespaces = append(c.namespaces, name)
	return c.batch(len(c.namespaces)-1, "ip", "link set lo up")
}

// batch gives ip or tc some commands for one namespace.
func (c *Cluster) batch(namespace int, program string, commands ...string) error {
	cmd := exec.Command(program, "-n", c.namespaces[namespace], "-batch", "-")
	cmd.Stdin = strings.NewReader(strings.Join(commands, "\n") + "\n")
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s %q: %w: %s", program, commands, err, out)
	}
	return nil
}

// Caller returns the command line that runs argv where the hosts can be reached,
// with more options for ssh.
func (c *Cluster) Caller(sshOptions string, argv ...string) []string {
	return slices.Concat([]string{"ip", "netns", "exec", c.namespaces[0], "env", "HADOOP_SSH_OPTS=-F " + c.dir + "/ssh_config " + sshOptions}, argv)
}

// TrustEachOther gives the hosts a key of their own that lets them in to each other.
func (c *Cluster) TrustEachOther() error {
	public, err := NewKey(c.dir+"/cluster_key", "ed25519")
	private, readErr := os.ReadFile(c.dir + "/cluster_key")
	err = errors.Join(err, readErr)
	for _, s := range c.Servers {
		authorized, readErr := os.ReadFile(s.Dir + "/authorized_keys")
		err = errors.Join(err, readErr, os.WriteFile(s.Dir+"/authorized_keys", append(authorized, public+"\n"...), 0o644),
			os.Mkdir(s.Home+"/.ssh", 0o700), os.WriteFile(s.Home+"/.ssh/id_ed25519", private, 0o600))
	}
	return err
}

// CutOff drops all packets to and from Servers[host], without a word to either end.
func (c *Cluster) CutOff(host int) error {
	return c.batch(0, "ip", fmt.Sprintf("link set n%d nomaster", host+1))
}

// Limit holds every host's link to a number of bits a second, each way.
func (c *Cluster) Limit(rate int) (err error) {
	for i := 1; i <= len(c.Servers); i++ {
		const bucket = "qdisc replace dev %s root tbf rate %d burst 256k latency 50ms"
		err = errors.Join(err, c.batch(0, "tc", fmt.Sprintf(bucket, fmt.Sprint("n", i), rate)), c.batch(i, "tc", fmt.Sprintf(bucket, "eth0", rate)))
	}
	return err
}

// Stop ends the hosts, and removes the namespaces and all files.
func (c *Cluster) Stop() {
	for _, server := range c.Servers {
		server.Stop()
	}
	for _, name := range c.namespaces {
		_ = exec.Command("ip", "netns", "delete", name).Run()
	}
	_ = scratch.RemoveAll(c.dir)
}
