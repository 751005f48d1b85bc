package hadoopfs

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"pipemr/internal/scratch"
)

// cutDestination takes the last of several operands, or else the current folder.
func cutDestination(args []string) (sources []string, destination string) {
	if len(args) == 1 {
		return args, "."
	}
	return args[:len(args)-1], args[len(args)-1]
}

func (c *call) put(args []string) {
	names, destination := cutDestination(args)
	if len(names) == 1 && names[0] == "-" {
		to, err := c.destination(destination, true)
		if c.ok(err) && c.ok(c.mayWrite(to)) {
			c.ok(publish(to, func(w io.Writer) error { return copyBytes(w, c.Stdin) }))
		}
		return
	}
	var sources []entry
	for _, name := range names {
		p, err := c.FS.parse(name, false)
		if !c.ok(err) {
			continue
		}
		if e, err := p.stat(); c.ok(err) {
			sources = append(sources, e)
		}
	}
	c.transfer(sources, destination, true, c.copy)
}

func (c *call) get(args []string) {
	patterns, destination := cutDestination(args)
	c.transfer(c.gather(patterns), destination, false, c.copy)
}

func (c *call) cp(args []string) {
	patterns, destination := cutDestination(args)
	c.transfer(c.gather(patterns), destination, true, c.copy)
}

func (c *call) gather(patterns []string) (entries []entry) {
	c.each(patterns, func(e entry) error {
		entries = append(entries, e)
		return nil
	})
	return entries
}

// destination resolves the last operand, which is a real path unless inside is set.
func (c *call) destination(name string, inside bool) (Path, error) {
	if !inside {
		return c.FS.parse(name, false)
	}
	paths, err := c.targets(name)
	if err != nil {
		return Path{}, err
	} else if len(paths) > 1 {
		return Path{}, pathError{name, errors.New("too many matches")}
	}
	return paths[0], nil
}

// transfer works out where each source goes, as cp and mv do, and has send take it there.
func (c *call) transfer(sources []entry, destination string, inside bool, send func(from entry, to Path) error) {
	target, err := c.destination(destination, inside)
	if !c.ok(err) || len(sources) == 0 {
		return
	}
	existing, err := target.stat()
	intoFolder := err == nil && existing.IsDir()
	if !intoFolder && (len(sources) > 1 || strings.HasSuffix(destination, "/")) {
		if c.ok(err) {
			c.ok(target.blame(syscall.ENOTDIR))
		}
		return
	}
	for _, from := range sources {
		to := target
		if name := filepath.Base(from.name); intoFolder && name != ".." {
			to = target.child(name)
		}
		switch {
		case !c.ok(to.confined()):
		case canonical(from.Real()) == canonical(to.Real()):
			c.ok(fmt.Errorf("`%s' to `%s': are identical", from.Path, to))
		case within(to.Real(), from.Real()):
			c.ok(fmt.Errorf("`%s' to `%s': is a subdirectory of itself", from.Path, to))
		default:
			c.ok(send(from, to))
		}
	}
}

func (c *call) copy(from entry, to Path) error {
	var err error
	if from.IsDir() {
		err = c.copyFolder(from, to)
	} else if err = c.mayWrite(to); err == nil {
		err = publish(to, from.writeTo)
	}
	if err == nil && c.given["-p"] {
		err = to.blame(errors.Join(os.Chmod(to.Real(), from.Mode().Perm()), os.Chtimes(to.Real(), from.ModTime(), from.ModTime())))
	}
	return err
}

// copyFolder adds to a folder that exists already, as Hadoop does.
func (c *call) copyFolder(from entry, to Path) error {
	if err := to.confined(); err != nil {
		return err
	}
	if existing, err := to.stat(); err == nil && !existing.IsDir() {
		return to.blame(syscall.ENOTDIR)
	} else if err != nil {
		if err := os.Mkdir(to.Real(), 0o777); err != nil {
			return to.blame(err)
		}
	}
	for _, child := range c.children(from) {
		c.ok(c.copy(child, to.child(child.Name())))
	}
	return nil
}

func (c *call) mayWrite(to Path) error {
	if _, err := to.stat(); err == nil && !c.given["-f"] {
		return to.blame(syscall.EEXIST)
	}
	return nil
}

func (c *call) getmerge(args []string) {
	patterns, destination := cutDestination(args)
	var files []entry
	for _, e := range c.gather(patterns) {
		if e.IsDir() {
			files = append(files, c.children(e)...)
		} else {
			files = append(files, e)
		}
	}
	to, err := c.destination(destination, false)
	if !c.ok(err) || c.status != 0 || !c.ok(to.confined()) {
		return // never a file that lacks a part
	}
	_ = os.MkdirAll(filepath.Dir(to.Real()), 0o777) // if this fails, publish says why
	c.ok(publish(to, func(w io.Writer) error {
		for _, file := range files {
			if file.IsDir() || file.Size() == 0 && c.given["-skip-empty-file"] {
				continue
			}
			err := file.writeTo(w)
			if err == nil && c.given["-nl"] {
				_, err = io.WriteString(w, "\n")
			}
			if err != nil {
				return err
			}
		}
		return nil
	}))
}

// publish makes a file appear with all that fill writes, or not at all.
func publish(to Path, fill func(io.Writer) error) error {
	if err := to.confined(); err != nil {
		return err
	}
	file, err := scratch.CreateFile(to.Real())
	if err != nil {
		return to.blame(err)
	}
	defer file.Discard()
	if err := fill(file); err != nil {
		return err
	}
	return to.blame(file.Commit())
}
