package workdir

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"pipemr/internal/scratch"
)

// Stage makes dir, with copies of the shipped files and of the caller's files that
// are programs of commands. It is all that a task on another host sees.
func (f *Files) Stage(ctx context.Context, dir string) error {
	return f.stage(ctx, dir, f.borrowed(false))
}

func (f *Files) stage(ctx context.Context, dir string, borrowed []string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	for _, file := range f.Shipped {
		target := filepath.Join(dir, file.Name)
		var err error
		if file.Archive {
			err = unpack(ctx, file.Source, target)
		} else if err = copyTree(ctx, file.Source, target, dir, nil); err == nil {
			err = mend(target, false)
		}
		if err != nil {
			return fmt.Errorf("ship %s: %w", file.Source, err)
		}
	}
	for _, program := range borrowed {
		target := filepath.Join(dir, program)
		if err := errors.Join(os.MkdirAll(filepath.Dir(target), 0o777), copyTree(ctx, filepath.Join(f.Caller, program), target, dir, nil)); err != nil {
			return fmt.Errorf("copy %s: %w", program, err)
		}
	}
	for _, program := range f.programs {
		// A link in an archive may lead to a file that is not ours.
		if path := filepath.Join(dir, program); inside(dir, path) {
			if err := mend(path, true); err != nil {
				return fmt.Errorf("make %s runnable: %w", program, scratch.Cause(err))
			}
		}
	}
	return nil
}

// borrowed lists the programs that are the caller's files but not shipped.
func (f *Files) borrowed(onlyFlawed bool) []string {
	return slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(f.programs))), func(program string) bool {
		return f.ships(program) || onlyFlawed && inspect(filepath.Join(f.Caller, program), true).ready()
	})
}

func inside(dir, path string) bool {
	dir, dirErr := filepath.EvalSymlinks(dir)
	path, pathErr := filepath.EvalSymlinks(path)
	return dirErr == nil && pathErr == nil && strings.HasPrefix(path, dir+"/")
}

// copyTree follows links, so that the copy is whole on any host. It passes over
// ours, the folder being filled, which a shipped folder may hold.
func copyTree(ctx context.Context, source, target, ours string, parents []fs.FileInfo) error {
	info, err := os.Stat(source)
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case errors.Is(err, fs.ErrNotExist) && len(parents) > 0:
		return nil // a link to nothing, such as an editor's lock
	case err != nil:
		return err
	case info.Mode().IsRegular():
		file, err := os.Open(source)
		if err != nil {
			return err
		}
		defer file.Close()
		return write(os.OpenFile, target, info.Mode(), file)
	case !info.IsDir() && len(parents) == 0:
		return errors.New("it is neither a file nor a folder")
	case !info.IsDir(), sameFile(source, ours):
		return nil
	case slices.ContainsFunc(parents, func(parent fs.FileInfo) bool { return os.SameFile(parent, info) }):
		return fmt.Errorf("the link %s leads back to a folder above it", source)
	}
	entries, err := os.ReadDir(source)
	if err == nil {
		err = os.Mkdir(target, 0o777)
	}
	for i := 0; i < len(entries) && err == nil; i++ {
		name := entries[i].Name()
		err = copyTree(ctx, filepath.Join(source, name), filepath.Join(target, name), ours, append(parents, info))
	}
	return err
}

func write(open func(string, int, fs.FileMode) (*os.File, error), path string, mode fs.FileMode, content io.Reader) error {
	file, err := open(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, mode.Perm()|0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Close())
}

// Folder is a job folder on the caller's machine.
type Folder struct {
	Path string
	ours map[string]fs.FileMode // the type of all that was there before the tasks ran
}

// StageBesideCaller is Stage with links to the caller's other entries, so that
// tasks find all that they would in the caller's folder.
func (f *Files) StageBesideCaller(ctx context.Context, dir string) (*Folder, error) {
	borrowed := f.borrowed(true)
	if err := f.stage(ctx, dir, borrowed); err != nil {
		return nil, err
	}
	for _, parent := range parentsOf(borrowed) {
		entries, _ := os.ReadDir(filepath.Join(f.Caller, parent)) // what cannot be listed cannot be linked
		for _, entry := range entries {
			name := filepath.Join(parent, entry.Name())
			if err := os.Symlink(filepath.Join(f.Caller, name), filepath.Join(dir, name)); err != nil && !errors.Is(err, fs.ErrExist) {
				return nil, err
			}
		}
	}
	folder := &Folder{Path: dir, ours: map[string]fs.FileMode{}}
	return folder, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil {
			folder.ours[path] = entry.Type()
		}
		return err
	})
}

// parentsOf lists the folders above the paths, "." first.
func parentsOf(paths []string) []string {
	var parents []string
	for _, path := range paths {
		for dir := filepath.Dir(path); dir != "."; dir = filepath.Dir(dir) {
			parents = append(parents, dir)
		}
	}
	slices.Sort(parents)
	return append([]string{"."}, slices.Compact(parents)...)
}

// Keep moves what tasks have created in the folder to target, which it makes if
// need be, and reports whether there was anything.
func (f *Folder) Keep(target string) (kept bool, err error) {
	err = filepath.WalkDir(f.Path, func(path string, entry fs.DirEntry, err error) error {
		if was, known := f.ours[path]; err != nil || known && was == entry.Type() {
			return err
		}
		if entry.Name() != "__pycache__" { // Python's, not the task's
			kept = true
			moved := target + strings.TrimPrefix(path, f.Path)
			if err := os.MkdirAll(filepath.Dir(moved), 0o700); err != nil {
				return err
			} else if err := os.Rename(path, moved); err != nil {
				return err
			}
		}
		if entry.IsDir() {
			return fs.SkipDir
		}
		return nil
	})
	return kept, err
}
