package tree

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"

	"pipemr/internal/eof"
	"pipemr/internal/scratch"
)

var (
	errSpecial = errors.New("not a file, folder or link")
	errShrunk  = errors.New("it shrank while it was read")
	errOutside = errors.New("the name leads outside the target folder")
)

// Extract writes a stream's entries in dir, which it creates, and nowhere else.
// It reports whether the stream described dir itself, as ".". Owners and set-id
// bits are dropped. A stream that is cut between two entries looks whole, so the
// caller must know by other means that it is.
func Extract(r io.Reader, dir string) (hasRoot bool, err error) {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return false, err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return false, err
	}
	defer root.Close()
	var folders []*tar.Header
	for archive := tar.NewReader(r); ; {
		header, err := archive.Next()
		if eof.Clean(err) {
			break
		} else if errors.Is(err, tar.ErrHeader) {
			return false, errors.New("what arrived is no archive; a login script that prints would cause that")
		} else if err != nil {
			return false, fmt.Errorf("receive files: %w", err)
		}
		header.Name = path.Clean(header.Name)
		if err := extractOne(root, header, archive); err != nil {
			return false, fmt.Errorf("receive %q: %w", header.Name, scratch.Cause(err))
		}
		if header.Typeflag == tar.TypeDir {
			folders, hasRoot = append(folders, header), hasRoot || header.Name == "."
		}
	}
	// Last, since a folder's mode may forbid filling it.
	for _, header := range slices.Backward(folders) {
		if err := setAttributes(root, header); err != nil {
			return false, err
		}
	}
	return hasRoot, nil
}

func extractOne(root *os.Root, header *tar.Header, content io.Reader) error {
	if !filepath.IsLocal(header.Name) {
		return errOutside
	}
	if err := root.MkdirAll(path.Dir(header.Name), 0o777); err != nil {
		return err
	}
	switch header.Typeflag {
	case tar.TypeDir:
		return root.MkdirAll(header.Name, 0o700)
	case tar.TypeSymlink:
		return root.Symlink(header.Linkname, header.Name)
	case tar.TypeLink:
		return root.Link(header.Linkname, header.Name)
	case tar.TypeReg, tar.TypeGNUSparse:
		file, err := root.OpenFile(header.Name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		if err != nil {
			return err
		}
		_, err = io.Copy(file, content)
		return errors.Join(err, file.Close(), setAttributes(root, header))
	}
	return errSpecial
}

func setAttributes(root *os.Root, header *tar.Header) error {
	return errors.Join(root.Chtimes(header.Name, header.ModTime, header.ModTime), root.Chmod(header.Name, fs.FileMode(header.Mode).Perm()))
}

// Merge renames source to target or, if both are folders, all that source holds.
// It replaces files and links, and never follows one.
func Merge(source, target string) error {
	from, err := os.Lstat(source)
	if err != nil {
		return err
	}
	if from.IsDir() { // even moving a folder writes to it
		if err := os.Chmod(source, from.Mode()|0o700); err != nil {
			return err
		}
	}
	if to, err := os.Lstat(target); err != nil || !to.IsDir() || !from.IsDir() {
		if err := os.Rename(source, target); err != nil {
			return fmt.Errorf("write %s: %w", target, scratch.Cause(err))
		} else if from.IsDir() {
			return os.Chmod(target, from.Mode())
		}
		return nil
	}
	entries, err := os.ReadDir(source)
	for i := 0; err == nil && i < len(entries); i++ {
		err = Merge(filepath.Join(source, entries[i].Name()), filepath.Join(target, entries[i].Name()))
	}
	return err
}
