package cache

import (
	"bytes"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/zeebo/xxh3"

	"pipemr/internal/eof"
)

// Digest is an xxh3-128 hash.
type Digest [16]byte

func (d Digest) String() string { return hex.EncodeToString(d[:]) }

// Sum hashes a list of strings, so that no other list gives the same bytes.
func Sum(words ...string) Digest {
	return xxh3.Hash128(fmt.Appendf(nil, "%q", words)).Bytes()
}

var buffers = sync.Pool{New: func() any { return new([128 << 10]byte) }}

// hash reads r to its end, or to the first LF that is at least lineEndAfter bytes
// in, if that is not negative.
func hash(ctx context.Context, r io.Reader, lineEndAfter int64) (Digest, error) {
	buf := buffers.Get().(*[128 << 10]byte)
	defer buffers.Put(buf)
	hasher := xxh3.New()
	for offset := int64(0); ctx.Err() == nil; {
		n, err := r.Read(buf[:])
		if from := max(lineEndAfter-offset, 0); lineEndAfter >= 0 && from < int64(n) {
			if i := bytes.IndexByte(buf[from:n], '\n'); i >= 0 {
				n, err = int(from)+i+1, io.EOF
			}
		}
		_, _ = hasher.Write(buf[:n]) // it cannot fail
		if offset += int64(n); eof.Clean(err) {
			return hasher.Sum128().Bytes(), nil
		} else if err != nil {
			return Digest{}, err
		}
	}
	return Digest{}, context.Cause(ctx)
}

// SumFile hashes a file's content.
func SumFile(ctx context.Context, path string) (Digest, error) { return sumLines(ctx, path, 0, -1) }

// sumLines hashes a file from offset start through the first LF that is at least
// length bytes on, or to its end if length is negative.
func sumLines(ctx context.Context, path string, start, length int64) (Digest, error) {
	file, err := os.Open(path)
	if err != nil {
		return Digest{}, err
	}
	defer file.Close()
	if _, err := file.Seek(start, io.SeekStart); err != nil {
		return Digest{}, err
	}
	return hash(ctx, file, length)
}

// SumBuild hashes one of our own programs. It reads only the head, where the
// Go linker puts a build ID that is a hash of all the rest.
func SumBuild(ctx context.Context, path string) (Digest, error) {
	const head = 32 << 10 // as much as "go tool buildid" looks at
	return sumLines(ctx, path, 0, head)
}

// SumTree hashes and watches a file, or the names and contents in a folder. It
// follows links, and leaves out Python's caches, which running a job may change.
func (w Witness) SumTree(ctx context.Context, path string) (Digest, error) {
	return w.sumTree(ctx, path, nil)
}

func (w Witness) sumTree(ctx context.Context, path string, parents []fs.FileInfo) (Digest, error) {
	info, err := os.Stat(path)
	switch {
	case err == nil && info.Mode().IsRegular():
		digest, err := w.SumLines(ctx, path, 0, -1)
		if errors.Is(err, fs.ErrPermission) { // a program may be executable yet unreadable
			return Sum(fmt.Sprint(w[path].stamp)), nil
		}
		return digest, err
	case err != nil, !info.IsDir(), slices.ContainsFunc(parents, func(parent fs.FileInfo) bool { return os.SameFile(parent, info) }):
		return Digest{}, nil //nolint:nilerr // what is not there has no content
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return Digest{}, err
	}
	var words []string
	for _, entry := range entries {
		if entry.Name() == "__pycache__" {
			continue
		}
		digest, err := w.sumTree(ctx, filepath.Join(path, entry.Name()), append(parents, info))
		if err != nil {
			return Digest{}, err
		}
		words = append(words, entry.Name(), digest.String())
	}
	return Sum(words...), nil
}
