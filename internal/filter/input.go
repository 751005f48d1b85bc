// Package filter holds the groups of flags that the filters share, so that a flag
// has one name and one meaning everywhere, and opens what those flags describe.
package filter

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"pipemr/internal/format"
	"pipemr/internal/input"
	"pipemr/internal/limits"
	"pipemr/internal/pack"
	"pipemr/internal/progress"
	"pipemr/internal/record"
	"pipemr/internal/scratch"
)

// Stream names a filter's inputs, and the forms of its input and output.
type Stream struct {
	Names     []string     `arg:"" optional:"" name:"input" help:"Files to read; - or none is standard input."`
	FilesFrom string       `placeholder:"FILE" help:"Also read the inputs named in FILE: one on each line, or ended by NULs."`
	IO        *format.Spec `name:"io" placeholder:"FORMAT" help:"The form of both input and output: text (the default), rawbytes, typedbytes, seq or jsonl."`
	From      *format.Spec `placeholder:"FORMAT" help:"The form of the input, where it differs from --io."`
	To        *format.Spec `placeholder:"FORMAT" help:"The form of the output, where it differs from --io."`
	MaxRecord limits.Size  `placeholder:"SIZE" help:"Refuse a record longer than this (default 256M)."`
}

// Formats returns the forms of the input and the output.
func (s *Stream) Formats() (from, to format.Spec) {
	var text format.Spec
	return *cmp.Or(s.From, s.IO, &text), *cmp.Or(s.To, s.IO, &text)
}

// Limit is the size of the longest record.
func (s *Stream) Limit() int { return int(cmp.Or(s.MaxRecord, record.DefaultMax)) }

// Files lists the inputs, all of which exist. With expand, a folder or a glob
// stands for its files; otherwise a folder is an error.
func (s *Stream) Files(expand bool) ([]input.File, error) {
	_, to := s.Formats()
	if err := to.CheckWritable(); err != nil {
		return nil, err
	}
	names := s.Names
	if s.FilesFrom != "" {
		listed, err := readList(s.FilesFrom)
		if err != nil {
			return nil, err
		}
		names = append(names[:len(names):len(names)], listed...)
	} else if len(names) == 0 {
		names = []string{input.Stdin}
	}
	var files []input.File
	for _, name := range names {
		found := make([]input.File, 1)
		var err error
		if expand {
			found, err = input.Expand(name)
		} else {
			found[0], err = input.Stat(name)
		}
		if err != nil {
			return nil, err
		}
		files = append(files, found...)
	}
	return files, nil
}

func readList(path string) (names []string, err error) {
	var list []byte
	if path == input.Stdin {
		list, err = io.ReadAll(os.Stdin)
	} else {
		list, err = os.ReadFile(path)
	}
	if err != nil {
		return nil, fmt.Errorf("read --files-from %s: %w", path, scratch.Cause(err))
	}
	text := string(list)
	if bytes.IndexByte(list, 0) < 0 {
		text = strings.NewReplacer("\r\n", "\x00", "\n", "\x00").Replace(strings.TrimPrefix(text, record.MarkUTF8))
	}
	for name := range strings.SplitSeq(text, "\x00") {
		if name != "" {
			names = append(names, name)
		}
	}
	return names, nil
}

// Input is Stream for filters that can also read packs.
type Input struct {
	Stream `embed:""`
	Part   *int `placeholder:"N" help:"The inputs are packs from pipesplit; read partition N of each."`
}

// Reading says how a filter treats its inputs.
type Reading struct {
	Clean    bool // drop byte order marks and the CRs of CRLFs, and decode UTF-16
	Expand   bool // folders and globs stand for their files
	NulLines bool // lines end in NUL
	Counted  bool // blocks from packs may carry Repeats
}

// Inputs is a filter's inputs, ready to be read.
type Inputs struct {
	Files   []input.File
	Openers []record.Opener // one for each file
	Format  format.Spec     // of the records, with the kinds that a SequenceFile declares
}

// Open checks that all inputs exist. It opens none, except to learn what a
// SequenceFile holds.
func (in *Input) Open(reading Reading) (*Inputs, error) {
	files, err := in.Files(reading.Expand)
	if err != nil {
		return nil, err
	}
	if in.Part != nil && *in.Part < 0 {
		return nil, errors.New("--part counts from 0")
	}
	from, _ := in.Formats()
	from.Nul = from.Nul || reading.NulLines
	options := input.Options{Format: from, MaxRecord: in.Limit(), Clean: reading.Clean}
	inputs := &Inputs{Files: files, Format: from}
	for _, file := range files {
		open := func() (record.Source, io.Closer, error) { return inputs.open(file, options) }
		if in.Part != nil {
			open = func() (record.Source, io.Closer, error) { return openPart(file, *in.Part, from, reading.Counted) }
		} else {
			progress.Expect(file.Size)
		}
		inputs.Openers = append(inputs.Openers, open)
	}
	if from.Name == format.Seq && in.Part == nil && len(files) > 0 {
		first, err := input.Open(input.Split{File: files[0]}, options)
		if err != nil {
			return nil, err
		}
		inputs.Format = first.Format
		// It may be a pipe, so its reader serves the first call. A second pass needs a new one.
		reopen := inputs.Openers[0]
		inputs.Openers[0] = func() (record.Source, io.Closer, error) {
			reader := first
			if first = nil; reader == nil {
				return reopen()
			}
			return reader, reader, nil
		}
	}
	return inputs, nil
}

func (in *Inputs) open(file input.File, options input.Options) (record.Source, io.Closer, error) {
	reader, err := input.OpenLike(file, in.Files[0], in.Format, options)
	if err != nil {
		return nil, nil, err
	}
	return reader, reader, nil
}

func openPart(file input.File, part int, spec format.Spec, counted bool) (record.Source, io.Closer, error) {
	open := pack.OpenPart
	if counted {
		open = pack.OpenCounted
	}
	src, closer, err := open(file.Path, part)
	if err != nil {
		return nil, nil, err
	}
	return record.SourceFunc(func(buf []byte) (record.Block, error) {
		block, err := src.Next(buf)
		if err == nil && (block.Framing == record.Pairs) != (spec.Framing() == record.Pairs) {
			err = fmt.Errorf("%s was not packed as %v; give the --io that pipesplit had", file.Name(), spec)
		}
		progress.Advance(len(block.Data))
		return block, err
	}), closer, nil
}

// StripTitles takes the title line off the inputs as they are read, and keeps it in titles.
func (in *Inputs) StripTitles(titles *record.Titles) {
	for i, open := range in.Openers {
		in.Openers[i] = titles.Strip(open)
	}
}

// Concat is all the inputs as one Source, one open at a time. Close it when done.
func (in *Inputs) Concat() *record.Concat { return record.NewConcat(in.Openers) }
