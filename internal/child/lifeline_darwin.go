package child

import "syscall"

// lifeline does nothing on macOS, where a pipe cannot send SIGKILL. If we are
// killed outright, children end when they find their pipes closed.
type lifeline struct{}

func groupAttr() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }

func newLifeline() (lifeline, error) { return lifeline{}, nil }
func (lifeline) attach(int)          {}
func (lifeline) close()              {}
