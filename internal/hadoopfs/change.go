package hadoopfs

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"pipemr/internal/glob"
	"pipemr/internal/scratch"
)

// targets resolves a name that is to be created. A pattern stands for what it matches.
func (c *call) targets(name string) ([]Path, error) {
	if glob.HasMeta(name) {
		return c.matches(name)
	}
	p, err := c.FS.parse(name, true)
	if err != nil {
		return nil, err
	}
	return []Path{p}, p.confined()
}

func (c *call) eachTarget(names []string, create func(Path) error) {
	for _, name := range names {
		paths, err := c.targets(name)
		if !c.ok(err) {
			continue
		}
		for _, p := range paths {
			if c.ok(p.confined()) {
				c.ok(p.blame(create(p)))
			}
		}
	}
}

func (c *call) mkdir(names []string) {
	c.eachTarget(names, func(p Path) error {
		if c.given["-p"] {
			return os.MkdirAll(p.Real(), 0o777)
		}
		return os.Mkdir(p.Real(), 0o777)
	})
}

func (c *call) touchz(names []string) {
	c.eachTarget(names, func(p Path) error {
		if old, err := os.Stat(p.Real()); err == nil && !old.IsDir() && old.Size() > 0 {
			return errors.New("not a zero-length file")
		}
		return os.WriteFile(p.Real(), nil, 0o666)
	})
}

func (c *call) rmr(patterns []string) {
	fmt.Fprintln(c.Stderr, "rmr: DEPRECATED: Please use '-rm -r' instead.")
	c.given["-r"] = true
	c.rm(patterns)
}

// rm removes links themselves, never what they point to.
func (c *call) rm(patterns []string) {
	for _, pattern := range patterns {
		found, err := c.matches(pattern)
		if !c.given["-f"] || !errors.Is(err, fs.ErrNotExist) {
			c.ok(err)
		}
		for _, p := range found {
			if c.ok(p.blame(p.remove(c.given["-r"] || c.given["-R"]))) {
				c.printf("Deleted %s\n", p)
			}
		}
	}
}

var errTop = errors.New("the top folder cannot be removed or moved")

func (p Path) isTop() bool {
	return p.inside && p.inner() == "." || filepath.Clean(p.Real()) == "/"
}

func (p Path) remove(recursive bool) error {
	real := filepath.Clean(p.Real())
	info, err := os.Lstat(real)
	switch {
	case err != nil:
		return err
	case info.IsDir() && !recursive:
		return syscall.EISDIR
	case p.isTop():
		return errTop
	case p.inside:
		// The root holds even if a folder is swapped for a link while we work.
		return p.fs.root.RemoveAll(p.inner())
	}
	return scratch.RemoveAll(real)
}

func (c *call) rmdir(patterns []string) {
	c.each(patterns, func(e entry) error {
		if e.isTop() {
			return e.blame(errTop)
		}
		err := syscall.Rmdir(e.Real())
		if errors.Is(err, syscall.ENOTEMPTY) && c.given["--ignore-fail-on-non-empty"] {
			return nil
		}
		return e.blame(err)
	})
}

func (c *call) mv(args []string) {
	last := len(args) - 1
	c.transfer(c.gather(args[:last]), args[last], true, func(from entry, to Path) error {
		if _, err := os.Lstat(to.Real()); err == nil {
			return to.blame(syscall.EEXIST)
		} else if from.inside != to.inside {
			return from.blame(errors.New("does not match target filesystem"))
		} else if from.isTop() {
			return from.blame(errTop)
		}
		return to.blame(os.Rename(from.Real(), to.Real()))
	})
}

// within reports whether path, which need not exist, is the existing folder or lies below it.
func within(path, folder string) bool {
	return strings.HasPrefix(canonical(path)+"/", strings.TrimSuffix(canonical(folder), "/")+"/")
}

// canonical makes a path absolute, and follows the links in as much of it as exists.
func canonical(path string) string {
	path, _ = filepath.Abs(path)
	if real, err := filepath.EvalSymlinks(path); err == nil {
		return real
	} else if parent := filepath.Dir(path); parent != path {
		return filepath.Join(canonical(parent), filepath.Base(path))
	}
	return path
}
