package child

import (
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// lifeline makes the kernel kill a process group when we die, however we die.
// It is a pipe that only we hold. Each end asks for SIGKILL to be sent to the
// group when the other is closed, so the order in which they go does not matter.
type lifeline [2]int

// groupAttr also asks for a death signal, which covers the moment before attach.
func groupAttr() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}

func newLifeline() (l lifeline, err error) {
	err = unix.Pipe2(l[:], unix.O_CLOEXEC)
	return l, os.NewSyscallError("pipe", err)
}

func (l lifeline) attach(group int) {
	for _, fd := range l {
		// These fail only if the group has already ended.
		_, _ = unix.FcntlInt(uintptr(fd), unix.F_SETOWN, -group)
		_, _ = unix.FcntlInt(uintptr(fd), unix.F_SETSIG, int(unix.SIGKILL))
		_, _ = unix.FcntlInt(uintptr(fd), unix.F_SETFL, unix.O_ASYNC)
	}
}

func (l lifeline) close() {
	_ = unix.Close(l[0])
	_ = unix.Close(l[1])
}
