// Package record frames bytes into records and moves them in blocks.
//
// In memory there are only two framings, lines and length-prefixed pairs. Every
// other format is converted to one of them where it is read, so the sorter, the
// partitioner and the bridge to a user's program exist once.
package record

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
)

// Framing says how records follow each other in a block.
type Framing uint8

// The framings.
const (
	Lines    Framing = iota // each record ends in LF
	NulLines                // each record ends in NUL
	Pairs                   // int32 length, key, int32 length, value; big-endian
)

// Terminator is the byte that ends a line.
func (f Framing) Terminator() byte {
	if f == NulLines {
		return 0
	}
	return '\n'
}

// Len is the size, framing included, of the first record in a block's data.
func (f Framing) Len(data []byte) int {
	if f == Pairs {
		keyEnd := 4 + int(binary.BigEndian.Uint32(data))
		return keyEnd + 4 + int(binary.BigEndian.Uint32(data[keyEnd:]))
	}
	return bytes.IndexByte(data, f.Terminator()) + 1
}

// CutKeyed splits the first record off a block's data, and returns the part of it
// that keys are taken from: a line without its terminator, or a pair's key.
func (f Framing) CutKeyed(data []byte) (lineOrKey, rest []byte) {
	if f == Pairs {
		lineOrKey, _, rest = CutPair(data)
		return lineOrKey, rest
	}
	end := bytes.IndexByte(data, f.Terminator())
	return data[:end], data[end+1:]
}

// CutPair splits the first pair off a block's data.
func CutPair(data []byte) (key, value, rest []byte) {
	keyEnd := 4 + int(binary.BigEndian.Uint32(data))
	end := keyEnd + 4 + int(binary.BigEndian.Uint32(data[keyEnd:]))
	return data[4:keyEnd], data[keyEnd+4 : end], data[end:]
}

// AppendPair frames one pair.
func AppendPair(dst, key, value []byte) []byte {
	dst = append(binary.BigEndian.AppendUint32(dst, uint32(len(key))), key...)
	return append(binary.BigEndian.AppendUint32(dst, uint32(len(value))), value...)
}

// Position is the place of a record in an input.
type Position struct {
	Name   string // the file, or "stdin"
	Offset int64  // of the record's first byte, after decompression; negative if unknown
	Record int64  // counted from 1; 0 if unknown, as in the middle of a file
	Binary bool   // the input has no lines, so messages give the offset too
}

func (p Position) String() string {
	switch {
	case p.Record == 0:
		return fmt.Sprintf("%s: byte %d", p.Name, p.Offset)
	case p.Binary && p.Offset < 0:
		return fmt.Sprintf("%s: record %d", p.Name, p.Record)
	case p.Binary:
		return fmt.Sprintf("%s: byte %d, record %d", p.Name, p.Offset, p.Record)
	}
	return fmt.Sprintf("%s:%d", p.Name, p.Record)
}

// Block is a run of whole, well-formed records from one input.
type Block struct {
	Data    []byte
	Framing Framing
	Records int      // how many Data holds; never 0
	Start   Position // of the first

	// Repeats, if not nil, says how often each record occurs. Only a source that
	// was asked to keep counts sets it.
	Repeats []uint32
	// Decoded says that Data is not the input's own bytes, so that only the first
	// record's offset is known.
	Decoded bool
}

// At is the position of the record that starts at Data[offset]. It scans the
// block, so it is for messages.
func (b Block) At(offset int) Position {
	at := b.Start
	if !b.Decoded {
		at.Offset += int64(offset)
	} else if offset > 0 && at.Record > 0 {
		at.Offset = -1
	}
	for done := 0; done < offset && at.Record > 0; at.Record++ {
		done += b.Framing.Len(b.Data[done:])
	}
	return at
}

// BlockSize is the usual size of a block: small enough to stay in a core's cache.
const BlockSize = 256 << 10

// A Source yields blocks, and then io.EOF. It is not safe for concurrent use.
//
// Next puts the block in buf, or in a new buffer if that is nil or too small,
// and keeps no reference to it: the caller may work on one block while another
// goroutine fetches the next, and hands Block.Data back as buf when done.
type Source interface {
	Next(buf []byte) (Block, error)
}

// SourceFunc makes a function a Source.
type SourceFunc func(buf []byte) (Block, error)

// Next calls f.
func (f SourceFunc) Next(buf []byte) (Block, error) { return f(buf) }

// An Opener opens one input when its turn comes, so that many inputs need few descriptors.
type Opener func() (Source, io.Closer, error)
