package pipe

import (
	"errors"
	"os"
	"syscall"
)

const ioctlUnread = 0x4004667f // FIONREAD

func open(fds []int) error {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	if err := syscall.Pipe(fds); err != nil {
		return err
	}
	syscall.CloseOnExec(fds[0])
	syscall.CloseOnExec(fds[1])
	return nil
}

// Enlarge does nothing: macOS sizes pipes by itself.
func Enlarge(*os.File) {}

func capacity(int) int { return 64 << 10 }

func splice(int, int, int64, int) (int, error) { return 0, errors.ErrUnsupported }
