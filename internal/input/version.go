package input

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"syscall"
)

// ErrChanged marks an input that was cut or replaced while it was in use, as log
// rotation does. Growth is no such change: what is read is then a prefix of the file.
var ErrChanged = errors.New("while it was being read; run again once it is at rest")

// Version tells a file from another that has taken its name. The zero value matches any.
type Version struct {
	Inode    uint64
	Modified int64
}

func versionOf(info fs.FileInfo) Version {
	return Version{info.Sys().(*syscall.Stat_t).Ino, info.ModTime().UnixNano()}
}

// RegularFile is the File for a regular file's info.
func RegularFile(path string, info fs.FileInfo) File {
	return File{Path: path, Size: info.Size(), Regular: true, Version: versionOf(info)}
}

// Check fails with ErrChanged if the path no longer leads to what was listed.
func (f File) Check() error { return f.compare(os.Stat(f.Path)) }

func (f File) checkOpen(opened *os.File) error { return f.compare(opened.Stat()) }

func (f File) compare(info fs.FileInfo, err error) error {
	if err != nil || f.Version == (Version{}) {
		return nil //nolint:nilerr // whoever reads the file meets the error
	}
	// Some network file systems renumber a file that nobody has touched.
	if now := versionOf(info); now.Inode != f.Version.Inode && (now.Modified != f.Version.Modified || info.Size() != f.Size) {
		return fmt.Errorf("%s was replaced %w", f.Path, ErrChanged)
	} else if info.Size() < f.Size {
		return fmt.Errorf("%s shrank from %d to %d bytes %w", f.Path, f.Size, info.Size(), ErrChanged)
	}
	return nil
}
