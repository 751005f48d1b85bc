package scratch

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"pipemr/internal/cleanup"
)

// Folder is an output folder that appears by one rename. While it is being
// filled, no other process can start the same one.
type Folder struct {
	// Path is the folder to fill. It is absolute.
	Path string
	// Private holds Path. Other things put there are on the target's file system,
	// and are never published.
	Private *Dir

	name   string
	target string
}

const ownerFile = "owner"

// CreateFolder starts a folder that will become path, whose parent must exist.
// If another process is at work on it, the error wraps ErrBusy and names that process.
func CreateFolder(path string) (*Folder, error) {
	target, err := filepath.Abs(followLinks(filepath.Clean(path)))
	if err != nil {
		return nil, err
	}
	staging := stagingName(target, 0)
	private, err := claimDir(staging)
	if errors.Is(err, ErrBusy) {
		owner, _ := os.ReadFile(filepath.Join(staging, ownerFile))
		return nil, fmt.Errorf("%s is %w", path, fmt.Errorf("%w%s", err, strings.TrimSuffix(string(owner), "\n")))
	} else if err != nil {
		return nil, fmt.Errorf("create %s: %w", path, Cause(err))
	}
	f := &Folder{Path: filepath.Join(staging, "new"), Private: private, name: path, target: target}
	host, _ := os.Hostname()
	owner := fmt.Sprintf(": %s, pid %d on %s, started %s\n",
		filepath.Base(os.Args[0]), os.Getpid(), host, time.Now().Format(time.DateTime))
	if err := errors.Join(os.WriteFile(filepath.Join(staging, ownerFile), []byte(owner), 0o600), os.Mkdir(f.Path, 0o777)); err != nil {
		f.Discard()
		return nil, fmt.Errorf("create %s: %w", path, Cause(err))
	}
	return f, nil
}

// FolderStarted reports whether some process, living or dead, has an unfinished Folder for path.
func FolderStarted(path string) bool {
	_, err := os.Lstat(stagingName(followLinks(filepath.Clean(path)), 0))
	return err == nil
}

// Sync waits until all in the folder is on the disk.
func (f *Folder) Sync() error {
	if err := SyncTree(f.Path); err != nil {
		return fmt.Errorf("write %s: %w", f.name, Cause(err))
	}
	return nil
}

// SyncTree waits until all in dir is on the disk.
func SyncTree(dir string) error {
	var group errgroup.Group
	group.SetLimit(8) // waits that overlap share a journal commit
	err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && (entry.IsDir() || entry.Type().IsRegular()) {
			group.Go(func() error { return syncPath(path) })
		}
		return err
	})
	return errors.Join(err, group.Wait())
}

func syncPath(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	if err := file.Sync(); !errors.Is(err, syscall.EINVAL) { // some file systems cannot sync a folder
		return err
	}
	return nil
}

// Commit makes the folder appear. The target must be missing or empty.
func (f *Folder) Commit() error { return f.publish(syscall.Rename) }

// Replace makes the folder appear in place of the target, which is removed.
func (f *Folder) Replace() error { return f.publish(swap) }

// swap puts from at to, and whatever was there at from.
func swap(from, to string) error {
	if _, err := os.Stat(to); err != nil {
		return syscall.Rename(from, to)
	}
	err := exchange(from, to)
	if errors.Is(err, syscall.EINVAL) || errors.Is(err, errors.ErrUnsupported) {
		// NFS cannot swap. The old folder waits outside Private, where no sweep
		// would take it if we died between the two renames.
		aside := fmt.Sprintf("%s.old-%d", to, time.Now().UnixNano())
		if err = os.Rename(to, aside); err == nil {
			if err = os.Rename(from, to); err == nil {
				_ = os.Rename(aside, from)
			} else {
				_ = os.Rename(aside, to)
			}
		}
	}
	return err
}

func (f *Folder) publish(move func(from, to string) error) error {
	defer f.Discard()
	if old, err := os.Stat(f.target); err == nil {
		_ = os.Chmod(f.Path, old.Mode()) // some file systems have no modes
	}
	release := cleanup.Hold() // a signal would be emptying what we move
	err := move(f.Path, f.target)
	if release(); err != nil {
		return fmt.Errorf("publish %s: %w", f.name, Cause(err))
	}
	_ = syncPath(filepath.Dir(f.target)) // the parent need not be readable
	return nil
}

// Discard drops the folder unless it was committed. It is safe to defer.
func (f *Folder) Discard() { f.Private.Remove() }
