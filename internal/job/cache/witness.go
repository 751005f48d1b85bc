package cache

import (
	"context"
	"sync"

	"golang.org/x/sys/unix"
)

// Witness hashes files, and tells later whether they have been written to since. It
// relies on their change times, which no program can set back.
type Witness map[string]*sighting

// sighting is a range of a file, as it was when it was hashed.
type sighting struct {
	start, length int64
	digest        Digest

	mu    sync.Mutex
	stamp stamp
}

type stamp struct {
	inode             uint64
	size              int64
	modified, changed unix.Timespec
}

func stampOf(path string) stamp {
	var stat unix.Stat_t
	_ = unix.Stat(path, &stat) // a missing file has the zero stamp
	return stamp{stat.Ino, stat.Size, stat.Mtim, stat.Ctim}
}

// SumLines hashes as sumLines does, and watches the file. Of a file that is hashed
// twice, the first sighting counts.
func (w Witness) SumLines(ctx context.Context, path string, start, length int64) (_ Digest, err error) {
	seen := &sighting{start: start, length: length, stamp: stampOf(path)}
	if w[path] == nil {
		w[path] = seen
	}
	seen.digest, err = sumLines(ctx, path, start, length)
	return seen.digest, err
}

// Changed returns a file that is no longer as it was, or "". It is safe for concurrent use.
func (w Witness) Changed(ctx context.Context) string {
	for path, seen := range w {
		if !seen.holds(ctx, path) {
			return path
		}
	}
	return ""
}

func (s *sighting) holds(ctx context.Context, path string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := stampOf(path)
	if now == s.stamp {
		return true
	} else if now != (stamp{s.stamp.inode, s.stamp.size, s.stamp.modified, now.changed}) {
		return false
	}
	// A new hard link or owner moves the change time alone, so the content must decide.
	digest, err := sumLines(ctx, path, s.start, s.length)
	if err == nil && digest == s.digest {
		s.stamp = now
	} else if err == nil {
		s.stamp = stamp{size: -1} // no file has that, so it is not hashed again
	}
	return s.stamp == now
}
