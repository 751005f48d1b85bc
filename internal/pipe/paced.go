package pipe

import (
	"io"
	"os"
	"sync/atomic"
	"syscall"

	"golang.org/x/sys/unix"
)

const (
	longestNap  = 8   // milliseconds
	longestWait = 200 // milliseconds between looks at whether an End was abandoned
)

// End is our end of a pipe to or from a program.
//
// Most programs read and write 4 KiB at a time, and a process that blocks on the
// pipe is woken for each of those. So when the pipe is full or empty, End naps
// for as long as the program takes to move a good part of its capacity.
type End struct {
	file      *os.File
	fd        int
	capacity  int
	nap       int // milliseconds; 0 while the program is too fast to nap
	moved     int // bytes since the last wait
	slow      int // waits in a row before which little was moved
	total     atomic.Int64
	abandoned atomic.Bool
}

// NewEnd takes over one end of a pipe from New, and enlarges the pipe.
func NewEnd(file *os.File) *End {
	Enlarge(file)
	fd := int(file.Fd())
	_ = syscall.SetNonblock(fd, true) // cannot fail on an open pipe
	return &End{file: file, fd: fd, capacity: capacity(fd)}
}

// Total is the number of bytes moved so far. Any goroutine may call it.
func (e *End) Total() int64 { return e.total.Load() }

// Abandon makes a call that waits, now or later, fail with EPIPE. Any goroutine
// may call it.
func (e *End) Abandon() { e.abandoned.Store(true) }

// Close closes the end. No other call may be in progress.
func (e *End) Close() error { return e.file.Close() }

func (e *End) Read(p []byte) (int, error) {
	n, err := e.move(unix.POLLIN, func() (int, error) { return syscall.Read(e.fd, p) })
	if n == 0 && err == nil && len(p) > 0 {
		err = io.EOF
	}
	return n, err
}

func (e *End) Write(p []byte) (done int, err error) {
	for n := 0; done < len(p) && err == nil; done += n {
		n, err = e.move(unix.POLLOUT, func() (int, error) { return syscall.Write(e.fd, p[done:]) })
	}
	return done, err
}

// WriteFrom is Write for bytes that file also holds at offset. Where it can, it
// lends the pipe the file's cached pages instead of copying.
func (e *End) WriteFrom(p []byte, file *os.File, offset int64) error {
	for len(p) > 0 {
		n, _ := e.move(unix.POLLOUT, func() (n int, err error) {
			control(file, func(fd int) { n, err = splice(e.fd, fd, offset, len(p)) }) // after a failure, file may be closed
			return n, err
		})
		if n == 0 {
			break // Write meets any fault of the pipe again
		}
		p, offset = p[n:], offset+int64(n)
	}
	_, err := e.Write(p)
	return err
}

// move repeats transfer until the pipe is ready for it.
func (e *End) move(ready int16, transfer func() (int, error)) (int, error) {
	for {
		n, err := uninterrupted(transfer)
		switch {
		case err == nil:
			e.moved += n
			e.total.Add(int64(n))
			return n, nil
		case err != syscall.EAGAIN: //nolint:errorlint // a bare errno
			return 0, err
		case e.abandoned.Load():
			return 0, syscall.EPIPE
		}
		e.wait(ready)
	}
}

func (e *End) wait(ready int16) {
	moved := e.moved
	e.moved = 0
	switch {
	case moved >= e.capacity*3/4: // the nap may have held the program up
		e.nap, e.slow = e.nap/2, 0
	case moved >= e.capacity/16 && e.nap == 0, moved >= e.capacity/4:
		e.slow = 0
	case moved > 0:
		if e.slow++; e.slow >= 4 {
			e.nap = min(max(1, 2*e.nap), longestNap)
		}
	}
	// Asked for no event, poll still returns as soon as the other end is closed.
	fds, timeout := []unix.PollFd{{Fd: int32(e.fd)}}, e.nap
	if e.nap == 0 || moved == 0 {
		fds[0].Events, timeout = ready, longestWait
	}
	_, _ = unix.Poll(fds, timeout)
}
