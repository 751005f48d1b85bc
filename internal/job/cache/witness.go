package cache

import "golang.org/x/sys/unix"

// Witness tells whether files have been written to since they were hashed. It
// relies on their change times, which no program can set back.
type Witness map[string]stamp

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

// Watch adds a file. Call it before the file is read.
func (w Witness) Watch(path string) { w[path] = stampOf(path) }

// Changed returns a file that is no longer as it was, or "".
func (w Witness) Changed() string {
	for path, seen := range w {
		if stampOf(path) != seen {
			return path
		}
	}
	return ""
}
