package reducer

import (
	"bytes"
	"fmt"
	"io"
	"strings"

	"pipemr/internal/eof"
	"pipemr/internal/record"
)

// prepared opens each input with all the stages that need to know its line numbers.
func (r *reduction) prepared() []record.Opener {
	merged := !r.Sort && len(r.inputs) > 1
	openers := make([]record.Opener, len(r.inputs))
	for i, open := range r.inputs {
		if r.keys.trimCR {
			open = r.screened(open)
		}
		if r.Header {
			open = r.titles.Strip(open)
		}
		openers[i] = func() (record.Source, io.Closer, error) {
			src, closer, err := open()
			if err != nil {
				return nil, nil, err
			}
			if merged && !r.Grouped {
				src = r.checked(src)
			}
			if r.vet != nil {
				src = inspect(src, r.vet)
			}
			return src, closer, nil
		}
	}
	return openers
}

// screened opens an input that has lost its byte order marks.
func (r *reduction) screened(open record.Opener) record.Opener {
	return func() (record.Source, io.Closer, error) {
		src, closer, err := open()
		return &input{reduction: r, src: src}, closer, err
	}
}

type input struct {
	*reduction
	src     record.Source
	started bool
	atEnd   error // a fault, unless more lines follow
}

func (in *input) Next(buf []byte) (record.Block, error) {
	block, err := in.src.Next(buf)
	if eof.Clean(err) && in.atEnd != nil {
		return block, in.atEnd
	} else if in.atEnd = nil; err != nil {
		return block, err
	}
	if err = in.screen(&block); err == nil && in.keys.text && strings.Contains(",;", string(in.keys.separator)) {
		err = screenQuotes(block, in.keys.separator)
	}
	return block, err
}

// screenQuotes refuses a quoted CSV field that holds the separator, since it would
// shift the fields after it.
func screenQuotes(block record.Block, separator []byte) error {
	if bytes.IndexByte(block.Data, '"') < 0 {
		return nil
	}
	at := 0
	for line := range bytes.Lines(block.Data) {
		open := false
		for field := range bytes.SplitSeq(bytes.TrimRight(line, "\r\n"), separator) {
			if bytes.Count(field, []byte(`"`))%2 == 0 {
				continue
			} else if open && field[len(field)-1] == '"' {
				return fmt.Errorf("%v: a quoted field holds %q, but fields end at every %[2]q; convert the file to tab-separated values, or pass --raw if quotes are data",
					block.At(at), separator)
			}
			open = field[0] == '"'
		}
		at += len(line)
	}
	return nil
}

// screen drops byte order marks, and refuses text that would be misread.
func (in *input) screen(block *record.Block) error {
	if !in.started {
		in.started = true
		block.Data = bytes.TrimPrefix(block.Data, []byte(record.MarkUTF8))
		if err := in.screenStart(*block); err != nil {
			return err
		}
	}
	data, kept := block.Data, 0 // data[:kept] is done with, and data[from:] is not
	from := 0
	for at := 0; ; at += len(record.MarkUTF8) {
		found := bytes.Index(data[at:], []byte(record.MarkUTF8))
		if found < 0 {
			break
		} else if at += found; at > 0 && data[at-1] != '\n' {
			continue
		} else if !in.Sort {
			return fmt.Errorf("%v: the line starts with a byte order mark, which sorting has moved from the top of a file; "+
				"give the file to pipereduce --sort instead, or pass --raw if the mark is data", block.At(at))
		}
		kept += copy(data[kept:], data[from:at])
		from = at + len(record.MarkUTF8)
	}
	if from > 0 {
		block.Data = append(data[:kept], data[from:]...)
	}
	return nil
}

// screenStart looks for files that are not lines of bytes at all. A command may know better.
func (in *input) screenStart(block record.Block) error {
	if !in.keys.text {
		return nil
	}
	if in.Header && in.keys.isBlank(block.Data) {
		return fmt.Errorf("%v: the line is blank, but --header expects titles there", block.Start)
	}
	if block.Records == 1 && bytes.IndexByte(in.keys.trim(block.Data[:len(block.Data)-1]), '\r') >= 0 {
		in.atEnd = fmt.Errorf(`%s has CRs but no LF; if a CR ends its lines, pass --from text,cr; if not, pass --raw`, block.Start.Name)
	}
	if (bytes.HasPrefix(block.Data, []byte(record.MarkUTF16LE)) || bytes.HasPrefix(block.Data, []byte(record.MarkUTF16BE))) && bytes.IndexByte(block.Data, 0) >= 0 {
		return fmt.Errorf("%s starts with the byte order mark of UTF-16; pass --sort, which decodes it, or --raw", block.Start.Name)
	}
	return nil
}
