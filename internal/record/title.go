package record

import (
	"bytes"
	"io"
)

// Titles takes the title line off a set of inputs.
type Titles struct {
	line    []byte // the first record of the first input that has one
	source  Block  // where that was
	written bool
}

// Block holds the title, or no record if no input has had one yet.
func (t *Titles) Block() Block {
	return Block{Data: t.line, Framing: t.source.Framing, Records: min(len(t.line), 1), Start: t.source.Start}
}

// Put passes the title to emit, the first time that there is one.
func (t *Titles) Put(framing Framing, emit func(Block) error) error {
	if t.written || t.line == nil {
		return nil
	}
	t.written = true
	return emit(Block{Data: t.line, Framing: framing, Records: 1})
}

// Strip returns open's input less its first record, if that is the title or repeats it.
func (t *Titles) Strip(open Opener) Opener {
	return func() (Source, io.Closer, error) {
		src, closer, err := open()
		first := true
		return SourceFunc(func(buf []byte) (Block, error) {
			block, err := src.Next(buf)
			if err != nil || !first {
				return block, err
			}
			first = false
			size := block.Framing.Len(block.Data)
			if t.line == nil {
				t.line, t.source = bytes.Clone(block.Data[:size]), Block{Framing: block.Framing, Start: block.Start}
			} else if !bytes.Equal(bare(t.line), bare(block.Data[:size])) {
				return block, nil
			}
			if block.Records--; block.Records == 0 {
				return src.Next(block.Data)
			}
			block.Start, block.Data = block.At(size), block.Data[size:]
			return block, nil
		}), closer, err
	}
}

// bare is a line without what differs between editors.
func bare(line []byte) []byte {
	return bytes.TrimRight(bytes.TrimPrefix(line, []byte(MarkUTF8)), "\r\n")
}
