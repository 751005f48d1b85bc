package scratch

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"pipemr/internal/cleanup"
)

// File is an output file that appears only when committed.
type File struct {
	file    *os.File
	name    string // as the user wrote it
	target  string // name with links followed
	staging string // "" if we write directly
	mode    fs.FileMode
	forget  func()
}

// umask is read at start-up, before other goroutines can create files.
var umask = func() fs.FileMode {
	mask := syscall.Umask(0)
	syscall.Umask(mask)
	return fs.FileMode(mask)
}()

// CreateFile starts a file that will replace path. It follows links, keeps the
// old file's mode or else obeys the umask, and writes a device, a FIFO or a
// descriptor such as /dev/stdout directly.
func CreateFile(path string) (*File, error) {
	f := &File{name: path, mode: 0o666 &^ umask, forget: func() {}}
	if err := f.open(); err != nil {
		return nil, f.describe("create", err)
	}
	return f, nil
}

// WriteFile makes path appear with all that fill writes, or not at all.
func WriteFile(path string, fill func(*File) error) error {
	file, err := CreateFile(path)
	if err != nil {
		return err
	}
	defer file.Discard()
	if err := fill(file); err != nil {
		return err
	}
	return file.Commit()
}

func (f *File) open() (err error) {
	if fd, ok := descriptor(f.name); ok {
		if fd > 2 {
			syscall.CloseOnExec(fd) // it is meant for us, not for a user's program
		}
		// Opening the name anew would lose the offset and O_APPEND of a redirection.
		fd, err = unix.FcntlInt(uintptr(fd), unix.F_DUPFD_CLOEXEC, 3)
		f.file = os.NewFile(uintptr(fd), f.name)
		return err
	}
	old, err := os.Stat(f.name)
	switch {
	case errors.Is(err, fs.ErrNotExist) && f.name != "":
	case err != nil:
		return err
	case !old.Mode().IsRegular():
		f.file, err = os.OpenFile(f.name, os.O_WRONLY, 0)
		return err
	default:
		f.mode = old.Mode().Perm()
		if err := unix.Access(f.name, unix.W_OK); err != nil {
			return err
		}
	}
	f.target = followLinks(f.name)
	defer cleanup.Hold()()
	for n := 0; f.file == nil; n++ {
		f.staging = stagingName(f.target, n)
		f.file, err = claim(f.staging, func() (*os.File, error) {
			return os.OpenFile(f.staging, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
		})
		if err != nil && !errors.Is(err, ErrBusy) {
			return err
		}
	}
	if old != nil {
		owner := old.Sys().(*syscall.Stat_t)
		_ = f.file.Chown(int(owner.Uid), int(owner.Gid)) // only root may give a file away
	}
	f.forget = cleanup.Add(func() { _ = os.Remove(f.staging) })
	return nil
}

func descriptor(path string) (fd int, ok bool) {
	switch path {
	case "/dev/stdout":
		return 1, true
	case "/dev/stderr":
		return 2, true
	}
	number, ok := strings.CutPrefix(path, "/dev/fd/")
	fd, err := strconv.Atoi(number)
	return fd, ok && err == nil
}

// followLinks resolves path's last component, even if the final target is missing.
func followLinks(path string) string {
	for range 40 {
		link, err := os.Readlink(path)
		if err != nil {
			break
		}
		if dir, _ := filepath.Split(path); !filepath.IsAbs(link) {
			link = dir + link // not Join, which would drop ".." without looking at links
		}
		path = link
	}
	return path
}

// Direct reports whether writes are seen at once, as with a pipe.
func (f *File) Direct() bool { return f.staging == "" }

// SetMode chooses the permissions that the file appears with.
func (f *File) SetMode(mode fs.FileMode) { f.mode = mode }

func (f *File) Write(p []byte) (int, error) {
	n, err := f.file.Write(p)
	return n, f.describe("write", err)
}

// Sync waits until what was written is on the disk.
func (f *File) Sync() error {
	if f.Direct() {
		return nil
	}
	return f.describe("write", f.file.Sync())
}

// Commit makes the file appear.
func (f *File) Commit() error {
	if f.Direct() {
		return f.describe("write", f.file.Close())
	}
	defer f.Discard()
	// NFS reports write errors on close. Closing a copy hears them and keeps the lock.
	twin, err := unix.FcntlInt(f.file.Fd(), unix.F_DUPFD_CLOEXEC, 3)
	if err == nil {
		err = unix.Close(twin)
	}
	if err == nil {
		_ = f.file.Chmod(f.mode) // some file systems have no modes
		err = os.Rename(f.staging, f.target)
	}
	return f.describe("write", err)
}

// Discard drops the file unless it was committed. It is safe to defer.
func (f *File) Discard() {
	if !f.Direct() && stillAt(f.file, f.staging) {
		_ = os.Remove(f.staging)
	}
	f.forget()
	_ = f.file.Close()
}

func (f *File) describe(verb string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s %s: %w", verb, f.name, Cause(err))
}
