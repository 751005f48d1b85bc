// Package scratch provides temporary space and the one way to publish a result:
// build it under a hidden name beside its target, then rename it.
//
// Whatever has a temporary name is locked with flock for as long as its owner
// lives. The kernel drops the lock however the owner ends, so a later run can
// tell what is abandoned, and removes it.
package scratch

import (
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
)

// ErrBusy means that a living process holds the path.
var ErrBusy = errors.New("in use by another process")

// stagingName is the hidden name beside target under which its nth concurrent
// writer works. It is predictable so that finding leftovers needs no listing.
func stagingName(target string, n int) string { return Beside(target, strconv.Itoa(n)) }

// Beside is a hidden name next to target, for something that belongs to it.
func Beside(target, tag string) string {
	dir, name := filepath.Split(target)
	if longest := 200; len(name) > longest {
		name = fmt.Sprintf("%s%08x", name[:longest], crc32.ChecksumIEEE([]byte(name)))
	}
	return fmt.Sprintf("%s.%s.pipemr-%s", dir, name, tag)
}

// claim makes a new file or folder at path with create, and locks it. It first
// removes an abandoned one, and fails with ErrBusy if the owner lives.
func claim(path string, create func() (*os.File, error)) (*os.File, error) {
	for {
		file, err := create()
		if errors.Is(err, fs.ErrExist) {
			if err := removeAbandoned(path); err != nil {
				return nil, err
			}
			continue
		} else if err != nil {
			return nil, err
		}
		if lock(file, path) {
			return file, nil
		}
		_ = file.Close() // another run took it for abandoned before we had the lock
	}
}

// lock reports whether we now hold file, and path still names it. On a file
// system without locks everything counts as ours to make, and nothing as abandoned.
func lock(file *os.File, path string) bool {
	err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
	return !errors.Is(err, syscall.EWOULDBLOCK) && stillAt(file, path)
}

func stillAt(file *os.File, path string) bool {
	held, err := file.Stat()
	if err != nil {
		return false
	}
	named, err := os.Lstat(path)
	return err == nil && os.SameFile(held, named)
}

func removeAbandoned(path string) error {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return ErrBusy // someone else's
	}
	defer file.Close()
	if syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) != nil {
		return ErrBusy
	}
	if stillAt(file, path) && RemoveAll(path) != nil {
		return ErrBusy
	}
	return nil
}

// RemoveAll is os.RemoveAll that also removes read-only folders, which tasks
// and unpacked archives leave.
func RemoveAll(path string) error {
	if os.RemoveAll(path) == nil {
		return nil
	}
	_ = filepath.WalkDir(path, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
	err := os.RemoveAll(path)
	// After a signal, other goroutines add files until the folder is gone.
	for try := 0; try < 100 && errors.Is(err, syscall.ENOTEMPTY); try++ {
		err = os.RemoveAll(path)
	}
	return err
}

// Cause strips the operation and path from a file system error, for messages
// that should name the user's path rather than a temporary one.
func Cause(err error) error {
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return errno
	}
	return err
}
