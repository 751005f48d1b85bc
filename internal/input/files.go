// Package input turns names into records: it finds files, plans how to split
// them, and reads a file or a part of one, unpacked and, on request, cleaned.
// However a file is split, each of its records belongs to exactly one split.
package input

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"pipemr/internal/glob"
	"pipemr/internal/scratch"
)

// Stdin is the path that stands for standard input.
const Stdin = "-"

// File is an input that was seen to exist.
type File struct {
	Path    string
	Size    int64 // as stored; 0 unless Regular
	Regular bool  // a file that can be opened again and read from any offset
	Version Version
}

// Name is what messages call the file.
func (f File) Name() string {
	if f.Path == Stdin {
		return "stdin"
	}
	return f.Path
}

// Stat describes the input at path, which must not be a folder.
func Stat(path string) (File, error) {
	file, info, err := stat(path)
	if err == nil && info != nil && info.IsDir() {
		err = fmt.Errorf("read %s: is a folder; name the files in it, as in %s", path, filepath.Join(path, "*"))
	}
	return file, err
}

// stat gives no FileInfo for standard input.
func stat(path string) (File, fs.FileInfo, error) {
	file := File{Path: path}
	if path == Stdin {
		return file, nil, nil
	}
	info, err := os.Stat(path)
	if err != nil {
		return file, nil, openError(path, err)
	}
	// On macOS, opening /dev/fd/N shares the offset of descriptor N.
	if info.Mode().IsRegular() && !strings.HasPrefix(path, "/dev/fd/") && path != "/dev/stdin" {
		file = RegularFile(path, info)
	}
	return file, info, nil
}

func openError(path string, err error) error {
	return fmt.Errorf("open %s: %w", path, scratch.Cause(err))
}

// Hidden reports whether folders and globs pass over path, as they do _SUCCESS.
func Hidden(path string) bool {
	name := filepath.Base(path)
	return name[0] == '.' || name[0] == '_'
}

// Expand lists the files that name stands for: itself, all below it if it is a
// folder, or its matches if it is a glob that names no file as it stands.
func Expand(name string) ([]File, error) {
	if _, err := os.Lstat(name); err == nil || !glob.HasMeta(name) {
		return appendTree(nil, name)
	}
	matches, err := glob.Expand(name)
	if err != nil {
		return nil, err
	}
	if !Hidden(name) {
		matches = slices.DeleteFunc(matches, Hidden)
	}
	if len(matches) == 0 {
		return nil, fmt.Errorf("%s: no file matches", name)
	}
	var files []File
	for _, match := range matches {
		if files, err = appendTree(files, match); err != nil {
			return nil, err
		}
	}
	return files, nil
}

// appendTree adds the files at or below path.
func appendTree(files []File, path string) ([]File, error) {
	err := Walk(path, func(file File, isFolder bool, _ int) error {
		if !isFolder {
			files = append(files, file)
		}
		return nil
	})
	return files, err
}
