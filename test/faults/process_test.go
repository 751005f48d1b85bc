//go:build linux

package faults

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// run is a command in a session of its own. That leaves it no terminal, and tells
// its descendants from all other processes even after their parents have died.
type run struct {
	cmd            *exec.Cmd
	stdout, stderr bytes.Buffer
	ended          chan struct{}
}

func start(t *testing.T, cmd *exec.Cmd) *run {
	t.Helper()
	r := &run{cmd: cmd, ended: make(chan struct{})}
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	cmd.SysProcAttr.Setsid = true
	cmd.Stdout, cmd.Stderr = &r.stdout, &r.stderr
	check(t, cmd.Start())
	go func() {
		defer close(r.ended)
		_ = cmd.Wait() // finish reads the status
	}()
	return r
}

type process struct {
	pid  int
	name string
}

// processes lists the living members of the run.
func (r *run) processes() (members []process) {
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil || !r.owns(pid) {
			continue
		}
		stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
		_, rest, _ := strings.Cut(string(stat), "(")
		if name, state, ok := strings.Cut(rest, ") "); ok && state[0] != 'Z' && state[0] != 'X' {
			members = append(members, process{pid, name})
		}
	}
	return members
}

func (r *run) owns(pid int) bool {
	session, err := unix.Getsid(pid)
	return err == nil && session == r.cmd.Process.Pid
}

// signal holds the process before it checks whose it is, as its number may have been reused.
func (r *run) signal(pid int, signal syscall.Signal) bool {
	target, err := os.FindProcess(pid)
	if err != nil {
		return false
	}
	defer target.Release() //nolint:errcheck // it cannot fail
	return r.owns(pid) && target.Signal(signal) == nil
}

// soon tries until it succeeds or the run ends.
func (r *run) soon(try func() bool) bool {
	for {
		select {
		case <-r.ended:
			return false
		case <-time.After(time.Millisecond):
			if try() {
				return true
			}
		}
	}
}

// finish waits for the run and returns its status as a shell would give it. The
// test fails if the run is stuck, or if any of its processes outlives it.
func (r *run) finish(t *testing.T) int {
	t.Helper()
	select {
	case <-r.ended:
	case <-time.After(patience):
	}
	const dying = 20 * time.Second
	if !eventually(dying, func() bool { return len(r.processes()) == 0 }) {
		left := r.processes()
		for _, p := range left {
			r.signal(p.pid, syscall.SIGKILL)
		}
		<-r.ended
		t.Fatalf("%q left %v running\n%s", r.cmd.Args, left, &r.stderr)
	}
	<-r.ended
	if status := r.cmd.ProcessState.Sys().(syscall.WaitStatus); status.Signaled() {
		return 128 + int(status.Signal())
	}
	return r.cmd.ProcessState.ExitCode()
}

// succeed is finish for a run that must end well. It returns the standard output.
func (r *run) succeed(t *testing.T) string {
	t.Helper()
	if status := r.finish(t); status != 0 {
		t.Fatalf("%q: status %d\n%s", r.cmd.Args, status, &r.stderr)
	}
	return r.stdout.String()
}
