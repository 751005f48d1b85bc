package pipe

import (
	"os"

	"golang.org/x/sys/unix"
)

const ioctlUnread = unix.TIOCINQ

func open(fds []int) error { return unix.Pipe2(fds, unix.O_CLOEXEC) }

// Enlarge grows file to Size if it is a pipe and the user's quota allows.
func Enlarge(file *os.File) {
	control(file, func(fd int) { _, _ = unix.FcntlInt(uintptr(fd), unix.F_SETPIPE_SZ, Size) })
}

// capacity is how many bytes the pipe holds.
func capacity(fd int) int {
	size, _ := unix.FcntlInt(uintptr(fd), unix.F_GETPIPE_SZ, 0)
	return size
}

func splice(pipe, file int, offset int64, size int) (int, error) {
	n, err := unix.Splice(file, &offset, pipe, nil, size, unix.SPLICE_F_NONBLOCK)
	return int(n), err
}
