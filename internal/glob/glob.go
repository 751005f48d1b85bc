// Package glob expands Hadoop's path patterns: * ? [a-c] [^a] [!a] \x, and {a,b},
// which may nest and hold slashes. Names may be any bytes. Unlike a shell's, *
// matches a leading dot.
package glob

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"
)

// Tree is a file system that patterns can be matched against, such as an os.Root.
type Tree interface {
	Open(name string) (*os.File, error)
	Lstat(name string) (fs.FileInfo, error)
}

type machine struct{}

// Open is used only for listing. O_DIRECTORY keeps it from waiting at a FIFO.
func (machine) Open(name string) (*os.File, error) {
	return os.OpenFile(name, os.O_RDONLY|syscall.O_DIRECTORY, 0)
}

func (machine) Lstat(name string) (fs.FileInfo, error) { return os.Lstat(name) }

// Expand returns the existing paths that match pattern, sorted and each once,
// spelled as in the pattern. No match is no error, but a folder that cannot be
// listed is, since matches might hide in it.
func Expand(pattern string) ([]string, error) { return ExpandIn(machine{}, pattern) }

// ExpandIn is Expand within tree.
func ExpandIn(tree Tree, pattern string) ([]string, error) {
	choices, err := Alternatives(pattern)
	if err != nil {
		return nil, err
	}
	var matches []string
	for _, choice := range choices {
		found, err := expandPlain(tree, choice)
		if errors.Is(err, path.ErrBadPattern) {
			return nil, badPattern(pattern, "a [ ] set is empty or not closed")
		} else if err != nil {
			return nil, err
		}
		matches = append(matches, found...)
	}
	slices.Sort(matches)
	return slices.Compact(matches), nil
}

// expandPlain expands a pattern without braces, one component at a time.
func expandPlain(tree Tree, pattern string) ([]string, error) {
	paths := []string{""}
	for component := range strings.SplitAfterSeq(pattern, "/") {
		name, isFolder := strings.CutSuffix(component, "/")
		if literal, ok := asLiteral(name); ok {
			for i := range paths {
				paths[i] += literal + component[len(name):]
			}
			continue
		}
		matcher := goPattern(name)
		if _, err := path.Match(matcher, ""); err != nil {
			return nil, err
		}
		var next []string
		for _, folder := range paths {
			entries, err := list(tree, folder)
			if err != nil {
				return nil, err
			}
			for _, entry := range entries {
				if matched, _ := path.Match(matcher, entry); matched && isFolder {
					next = append(next, folder+entry+"/")
				} else if matched {
					next = append(next, folder+entry)
				}
			}
		}
		paths = next
	}
	return existing(tree, paths)
}

func list(tree Tree, folder string) ([]string, error) {
	dir, err := tree.Open(folder + ".")
	if absent(err) {
		return nil, nil
	} else if err != nil {
		return nil, describe("list", path.Clean(folder), err)
	}
	defer dir.Close()
	names, err := dir.Readdirnames(0)
	if err != nil {
		return nil, describe("list", path.Clean(folder), err)
	}
	return names, nil
}

func existing(tree Tree, paths []string) ([]string, error) {
	kept := paths[:0]
	for _, name := range paths {
		if _, err := tree.Lstat(name); err == nil {
			kept = append(kept, name)
		} else if !absent(err) {
			return nil, describe("open", name, err)
		}
	}
	return kept, nil
}

func absent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

func describe(verb, name string, err error) error {
	if detail, ok := errors.AsType[*fs.PathError](err); ok {
		err = detail.Err
	}
	return fmt.Errorf("%s %s: %w", verb, name, err)
}
