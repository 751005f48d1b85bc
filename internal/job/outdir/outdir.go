// Package outdir is a job's output folder: locked while the job runs, filled from
// the folders of its tasks, and published whole by one rename, or not at all.
//
// It replaces only what a job wrote. A folder of consecutive part files and a
// success marker is known as such; any other output gets a hidden manifest.
package outdir

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"pipemr/internal/hadoopconf"
	"pipemr/internal/scratch"
)

// Folder is an output that is being made.
type Folder struct {
	path      string
	overwrite bool
	staging   *scratch.Folder
	made      []string // the parents that we created, the deepest first

	// Replaced lists the files that more than one task wrote.
	Replaced []string
}

// check fails if a job may not write to path.
func check(path string, overwrite bool, needed []string) error {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return fmt.Errorf("output %s: %w", path, scratch.Cause(err))
	case !overwrite:
		return fmt.Errorf("output %s already exists; --overwrite replaces it once the job has succeeded", path)
	case !info.IsDir():
		return fmt.Errorf("will not overwrite %s: it is not a folder", path)
	}
	dir, err := filepath.EvalSymlinks(path)
	if err != nil {
		return err
	}
	for _, file := range needed {
		if real, err := filepath.EvalSymlinks(file); err == nil && strings.HasPrefix(real+"/", dir+"/") {
			return fmt.Errorf("will not overwrite %s: it holds the job's input %s", path, file)
		}
	}
	if name, err := foreign(dir); err != nil {
		return fmt.Errorf("output %s: %w", path, err)
	} else if name != "" {
		return fmt.Errorf("will not overwrite %s: it holds %s, which no finished job wrote; move that away, or remove the folder", path, name)
	}
	return nil
}

// Create starts the output at path, which is absolute. It fails at once if another
// job is making the same one. The files in needed must survive the job.
func Create(path string, overwrite bool, needed []string) (f *Folder, err error) {
	if refusal := check(path, overwrite, needed); refusal != nil {
		// Even a refused run names a living one, and removes what a dead one has left.
		if scratch.FolderStarted(path) {
			if left, err := scratch.CreateFolder(path); err == nil {
				left.Discard()
			} else if errors.Is(err, scratch.ErrBusy) {
				return nil, fmt.Errorf("output %w", err)
			}
		}
		return nil, refusal
	}
	f = &Folder{path: path, overwrite: overwrite}
	for dir := filepath.Dir(path); ; dir = filepath.Dir(dir) {
		if _, err := os.Lstat(dir); !errors.Is(err, fs.ErrNotExist) {
			break
		}
		f.made = append(f.made, dir)
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return nil, fmt.Errorf("create %s: %w", path, scratch.Cause(err))
	}
	if f.staging, err = scratch.CreateFolder(path); errors.Is(err, scratch.ErrBusy) {
		return nil, fmt.Errorf("output %w", err)
	} else if err != nil {
		return nil, err
	}
	return f, nil
}

// Private is a folder on the output's file system that is never published.
func (f *Folder) Private() string { return f.staging.Private.Path }

// Add moves all that is in dir, which is in Private, into the output. A file
// replaces one of the same name.
func (f *Folder) Add(dir string) error { return f.merge(dir, "") }

func (f *Folder) merge(dir, within string) error {
	entries, err := os.ReadDir(filepath.Join(dir, within))
	for i := 0; i < len(entries) && err == nil; i++ {
		name := filepath.Join(within, entries[i].Name())
		target := filepath.Join(f.staging.Path, name)
		old, missing := os.Lstat(target)
		if missing == nil && old.IsDir() && entries[i].IsDir() {
			err = f.merge(dir, name)
			continue
		} else if missing == nil {
			f.Replaced = append(f.Replaced, name)
		}
		if err = os.Rename(filepath.Join(dir, name), target); err != nil {
			err = fmt.Errorf("write %s: %w", filepath.Join(f.path, name), scratch.Cause(err))
		}
	}
	return err
}

// Publish makes the output appear, once it is on the disk.
func (f *Folder) Publish(marker bool) error {
	var err error
	if marker {
		err = os.WriteFile(filepath.Join(f.staging.Path, hadoopconf.SuccessMarker), nil, 0o666)
	}
	if err == nil {
		err = writeManifest(f.staging.Path)
	}
	if err != nil {
		return fmt.Errorf("write %s: %w", f.path, scratch.Cause(err))
	}
	if err := f.staging.Sync(); err != nil {
		return err
	}
	// Someone may have put something there while the job ran.
	if err := check(f.path, f.overwrite, nil); err != nil {
		return err
	}
	if f.overwrite {
		return f.staging.Replace()
	}
	return f.staging.Commit()
}

// Discard drops an output that was not published, and the parents made for it.
func (f *Folder) Discard() {
	f.staging.Discard()
	for _, dir := range f.made {
		_ = os.Remove(dir) // only if it is empty
	}
}
