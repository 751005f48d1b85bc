// Package seqfile reads and writes Hadoop's SequenceFiles, version 6, as blocks of
// pairs that hold the payloads of package writable.
//
// A file is a header and sections, each but the first led by a sync entry. Readers
// and writers unpack and pack several sections at once.
package seqfile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"

	"pipemr/internal/compress"
	"pipemr/internal/eof"
	"pipemr/internal/window"
	"pipemr/internal/writable"
)

// Magic starts every file.
const Magic = "SEQ\x06"

const (
	markerSize = 16
	syncEscape = "\xff\xff\xff\xff" // stands where a record's length is due
	syncSize   = len(syncEscape) + markerSize

	maxHeaderSize = 16 << 20
)

// Header describes a file.
type Header struct {
	Key, Value writable.Kind
	Mode       Mode
	Codec      *compress.Codec // nil if Mode is None
}

// appendTo appends the header up to its sync marker.
func (h Header) appendTo(dst []byte) []byte {
	text := func(s string) { dst = writable.Text.AppendSerialized(dst, []byte(s)) }
	dst = append(dst, Magic...)
	text(h.Key.Class())
	text(h.Value.Class())
	dst = append(dst, [...]string{None: "\x00\x00", Record: "\x01\x00", Block: "\x01\x01"}[h.Mode]...)
	if h.Mode != None {
		text(h.Codec.Class)
	}
	return binary.BigEndian.AppendUint32(dst, 0) // no metadata
}

// cursor reads fields from a window without skipping them. After the first
// failure it yields zeros, so that a caller need check only once.
type cursor struct {
	in    *window.Window
	at    int
	limit int // of at
	err   error
}

var errTooLong = errors.New("a length is out of range")

// take's result is valid until the next call.
func (c *cursor) take(n int64) []byte {
	switch {
	case c.err != nil:
	case n < 0:
		c.err = corruptf("negative length %d", n)
	case n > int64(c.limit-c.at):
		c.err = errTooLong
	default:
		c.err = c.in.Need(c.at + int(n))
	}
	if c.err != nil {
		return make([]byte, syncSize)
	}
	c.at += int(n)
	return c.in.Bytes()[c.at-int(n) : c.at]
}

func (c *cursor) int32() int64 { return int64(int32(binary.BigEndian.Uint32(c.take(4)))) }

func (c *cursor) vint() int64 {
	size := writable.VIntLen(c.take(1)[0])
	if c.take(int64(size - 1)); c.err != nil {
		return 0
	}
	n, _ := writable.ReadVInt(c.in.Bytes()[c.at-size:])
	return n
}

func (c *cursor) text() []byte { return c.take(c.vint()) }

// corruption is a fault in the file, as opposed to an error of the stream.
type corruption struct{ error }

func corruptf(format string, args ...any) error { return corruption{fmt.Errorf(format, args...)} }

// readHeader leaves the kinds to the caller, and also returns the sync entry.
func readHeader(in *window.Window) (classes [2]string, h Header, sync []byte, err error) {
	c := cursor{in: in, limit: maxHeaderSize}
	switch magic := string(c.take(int64(len(Magic)))); {
	case c.err != nil && !eof.Clean(c.err):
		return classes, h, nil, c.err
	case magic[:3] != Magic[:3] || magic[3] > Magic[3]:
		return classes, h, nil, corruptf("not a SequenceFile, which starts with SEQ and the byte 6")
	case magic != Magic:
		return classes, h, nil, corruptf("this SequenceFile has version %d; only version 6 can be read", magic[3])
	}
	classes[0] = string(c.text())
	classes[1] = string(c.text())
	h.Mode = None
	if flags := [2]byte(c.take(2)); flags[0] != 0 {
		h.Mode = Record + Mode(min(flags[1], 1))
		class := c.text()
		if h.Codec = compress.ByClass(string(class)); h.Codec == nil && c.err == nil {
			c.err = corruptf("the codec %.200q is not supported", class)
		}
	} else if flags[1] != 0 {
		c.err = corruptf("the header asks for blocks without a codec")
	}
	for pairs := uint32(c.int32()); pairs > 0 && c.err == nil; pairs-- {
		c.text()
		c.text()
	}
	sync = bytes.Join([][]byte{[]byte(syncEscape), c.take(markerSize)}, nil)
	switch {
	case eof.Clean(c.err):
		c.err = corruptf("the file ends inside its header")
	case errors.Is(c.err, errTooLong):
		c.err = corruptf("the header claims more than %d MiB", maxHeaderSize>>20)
	}
	in.Skip(c.at)
	return classes, h, sync, c.err
}
