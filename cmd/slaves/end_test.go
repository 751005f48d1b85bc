package main

import (
	"fmt"
	"strings"
	"syscall"
	"testing"

	"pipemr/internal/testkit"
	"pipemr/internal/testkit/sshd"
)

// stubborn is a command line whose processes hold a lock for as long as one of
// them lives. One ignores SIGTERM, and one has a process group of its own.
func (s site) stubborn(host string) (line, lock string) {
	testkit.Need(s, "flock", "timeout")
	lock = s.write(s.Home+"/"+host+".lock", "")
	return "exec 9<" + lock + "; flock 9; timeout 600 sleep 600 & (trap '' TERM; echo started; sleep 600); true", lock
}

func (s site) isFree(lock, patience string) bool {
	return testkit.Run(s, "", "", "flock", "-w", patience, lock, "true").Status == 0
}

func TestInterruptEndsRemoteProcesses(t *testing.T) {
	s := newSite(t, sshd.Options{})
	for _, host := range s.logins() {
		bystanderLine, bystanderLock := s.stubborn("bystander-" + host)
		bystander, _ := s.start(bystanderLine, "--hostnames", host, "--each")
		line, lock := s.stubborn(host)
		cmd, stderr := s.start("", append([]string{"--hostnames", host}, strings.Fields(line)...)...)
		s.must(cmd.Process.Signal(syscall.SIGTERM))
		_ = cmd.Wait()
		if cmd.ProcessState.ExitCode() != 143 || stderr.Len() > 0 || !s.isFree(lock, "5") || s.isFree(bystanderLock, "0") {
			t.Errorf("%s: %v %s; ended %v, another connection's too %v", host, cmd.ProcessState, stderr, s.isFree(lock, "0"), s.isFree(bystanderLock, "0"))
		}
		// --each needs no farewell.
		s.must(bystander.Process.Kill())
		_ = bystander.Wait()
		if !s.isFree(bystanderLock, "30") {
			t.Errorf("%s: a command of --each outlived its connection", host)
		}
	}
}

func TestSignalRequestServesWhereASecondChannelIsRefused(t *testing.T) {
	s := newSite(t, sshd.Options{Settings: []string{"MaxSessions 1"}})
	testkit.Need(t, "flock")
	host := s.logins()[len(s.logins())-1]
	if host == "h" && s.User == "root" {
		testkit.Missing(t, "sshd may refuse to signal root, and no other login can be made")
	}
	lock := s.write(s.Home+"/lock", "")
	cmd, _ := s.start("", "--hostnames", host, "--literal", "flock", lock, "sh", "-c", "echo started; sleep 600")
	s.must(cmd.Process.Signal(syscall.SIGINT))
	if err := cmd.Wait(); !strings.Contains(fmt.Sprint(err), "interrupt") || !s.isFree(lock, "5") {
		t.Errorf("slaves: %v; the command has ended: %v", err, s.isFree(lock, "0"))
	}
}

func TestTimeoutEndsRemoteProcesses(t *testing.T) {
	s := newSite(t, sshd.Options{})
	for _, mode := range []string{"--script=-", "--each"} {
		line, lock := s.stubborn(mode)
		s.fails(s.run(line, "--hostnames", "h", "--timeout", "1", mode), 1, "timed out after 1s")
		if !s.isFree(lock, "30") {
			t.Errorf("%s: processes survive", mode)
		}
	}
}

func TestDetachedDaemonLivesOn(t *testing.T) {
	s := newSite(t, sshd.Options{})
	for _, mode := range []string{"--script=-", "--each"} {
		marker := s.Home + "/" + mode
		s.output(fmt.Sprintf("nohup sh -c 'sleep 1; touch %s' >/dev/null 2>&1 &", marker), "--hostnames", "h", mode)
		testkit.Output(t, "", "", "timeout", "30", "sh", "-c", `until [ -e "$0" ]; do sleep 0.1; done`, marker)
	}
}

func TestClosedOutputEndsTheRunSilently(t *testing.T) {
	s := newSite(t, sshd.Options{})
	for _, args := range [][]string{{"yes"}, {"--raw", "yes"}, {"--each"}} {
		argv := append([]string{"bash", "-c", `"$@" | head -1 >/dev/null; echo "${PIPESTATUS[0]}"`, "bash"}, s.argv(append([]string{"--hostnames", "a b"}, args...)...)...)
		result := testkit.Run(t, "", "yes\n", argv...)
		s.equal(result.Stdout+result.Stderr, "141\n")
	}
}

func TestLostHostFails(t *testing.T) {
	for signal, message := range map[syscall.Signal]string{syscall.SIGSTOP: "connection lost: no answer for 2s", syscall.SIGKILL: "h: connection lost"} {
		t.Run(signal.String(), func(t *testing.T) {
			s := newSite(t, sshd.Options{})
			cmd, stderr := s.start("", "--hostnames", "h", "--keepalive", "2s", "echo", ";", "sleep", "600")
			s.Signal(signal)
			_ = cmd.Wait()
			s.fails(testkit.Result{Stderr: stderr.String(), Status: cmd.ProcessState.ExitCode()}, 1, message)
		})
	}
}

func TestQuietHostIsNotLost(t *testing.T) {
	s := newSite(t, sshd.Options{})
	s.equal(s.output("", "--hostnames", "h", "--keepalive", "3s", "sleep", "4", ";", "echo", "awake"), "h: awake\n")
}
