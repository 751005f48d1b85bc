// Package pipe makes pipes cheap to use in bulk: large, and served in batches.
package pipe

import (
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// Size is the capacity that Enlarge asks for.
const Size = 1 << 20

// New returns a pipe in blocking mode, whose ends are closed on exec. Unlike
// those of os.Pipe they stay out of Go's poller, which would hear of every write.
func New() (r, w *os.File, err error) {
	var fds [2]int
	if err := open(fds[:]); err != nil {
		return nil, nil, os.NewSyscallError("pipe", err)
	}
	return os.NewFile(uintptr(fds[0]), "pipe"), os.NewFile(uintptr(fds[1]), "pipe"), nil
}

// Unread is the number of bytes that wait in the pipe whose read end is r, or 0
// if that is closed.
func Unread(r *os.File) (n int) {
	control(r, func(fd int) { n, _ = unix.IoctlGetInt(fd, ioctlUnread) })
	return n
}

// control calls use with file's descriptor, unless file is closed.
func control(file *os.File, use func(fd int)) {
	if conn, err := file.SyscallConn(); err == nil {
		_ = conn.Control(func(fd uintptr) { use(int(fd)) })
	}
}

// uninterrupted repeats call until no signal interrupts it.
func uninterrupted(call func() (int, error)) (int, error) {
	for {
		if n, err := call(); err != syscall.EINTR { //nolint:errorlint // a bare errno
			return n, err
		}
	}
}
