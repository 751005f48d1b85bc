package hosts

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"pipemr/internal/job/cache"
	"pipemr/internal/scratch"
)

// storeAge is how long an entry of a store lasts without being used.
const storeAge = 7 * 24 * time.Hour

// store is a host's private folder of what is worth keeping from job to job, named
// by content: the programs, and large shipped files.
type store struct {
	folder   string
	programs string // the entry that this process runs from
}

func (s store) touch(name string) {
	if s.folder != "" {
		_ = os.Chtimes(filepath.Join(s.folder, name), time.Time{}, time.Now()) // at worst it is shipped again
	}
}

func (s store) holdPrograms() { s.touch(s.programs) }

// sweep removes what has not been used for long.
func (s store) sweep() {
	for _, pattern := range []string{"bin-*", "file-*", ".*pipemr-*"} {
		names, _ := fs.Glob(os.DirFS(s.folder), pattern)
		for _, name := range names {
			path := filepath.Join(s.folder, name)
			if info, err := os.Lstat(path); err == nil && time.Since(info.ModTime()) > storeAge {
				_ = scratch.RemoveAll(path)
			}
		}
	}
}

// largeFile is a shipped file that goes by its content.
type largeFile struct {
	Name   string // in the job's folder
	Mode   fs.FileMode
	Digest cache.Digest
}

func (f largeFile) entry() string { return "file-" + f.Digest.String() }

// restoreRequest copies files from the store to the job's folder, where tasks are
// free to change them. It gives those that are Missing, or damaged.
type restoreRequest struct{ Files []largeFile }

func (r restoreRequest) serve(ctx context.Context, s *server) (answer reply, _ error) {
	for _, file := range r.Files {
		target := filepath.Join(s.folder.Path, file.Name)
		s.store.touch(file.entry())
		if scratch.CopyFile(filepath.Join(s.store.folder, file.entry()), target, file.Mode) == nil {
			if digest, err := cache.SumFile(ctx, target); err == nil && digest == file.Digest {
				continue
			}
		}
		answer.Missing = append(answer.Missing, file)
	}
	return answer, nil
}

// keepRequest copies files from the job's folder to the store, if there is room.
type keepRequest struct{ Files []largeFile }

func (r keepRequest) serve(_ context.Context, s *server) (reply, error) {
	for _, file := range r.Files {
		_ = scratch.CopyFile(filepath.Join(s.folder.Path, file.Name), filepath.Join(s.store.folder, file.entry()), 0o600)
	}
	return reply{}, nil
}
