// Package tree moves files and folders as a tar stream, with their modes, times
// and links. The stream may come from a host that is not to be trusted.
package tree

import (
	"archive/tar"
	"bufio"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"pipemr/internal/scratch"
)

// Entry is a local file or folder, and its name in a stream.
type Entry struct {
	Path, Name string
	Omit       map[string]bool // paths below it to leave out
}

// Writer writes a stream.
type Writer struct {
	buffer  *bufio.Writer
	archive *tar.Writer
}

// NewWriter starts a stream on w.
func NewWriter(w io.Writer) *Writer {
	buffer := bufio.NewWriterSize(w, 128<<10)
	return &Writer{buffer, tar.NewWriter(buffer)}
}

// Add writes the entries. One that is a link is followed; links inside are kept.
func (w *Writer) Add(entries ...Entry) error {
	for _, entry := range entries {
		if err := w.add(entry, os.Stat); err != nil {
			return err
		}
	}
	return nil
}

func (w *Writer) add(entry Entry, stat func(string) (fs.FileInfo, error)) error {
	children, err := w.addOne(entry, stat)
	if err != nil {
		return fmt.Errorf("copy %s: %w", entry.Path, scratch.Cause(err))
	}
	for _, child := range children {
		below := Entry{filepath.Join(entry.Path, child.Name()), entry.Name + "/" + child.Name(), entry.Omit}
		if entry.Omit[below.Path] {
			continue
		}
		if err := w.add(below, os.Lstat); err != nil {
			return err
		}
	}
	return nil
}

func (w *Writer) addOne(entry Entry, stat func(string) (fs.FileInfo, error)) (children []fs.DirEntry, err error) {
	info, err := stat(entry.Path)
	if err != nil {
		return nil, err
	}
	// GNU's format takes names of any bytes and length.
	header := &tar.Header{Name: entry.Name, Mode: int64(info.Mode().Perm()), ModTime: info.ModTime().Truncate(time.Second), Format: tar.FormatGNU}
	switch info.Mode().Type() {
	case 0:
		header.Typeflag, header.Size = tar.TypeReg, info.Size()
		return nil, w.addFile(header, entry.Path)
	case fs.ModeDir:
		header.Typeflag = tar.TypeDir
		children, err = os.ReadDir(entry.Path)
	case fs.ModeSymlink:
		header.Typeflag = tar.TypeSymlink
		header.Linkname, err = os.Readlink(entry.Path)
	default:
		err = errSpecial
	}
	if err != nil {
		return nil, err
	}
	return children, w.archive.WriteHeader(header)
}

func (w *Writer) addFile(header *tar.Header, path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	if err := w.archive.WriteHeader(header); err != nil {
		return err
	}
	if n, err := io.Copy(w.archive, io.LimitReader(file, header.Size)); err != nil || n == header.Size {
		return err
	}
	return errShrunk
}

// AddData writes a private file that holds data.
func (w *Writer) AddData(name string, data []byte) error {
	err := w.archive.WriteHeader(&tar.Header{Name: name, Mode: 0o600, Size: int64(len(data)), Format: tar.FormatGNU})
	if err == nil {
		_, err = w.archive.Write(data)
	}
	return err
}

// Close ends the stream.
func (w *Writer) Close() error {
	if err := w.archive.Close(); err != nil {
		return err
	}
	return w.buffer.Flush()
}
