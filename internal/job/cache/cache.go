// Package cache keeps the files of finished tasks, each under a fingerprint of all
// that decided them. Every byte is checked when it is taken out, so a damaged entry
// is only a miss. Any number of jobs may share one cache.
package cache

import (
	"bytes"
	"cmp"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/zeebo/xxh3"

	"pipemr/internal/job/runner"
	"pipemr/internal/pack"
	"pipemr/internal/scratch"
)

// The cache is one folder whose name holds the version of its layout. Each entry is
// a folder named by its key, with an index, a pack, and numbered output files.
const (
	folderName = "pipemr-cache-1"
	indexName  = "index"
	packName   = "pack"
)

// Cache is an open cache. Its methods are safe for concurrent use.
type Cache struct {
	dir   string
	temp  *scratch.Dir
	limit int64
	used  atomic.Int64 // by the entries of this run
}

// Entry describes a finished task.
type Entry struct {
	Task  int // its number then
	Stats runner.Stats
	Pack  Digest // zero if it has none
	Files []File // of its output folder, each folder before what it holds
	Size  int64
}

// File is one file, folder or link.
type File struct {
	Name   string
	Mode   fs.FileMode
	Link   string
	Digest Digest
}

// Open opens or creates the cache in dir. Close trims it to limit bytes.
func Open(dir string, limit int64) (c *Cache, err error) {
	c = &Cache{limit: limit}
	if c.dir, err = filepath.Abs(filepath.Join(dir, folderName)); err == nil {
		err = os.MkdirAll(c.dir, 0o700)
	}
	if err == nil {
		c.temp, err = scratch.NewTempDir(c.dir)
	}
	if err != nil {
		return nil, fmt.Errorf("open the cache %s: %w", dir, scratch.Cause(err))
	}
	return c, nil
}

// Store keeps a task's pack and output folder; either may be "". It fills in entry.
// Once a run's entries alone would pass the limit, it keeps no more.
func (c *Cache) Store(ctx context.Context, key Digest, entry *Entry, packPath, folder string) error {
	dir, err := os.MkdirTemp(c.temp.Path, "")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	entry.Size = blockSize * 2
	if packPath != "" {
		kept := filepath.Join(dir, packName)
		if entry.Pack, err = entry.keep(ctx, packPath, kept, 0); err != nil {
			return err
		}
		// Damage from before the hash would pass for whole, and fail every later run.
		if err := pack.Verify(kept); err != nil {
			return err
		}
	}
	if folder != "" {
		if err := entry.storeFolder(ctx, folder, dir); err != nil {
			return err
		}
	}
	if c.used.Add(entry.Size) > c.limit {
		return ErrFull
	}
	var index bytes.Buffer
	if err := gob.NewEncoder(&index).Encode(entry); err != nil {
		return err
	}
	sum := xxh3.Hash128(index.Bytes()).Bytes()
	if err := os.WriteFile(filepath.Join(dir, indexName), append(sum[:], index.Bytes()...), 0o600); err != nil {
		return err
	}
	target := filepath.Join(c.dir, key.String())
	_ = os.RemoveAll(target) // it is damaged, or another job's equal
	if err := os.Rename(dir, target); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

// ErrFull means that the entries of one run do not fit in the cache.
var ErrFull = errors.New("it is full")

// blockSize is what even a small file or folder takes.
const blockSize = 4 << 10

func (e *Entry) storeFolder(ctx context.Context, folder, dir string) error {
	return filepath.WalkDir(folder, func(path string, item fs.DirEntry, err error) error {
		if err != nil || path == folder {
			return err
		}
		info, err := item.Info()
		if err != nil {
			return err
		}
		file := File{Name: strings.TrimPrefix(path, folder+"/"), Mode: info.Mode()}
		switch {
		case file.Mode.IsRegular():
			file.Digest, err = e.keep(ctx, path, filepath.Join(dir, strconv.Itoa(len(e.Files))), 0o600)
		case !file.Mode.IsDir():
			file.Link, err = os.Readlink(path)
		}
		e.Files = append(e.Files, file)
		return err
	})
}

// Load puts the entry's pack at packPath and its files in folder, which exists. On a
// miss, which includes an entry that usable refuses, they may hold leftovers.
func (c *Cache) Load(ctx context.Context, key Digest, packPath, folder string, usable func(*Entry) bool) (*Entry, bool) {
	dir := filepath.Join(c.dir, key.String())
	index, err := os.ReadFile(filepath.Join(dir, indexName))
	const sumSize = len(Digest{})
	entry := &Entry{}
	if err != nil || len(index) < sumSize || Digest(index) != xxh3.Hash128(index[sumSize:]).Bytes() ||
		gob.NewDecoder(bytes.NewReader(index[sumSize:])).Decode(entry) != nil || !usable(entry) {
		return nil, false
	}
	fetch := func(name, target string, mode fs.FileMode, want Digest) bool {
		if transfer(filepath.Join(dir, name), target, mode) != nil {
			return false
		}
		got, err := SumFile(ctx, target)
		return err == nil && got == want
	}
	if entry.Pack != (Digest{}) && !fetch(packName, packPath, 0, entry.Pack) {
		return nil, false
	}
	for i, file := range entry.Files {
		var ok bool
		switch target := filepath.Join(folder, file.Name); {
		case file.Mode.IsDir():
			ok = os.Mkdir(target, file.Mode.Perm()|0o700) == nil
		case file.Mode.IsRegular():
			ok = fetch(strconv.Itoa(i), target, file.Mode.Perm()|0o400, file.Digest)
		default:
			ok = os.Symlink(file.Link, target) == nil
		}
		if !ok {
			return nil, false
		}
	}
	c.used.Add(entry.Size)
	_ = os.Chtimes(dir, time.Time{}, time.Now()) // for trimming
	return entry, true
}

// keep transfers a file into the entry. It hashes the original, so that a bad copy shows.
func (e *Entry) keep(ctx context.Context, source, target string, mode fs.FileMode) (Digest, error) {
	if err := transfer(source, target, mode); err != nil {
		return Digest{}, err
	}
	e.Size += stampOf(target).size + blockSize
	return SumFile(ctx, source)
}

// transfer copies a file with the given mode. With mode 0 it makes a hard link if
// it can: that is for packs, which nobody changes, whereas output is the user's to edit.
func transfer(source, target string, mode fs.FileMode) error {
	if mode == 0 && os.Link(source, target) == nil {
		return nil
	}
	return scratch.CopyFile(source, target, cmp.Or(mode, 0o600))
}

// Close removes the entries that were used longest ago, until the rest fit the limit.
func (c *Cache) Close() {
	c.temp.Remove()
	type stored struct {
		path string
		used time.Time
	}
	var entries []stored
	items, _ := os.ReadDir(c.dir) // what cannot be listed cannot be trimmed
	for _, item := range items {
		if info, err := item.Info(); err == nil && len(item.Name()) == len(Digest{}.String()) && !strings.Contains(item.Name(), "-") {
			entries = append(entries, stored{filepath.Join(c.dir, item.Name()), info.ModTime()})
		}
	}
	slices.SortFunc(entries, func(a, b stored) int { return b.used.Compare(a.used) })
	var total int64
	for _, entry := range entries {
		files, _ := os.ReadDir(entry.path)
		for _, file := range files {
			total += stampOf(filepath.Join(entry.path, file.Name())).size + blockSize
		}
		if total += blockSize; total > c.limit {
			_ = os.RemoveAll(entry.path)
		}
	}
}
