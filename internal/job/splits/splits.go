// Package splits lists a job's input by Hadoop's rules, and cuts it into the
// splits of its map tasks. The splits depend only on the files and the job's
// settings, never on the machine.
package splits

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"pipemr/internal/format"
	"pipemr/internal/hadoopconf"
	"pipemr/internal/hadoopfs"
	"pipemr/internal/input"
)

// Split is the input of one map task. It can be sent as a gob.
type Split struct {
	Pieces []input.Split // with absolute paths; if several, each is a whole file
	Format format.Spec

	// For input that is on other hosts: those that have it, by their index; the name
	// of the first; its Digest, without which the task is never cached; and what
	// ReadDeclared gave there.
	Hosts    []int
	Origin   string
	Digest   []byte
	Declared *format.Spec
}

// Qualify puts the split's host, if it has one, before a path.
func (s Split) Qualify(path string) string {
	if s.Origin == "" {
		return path
	}
	return s.Origin + ":" + path
}

// Bounds is the place of the split in its first file.
func (s Split) Bounds() (path string, start, length int64) {
	first := s.Pieces[0]
	if first.Range == nil {
		return first.File.Path, 0, first.File.Size
	}
	return first.File.Path, first.Range.Start, first.Range.Length
}

// Size is the number of bytes that the split holds, as stored.
func (s Split) Size() int64 {
	_, _, size := s.Bounds()
	for _, piece := range s.Pieces[1:] {
		size += piece.File.Size
	}
	return size
}

func (s Split) String() string {
	path, start, length := s.Bounds()
	path = s.Qualify(path)
	if more := len(s.Pieces) - 1; more > 0 {
		return fmt.Sprintf("%s and %d more files", path, more)
	}
	return fmt.Sprintf("%s, bytes %d-%d", path, start, start+length)
}

// Check fails if a file on this machine has been cut or replaced since it was listed.
func (s Split) Check() error {
	for i := 0; i < len(s.Pieces) && s.Hosts == nil; i++ {
		if err := s.Pieces[i].File.Check(); err != nil {
			return err
		}
	}
	return nil
}

// Options is how the split's pieces are read.
func (s Split) Options() input.Options { return input.Options{Format: s.Format, Clean: true} }

// ErrNoMatch means that a pattern names no input.
var ErrNoMatch = errors.New("input path does not exist")

// List returns the files that the job reads, in order. One that two patterns name
// is there twice.
func List(ctx context.Context, in hadoopconf.Input, fsys *hadoopfs.FS) (files []input.File, err error) {
	for _, pattern := range in.Patterns {
		matches, err := fsys.Glob(pattern)
		if err != nil {
			return nil, err
		}
		visible := 0
		for _, match := range matches {
			if match, err = filepath.Abs(match); err != nil {
				return nil, err
			} else if input.Hidden(match) {
				continue
			}
			if files, err = appendTree(ctx, files, match, in.Subfolders); err != nil {
				return nil, err
			}
			visible++
		}
		if len(matches) == 0 {
			return nil, fmt.Errorf("%w: %s", ErrNoMatch, pattern)
		} else if visible == 0 {
			return nil, fmt.Errorf("%w: %s matches only names that start with _ or a dot, which are never input", ErrNoMatch, pattern)
		}
	}
	return files, nil
}

func appendTree(ctx context.Context, files []input.File, path string, subfolders hadoopconf.Subfolders) ([]input.File, error) {
	err := input.Walk(path, func(file input.File, isFolder bool, depth int) error {
		switch {
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case isFolder && (depth == 0 || subfolders == hadoopconf.ReadSubfolders):
			return nil
		case isFolder && subfolders == hadoopconf.SkipSubfolders:
			return fs.SkipDir
		case isFolder:
			return fmt.Errorf("input %s is not a file; %s", file.Path, hadoopconf.SubfolderCure)
		case !file.Regular && file.Path != os.DevNull:
			return fmt.Errorf("input %s is a stream, which a second attempt could not read again; save it to a file, or use pipemap", file.Path)
		}
		if err := unix.Access(file.Path, unix.R_OK); err != nil {
			return fmt.Errorf("input %s: %w", file.Path, err)
		}
		files = append(files, file)
		return nil
	})
	return files, err
}

// Cut makes the splits of files.
func Cut(ctx context.Context, in hadoopconf.Input, files []input.File) (all []Split, err error) {
	var total int64
	for _, file := range files {
		total += file.Size
	}
	size := in.SplitSize(total)
	for _, file := range files {
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		split := Split{Format: in.Format}
		if in.Sniff {
			if split.Format, err = Sniff(file.Path, in.Format); err != nil {
				return nil, err
			}
		}
		var pieces []input.Split
		if in.LinesPerSplit > 0 {
			pieces, err = input.ByLines(file, split.Options(), in.LinesPerSplit)
		} else {
			pieces, err = input.BySize(file, split.Options(), size, size/10)
		}
		if err != nil {
			return nil, err
		}
		for i := range pieces {
			split.Pieces = pieces[i : i+1 : i+1]
			all = append(all, split)
		}
	}
	if in.Combine {
		all = combine(all, size)
	}
	return all, nil
}

// Sniff is the form of a file: a SequenceFile if it starts like one, else text.
func Sniff(path string, text format.Spec) (format.Spec, error) {
	file, err := os.Open(path)
	if err != nil {
		return text, err
	}
	defer file.Close()
	head, err := io.ReadAll(io.LimitReader(file, int64(format.SeqProbeSize)))
	if format.IsSeq(head) {
		return format.Spec{Name: format.Seq}, nil
	}
	return text, err
}

// combine joins neighbours that are whole files into splits of up to size bytes.
func combine(splits []Split, size int64) (joined []Split) {
	const maxNames = 64 << 10 // their paths must fit on a command line
	var bytes, names int64
	for _, split := range splits {
		piece := split.Pieces[0]
		bytes, names = bytes+split.Size(), names+int64(len(piece.File.Path))
		if last := len(joined) - 1; last >= 0 && joined[last].Pieces[0].Range == nil && piece.Range == nil && bytes <= size && names <= maxNames {
			joined[last].Pieces = append(joined[last].Pieces, piece)
		} else {
			joined = append(joined, split)
			bytes, names = split.Size(), int64(len(piece.File.Path))
		}
	}
	return joined
}

// ReadDeclared is the split's form, with the kinds that a SequenceFile declares.
func (s Split) ReadDeclared() (format.Spec, error) {
	switch {
	case s.Format.Name != format.Seq:
		return s.Format, nil
	case s.Declared != nil:
		return *s.Declared, nil
	case s.Hosts != nil:
		return s.Format, fmt.Errorf("%s is not a SequenceFile that can be read", s.Qualify(s.Pieces[0].File.Path))
	}
	reader, err := input.Open(input.Split{File: s.Pieces[0].File}, s.Options())
	if err != nil {
		return s.Format, err
	}
	return reader.Format, reader.Close()
}

// Stored is the form of the records in all the splits, with the kinds that
// SequenceFiles declare. It fails unless they agree.
func Stored(all []Split, fallback format.Spec) (format.Spec, error) {
	stored, first := fallback, ""
	for _, split := range all {
		path, start, _ := split.Bounds()
		if start > 0 {
			continue
		}
		spec, err := split.ReadDeclared()
		if err != nil {
			return stored, err
		}
		if first == "" {
			stored, first = spec, path
		} else if want, got := format.Pairs(stored.Kinds()), format.Pairs(spec.Kinds()); got != want {
			return stored, fmt.Errorf("%s holds %v, but %s holds %v; give a -mapper that makes them alike", first, want, path, got)
		}
	}
	return stored, nil
}
