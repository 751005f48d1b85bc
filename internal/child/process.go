package child

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"pipemr/internal/cleanup"
	"pipemr/internal/limits"
	"pipemr/internal/shell"
)

// Setup is the surroundings of a new process.
type Setup struct {
	Dir   string     // "" is ours
	Env   []string   // NAME=VALUE, added to our environment; the last of a name wins
	Files []*os.File // descriptors 0, 1, 2 and so on; nil leaves one closed
}

// ExitError is the end of a process that did not exit with status 0.
type ExitError struct {
	Name   string
	Code   int            // 128+n after signal n
	Signal syscall.Signal // 0 if it exited
}

func (e *ExitError) Error() string {
	if e.Signal != 0 {
		return fmt.Sprintf("%s was killed by signal %d (%s)", shell.Quote(e.Name), int(e.Signal), unix.SignalName(e.Signal))
	}
	return fmt.Sprintf("%s exited with status %d", shell.Quote(e.Name), e.Code)
}

// ExitStatus is the status that a filter ends with.
func (*ExitError) ExitStatus() int { return 1 }

// Process is a running command, the leader of its own process group. The group
// is killed by Close, and when this process ends; on Linux, even by SIGKILL.
type Process struct {
	Pid int

	name     string
	lifeline lifeline
	forget   func()
	mu       sync.Mutex
	closed   bool
}

// Start starts the command. The caller must call Wait, and Close.
func (c Command) Start(setup Setup) (*Process, error) {
	attr := &syscall.ProcAttr{Dir: setup.Dir, Env: environment(setup.Env), Sys: groupAttr()}
	for _, file := range setup.Files {
		attr.Files = append(attr.Files, file.Fd())
	}
	line, err := newLifeline()
	if err != nil {
		return nil, fmt.Errorf("start %s: %w", shell.Quote(c.Args[0]), err)
	}
	defer cleanup.Hold()()
	pid, err := syscall.ForkExec(c.Path, c.Args, attr)
	if errors.Is(err, syscall.ENOEXEC) && bytes.IndexByte(head(c.Path), 0) < 0 { // a script without a #! line
		pid, err = syscall.ForkExec("/bin/sh", append([]string{"sh", c.Path}, c.Args[1:]...), attr)
	}
	if err != nil {
		line.close()
		return nil, startError(c.Args[0], err)
	}
	line.attach(pid)
	limits.ExpectBlocking()
	p := &Process{Pid: pid, name: c.Args[0], lifeline: line}
	p.forget = cleanup.Add(p.Kill)
	return p, nil
}

func environment(added []string) []string {
	all := append(os.Environ(), added...)
	seen := make(map[string]bool, len(all))
	slices.Reverse(all)
	all = slices.DeleteFunc(all, func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		overridden := seen[name]
		seen[name] = true
		return overridden
	})
	slices.Reverse(all)
	return all
}

// Wait waits for the process itself, not for its group. Any end but status 0 is
// an *ExitError.
func (p *Process) Wait() error {
	var status syscall.WaitStatus
	for {
		_, err := syscall.Wait4(p.Pid, &status, 0, nil)
		switch {
		case errors.Is(err, syscall.EINTR):
		case err != nil:
			return fmt.Errorf("wait for %s: %w", shell.Quote(p.name), err)
		case status.Signaled():
			return &ExitError{p.name, 128 + int(status.Signal()), status.Signal()}
		case status.ExitStatus() != 0:
			return &ExitError{Name: p.name, Code: status.ExitStatus()}
		default:
			return nil
		}
	}
}

// Signal sends sig to the whole group. After Close it does nothing.
func (p *Process) Signal(sig syscall.Signal) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.closed {
		_ = syscall.Kill(-p.Pid, sig) // the group may be empty
	}
}

// Kill ends the whole group at once.
func (p *Process) Kill() { p.Signal(syscall.SIGKILL) }

// Close kills what is left of the group. It is safe to call twice.
func (p *Process) Close() {
	p.Kill()
	p.forget()
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.closed {
		p.closed = true
		p.lifeline.close()
	}
}
