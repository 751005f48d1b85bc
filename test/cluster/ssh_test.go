//go:build cluster

package cluster

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"pipemr/internal/testkit"
	"pipemr/internal/testkit/sshd"
)

// sshSite is three hosts, none of which can see the caller's folder.
type sshSite struct {
	*testing.T
	*sshd.Cluster
	dir string
}

// impatient makes a silent host count as lost after four seconds.
const impatient = "-o ServerAliveInterval=1 -o ServerAliveCountMax=4"

func newSSHSite(t *testing.T) sshSite {
	t.Setenv("TMPDIR", "/tmp") // which each host replaces by its own
	s := sshSite{t, sshd.ClusterForTest(t, 3), t.TempDir()}
	// Keys and values of any bytes, in a file for each host.
	random := rand.New(rand.NewPCG(1, 2))
	for i, server := range s.Servers {
		var lines []byte
		for len(lines) < 2<<20 {
			lines = fmt.Appendf(lines, "%c\x00\xb5%d\t", 'a'+random.IntN(26), random.IntN(500))
			for range 40 {
				lines = append(lines, byte(14+random.IntN(242)))
			}
			lines = append(lines, '\n')
		}
		for _, folder := range []string{s.dir, s.Shared, server.Home} {
			s.must(os.MkdirAll(folder+"/in", 0o777))
			s.must(os.WriteFile(fmt.Sprint(folder, "/in/it's \xb5 ", i), lines, 0o644))
		}
	}
	// step is cat. If it is on n2 and has been there $2 times, it stops for good.
	s.must(os.WriteFile(s.dir+"/step", []byte(`#!/bin/sh
echo reporter:counter:steps,$1,1 >&2
if [ "$(hostname)" = n2 ] && [ "$1" = "$TRAP" ] && echo >>"$SHARED/visits" && [ "$(wc -l <"$SHARED/visits")" -gt "$2" ]; then
	touch "$SHARED/trapped"; sleep 600
fi
exec cat
`), 0o755))
	return s
}

func (s sshSite) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

// job is the command line of the tests' job, which has 12 maps and 4 reducers.
func (s sshSite) job(output string, args ...string) []string {
	if !slices.Contains(args, "-input") {
		args = append(args, "-input", "in")
	}
	return append([]string{"streamjob", "-files", "step", "-mapper", "step map 1", "-reducer", "step reduce 0", "-output", output,
		"-numReduceTasks", "4", "-D", "mapreduce.input.fileinputformat.split.maxsize=600000", "-cmdenv", "SHARED=" + s.Shared}, args...)
}

func (s sshSite) onHosts(output string, args ...string) []string {
	return s.Caller(impatient, s.job(output, append(args, "--hosts", s.HostsFile, "--jobs", "1")...)...)
}

// sameAsLocal checks the output and the counters of a job against a run on one machine.
func (s sshSite) sameAsLocal(output string, got testkit.Result) {
	s.Helper()
	if got.Status != 0 {
		s.Fatalf("%s: %+v", output, got)
	}
	want := testkit.Run(s, s.dir, "", s.job("local", "--overwrite")...)
	testkit.Output(s, s.dir, "", "diff", "-rq", "local", output)
	_, wantCounters, _ := strings.Cut(want.Stderr, "Map-Reduce Framework")
	if !strings.Contains(wantCounters, "map=12") || !strings.HasSuffix(got.Stderr, wantCounters) {
		s.Errorf("%s: counters differ:\n%s\n%s", output, got.Stderr, want.Stderr)
	}
}

func (s sshSite) leftNothingOn(servers ...*sshd.Server) {
	s.Helper()
	for _, server := range servers {
		if left, _ := filepath.Glob(server.Tmp + "/*"); left != nil {
			s.Errorf("left behind: %q", left)
		}
	}
}

func TestEveryInputAndShuffleGivesTheLocalBytes(t *testing.T) {
	s := newSSHSite(t)
	s.must(s.TrustEachOther())
	for input, inputArgs := range map[string][]string{
		"caller": nil,
		"shared": {"--input-on", "shared", "-input", s.Shared + "/in"},
		"hosts":  {"--input-on", "hosts"},
	} {
		for shuffle, shuffleArgs := range map[string][]string{"relay": nil, "direct": {"--shuffle", "direct"}, "shared": {"--shared-dir", s.Shared}} {
			output := input + "-" + shuffle
			logins := strings.Count(s.Servers[0].Logged(), "from 10.0.0.2 ")
			result := testkit.Run(t, s.dir, "", s.onHosts(output, slices.Concat(inputArgs, shuffleArgs)...)...)
			s.sameAsLocal(output, result)
			if direct := strings.Count(s.Servers[0].Logged(), "from 10.0.0.2 ") > logins; direct != (shuffle == "direct") || strings.Contains(result.Stderr, "warning") {
				t.Errorf("%s: n2 logged in to n1: %v\n%s", output, direct, result.Stderr)
			}
			s.leftNothingOn(s.Servers...)
		}
	}
	if left, _ := filepath.Glob(s.Shared + "/*pipemr*"); left != nil {
		t.Errorf("left behind: %q", left)
	}
}

func TestInputThatIsNotSharedIsRefused(t *testing.T) {
	s := newSSHSite(t)
	for message, args := range map[string][]string{"the same files at the same paths": {"--input-on", "shared"}, "the same path on every host": {"--shared-dir", s.dir}} {
		if result := testkit.Run(t, s.dir, "", s.onHosts("out", args...)...); result.Status != 1 || !strings.Contains(result.Stderr, message) {
			t.Errorf("%+v", result)
		}
	}
	s.leftNothingOn(s.Servers...)
}

func TestDirectShuffleUsesTheUsersAgentOnlyIfAsked(t *testing.T) {
	s := newSSHSite(t)
	testkit.Need(t, "ssh-agent")
	withAgent := func(output, options string) testkit.Result {
		load := "ssh-add -q"
		for _, server := range s.Servers {
			load += " " + server.Identity
		}
		argv := s.Caller("-o IdentityAgent=SSH_AUTH_SOCK "+options, s.job(output, "--hosts", s.HostsFile, "--shuffle", "direct")...)
		result := testkit.Run(t, s.dir, "", append([]string{"ssh-agent", "sh", "-c", load + ` && exec "$@"`, "sh"}, argv...)...)
		s.sameAsLocal(output, result)
		return result
	}
	if result := withAgent("unasked", ""); !strings.Contains(result.Stderr, "(keys offered: 0); such map output is relayed") {
		t.Error(result.Stderr)
	}
	if result := withAgent("asked", "-A"); strings.Contains(result.Stderr, "warning") {
		t.Error(result.Stderr)
	}
}

// runAndBreak runs a job, and calls fault once a file matches the pattern.
func (s sshSite) runAndBreak(argv []string, pattern string, fault func()) testkit.Result {
	var stderr bytes.Buffer
	cmd := exec.CommandContext(s.Context(), argv[0], argv[1:]...)
	cmd.Dir, cmd.Stderr = s.dir, &stderr
	s.must(cmd.Start())
	done := make(chan error, 1)
	go func() { done <- cmd.Wait() }()
	for found := []string(nil); found == nil; found, _ = filepath.Glob(pattern) {
		select {
		case err := <-done:
			s.Fatalf("the job ended before the fault: %v\n%s", err, &stderr)
		case <-time.After(5 * time.Millisecond):
		}
	}
	fault()
	<-done
	return testkit.Result{Stderr: stderr.String(), Status: cmd.ProcessState.ExitCode()}
}

func TestALostHostCostsOnlyTime(t *testing.T) {
	faults := map[string]func(sshSite){
		"killed":  func(s sshSite) { s.Servers[1].Signal(syscall.SIGKILL) },
		"frozen":  func(s sshSite) { s.Servers[1].Signal(syscall.SIGSTOP) },
		"cut off": func(s sshSite) { s.must(s.CutOff(1)) },
	}
	for name, fault := range faults {
		for _, phase := range []string{"map", "relay", "direct", "reduce"} {
			t.Run(name+" in "+phase, func(t *testing.T) {
				s := newSSHSite(t)
				args, sign := []string{"-cmdenv", "TRAP=" + phase}, s.Shared+"/trapped"
				if phase == "relay" || phase == "direct" {
					// Once the programs are there, slow links make the shuffle last.
					s.must(s.TrustEachOther())
					testkit.Output(t, s.dir, "", s.onHosts("first")...)
					s.must(s.Limit(16e6))
					args, sign = []string{"--shuffle", phase}, s.Servers[1].Tmp+"/*/*.in"
				}
				result := s.runAndBreak(s.onHosts("out", args...), sign, func() { fault(s) })
				s.sameAsLocal("out", result)
				if strings.Count(result.Stderr, "warning") != 1 || !strings.Contains(result.Stderr, "lost n2") ||
					strings.Contains(result.Stderr, "; 0 finished map tasks") || strings.Contains(result.Stderr, "Failed") {
					t.Error(result.Stderr)
				}
				s.leftNothingOn(s.Servers[0], s.Servers[2])
			})
		}
	}
}

func TestAHostLostWithItsInputFailsTheJob(t *testing.T) {
	s := newSSHSite(t)
	result := s.runAndBreak(s.onHosts("out", "--input-on", "hosts", "-cmdenv", "TRAP=map"), s.Shared+"/trapped", func() { s.Servers[1].Signal(syscall.SIGKILL) })
	if _, err := os.Stat(s.dir + "/out"); err == nil || result.Status != 1 || !strings.Contains(result.Stderr, "is only on n2") {
		t.Errorf("%+v", result)
	}
	s.leftNothingOn(s.Servers[0], s.Servers[2])
}

func TestClusterScriptGivesTheLocalBytes(t *testing.T) {
	s := newSSHSite(t)
	scripts := testkit.Root() + "/scripts/"
	inputs, _ := filepath.Glob(s.dir + "/in/*")
	run := func(mapper, reducer, output string, inputs ...string) testkit.Result {
		return testkit.Run(t, s.dir, "", s.Caller("", append([]string{scripts + "cluster-run.sh", "-r", "4", "-f", "step", s.HostsFile, mapper, reducer, output}, inputs...)...)...)
	}
	testkit.Output(t, s.dir, "", scripts+"local-run.sh", "-r", "4", "./step | cut -b 2-", "uniq -c", "local", "in")
	for output, inputs := range map[string][]string{"files": inputs, "folder": {"in"}} {
		if result := run("./step | cut -b 2-", "uniq -c", output, inputs...); result.Status != 0 {
			t.Fatalf("%+v", result)
		}
		testkit.Output(t, s.dir, "", "diff", "-rq", "local", output)
	}
	const failOnN2 = `cat; [ "$(hostname)" != n2 ]`
	for _, result := range []testkit.Result{run(failOnN2, "cat", "bad", inputs...), run("cat", failOnN2, "bad", inputs...), run("cat", "cat", "bad", "missing")} {
		if left := testkit.Output(t, s.dir, "", "ls", "-A"); result.Status == 0 || left != "files\nfolder\nin\nlocal\nstep\n" {
			t.Errorf("%+v left %q", result, left)
		}
	}
	s.leftNothingOn(s.Servers...)
}
