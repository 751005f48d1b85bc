package scratch

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"strings"

	"pipemr/internal/cleanup"
)

// TempFile is a private file without a name, so it vanishes however the process ends.
type TempFile struct {
	*os.File
	dir string
}

// NewTempFile creates one in dir, or in TMPDIR if that is "".
func NewTempFile(dir string) (*TempFile, error) {
	t := &TempFile{dir: cmp.Or(dir, os.TempDir())}
	var err error
	if t.File, err = openUnnamed(t.dir); err != nil {
		if t.File, err = os.CreateTemp(t.dir, "pipemr-"); err == nil {
			err = os.Remove(t.Name())
		}
	}
	if err != nil {
		return nil, tempError("create a temporary file", t.dir, err)
	}
	return t, nil
}

func (t *TempFile) Write(p []byte) (int, error) {
	n, err := t.File.Write(p)
	return n, tempError("write a temporary file", t.dir, err)
}

func tempError(action, dir string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s in %s: %w; choose another folder with -T or TMPDIR", action, dir, Cause(err))
}

// Dir is a private folder that is removed when the process ends or, if that is
// killed, by the next run that makes one in the same place.
type Dir struct {
	Path   string
	lock   *os.File
	forget func()
}

// NewTempDir creates one in parent, or in TMPDIR if that is "". Its path is absolute.
func NewTempDir(parent string) (*Dir, error) {
	return newDir(parent, fmt.Sprintf("pipemr-tmp-%d-", os.Getuid()))
}

// NewSharedDir is NewTempDir for a parent that other machines use too, and that may
// be a job's input. The folder is hidden, and only this machine sweeps it, since a
// network file system may not show our lock to the others.
func NewSharedDir(parent string) (*Dir, error) {
	host, _ := os.Hostname()
	return newDir(parent, fmt.Sprintf(".pipemr-tmp-%d-%08x-", os.Getuid(), crc32.ChecksumIEEE([]byte(host))))
}

func newDir(parent, prefix string) (*Dir, error) {
	parent, err := filepath.Abs(cmp.Or(parent, os.TempDir()))
	if err != nil {
		return nil, err
	}
	entries, _ := os.ReadDir(parent) // if it cannot be listed there is nothing to sweep
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), prefix) {
			_ = removeAbandoned(filepath.Join(parent, entry.Name()))
		}
	}
	for {
		// A new name is busy only if another run's sweep has locked it before we could.
		if dir, err := claimDir(filepath.Join(parent, prefix+rand.Text()[:12])); !errors.Is(err, ErrBusy) {
			return dir, tempError("create a temporary folder", parent, err)
		}
	}
}

func claimDir(path string) (*Dir, error) {
	defer cleanup.Hold()()
	lock, err := claim(path, func() (*os.File, error) {
		for {
			if err := os.Mkdir(path, 0o700); err != nil {
				return nil, err
			}
			// Another run's sweep may remove it before we hold the lock.
			if file, err := os.Open(path); !os.IsNotExist(err) {
				return file, err
			}
		}
	})
	if err != nil {
		return nil, err
	}
	return &Dir{Path: path, lock: lock, forget: cleanup.Add(func() { _ = RemoveAll(path) })}, nil
}

// Remove deletes the folder and all in it. It is safe to call twice.
func (d *Dir) Remove() {
	if stillAt(d.lock, d.Path) {
		_ = RemoveAll(d.Path)
	}
	d.forget()
	_ = d.lock.Close()
}
