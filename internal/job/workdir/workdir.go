// Package workdir provides the folder in which a job's tasks run. That is the
// caller's own when it already holds all that the job ships, ready to run.
// Otherwise it is a new one with copies, in which scripts are made runnable. The
// caller's files are never changed.
package workdir

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"pipemr/internal/hadoopconf"
	"pipemr/internal/hadoopfs"
	"pipemr/internal/scratch"
)

// Files is what a job's tasks must find in their folder.
type Files struct {
	Caller  string               // the caller's folder
	Shipped []hadoopconf.Shipped // with absolute, real sources

	programs []string // the relative paths that commands start with
}

// New checks that all the shipped files exist.
func New(shipped []hadoopconf.Shipped, fsys *hadoopfs.FS) (f *Files, err error) {
	f = &Files{Shipped: slices.Clone(shipped)}
	if f.Caller, err = os.Getwd(); err != nil {
		return nil, fmt.Errorf("find the current folder: %w", scratch.Cause(err))
	}
	for i, file := range shipped {
		resolve := fsys.ResolveLocal
		if file.InFS {
			resolve = fsys.Resolve
		}
		source, err := resolve(file.Source)
		if err != nil {
			return nil, err
		}
		if _, err := os.Stat(source); err != nil {
			return nil, fmt.Errorf("ship %s: %w", file.Source, scratch.Cause(err))
		}
		if !filepath.IsAbs(source) {
			source = filepath.Join(f.Caller, source)
		}
		// What is no archive that we know is shipped as it is, as Hadoop does.
		f.Shipped[i].Source, f.Shipped[i].Archive = source, file.Archive && archiveKind(source) != notArchive
	}
	return f, nil
}

// Command is argv as it must be run in the tasks' folder, where a program is looked
// for before PATH.
func (f *Files) Command(argv []string) []string {
	if len(argv) == 0 || !filepath.IsLocal(argv[0]) {
		return argv
	}
	program := filepath.Clean(argv[0])
	source, inArchive := f.Source(program)
	if !inArchive && !isRegular(source) || inArchive && !strings.Contains(program, "/") {
		return argv
	}
	f.programs = append(f.programs, program)
	return append([]string{"./" + program}, argv[1:]...)
}

// Source is the caller's file that a path in the tasks' folder stands for. For one
// inside an archive, that is the archive.
func (f *Files) Source(path string) (source string, inArchive bool) {
	if filepath.IsAbs(path) {
		return path, false
	}
	top, rest, _ := strings.Cut(filepath.Clean(path), "/")
	for _, file := range f.Shipped {
		if file.Name == top && file.Archive {
			return file.Source, true
		} else if file.Name == top {
			return filepath.Join(file.Source, rest), false
		}
	}
	return filepath.Join(f.Caller, path), false
}

// InPlace reports whether the tasks can run in the caller's folder.
func (f *Files) InPlace() bool {
	for _, file := range f.Shipped {
		if file.Archive || !sameFile(file.Source, filepath.Join(f.Caller, file.Name)) || !inspect(file.Source, false).ready() {
			return false
		}
	}
	return !slices.ContainsFunc(f.programs, func(program string) bool { return !inspect(filepath.Join(f.Caller, program), true).ready() })
}

func (f *Files) ships(path string) bool {
	top, _, _ := strings.Cut(path, "/")
	return slices.ContainsFunc(f.Shipped, func(file hadoopconf.Shipped) bool { return file.Name == top })
}

func sameFile(a, b string) bool {
	first, err := os.Stat(a)
	if err != nil {
		return false
	}
	second, err := os.Stat(b)
	return err == nil && os.SameFile(first, second)
}

func isRegular(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}
