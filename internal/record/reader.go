package record

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"runtime/debug"

	"pipemr/internal/eof"
	"pipemr/internal/limits"
)

// DefaultMax is the size of the longest record, unless --max-record raises it.
const DefaultMax = 256 * limits.MiB

// TooLong is the error for a record of more than limit bytes.
func TooLong(at Position, limit int) error {
	return fmt.Errorf("%v: record is longer than %v; raise the limit with --max-record", at, limits.Size(limit))
}

// Reader cuts a byte stream into blocks without changing it, except that a last
// line gets its missing terminator. It yields records as soon as they arrive,
// and allocates only for bytes that have arrived.
type Reader struct {
	stream  io.Reader
	framing Framing
	limit   int
	next    Position
	partial []byte // the start of the record at next
	err     error  // from stream, held until the records before it are out
}

// NewReader reads stream, whose first record is at start. A limit of 0 means DefaultMax.
func NewReader(stream io.Reader, framing Framing, start Position, limit int) *Reader {
	start.Binary = framing == Pairs
	return &Reader{stream: stream, framing: framing, next: start, limit: cmp.Or(limit, DefaultMax)}
}

// Next implements Source.
func (r *Reader) Next(buf []byte) (Block, error) {
	if cap(buf) == 0 {
		buf = make([]byte, 0, BlockSize)
	}
	buf = append(buf[:0], r.partial...)
	// A buffer that once grew for a long record must not make every block large.
	for room := BlockSize; ; room = max(room, len(buf)) {
		scanned := len(buf)
		if r.err == nil {
			if len(buf) == cap(buf) {
				buf = r.grow(buf)
			}
			var n int
			n, r.err = r.stream.Read(buf[len(buf):min(cap(buf), len(buf)+room)])
			buf = buf[:len(buf)+n]
		}
		if r.framing == Pairs {
			scanned = 0
		}
		size, records, err := r.cut(buf, scanned)
		if err != nil {
			return Block{}, err
		}
		if records == 0 && r.err != nil {
			if err := r.atEnd(buf); err != nil {
				return Block{}, err
			}
			buf = append(buf, r.framing.Terminator())
			size, records = len(buf), 1
		}
		if records > 0 {
			block := Block{Data: buf[:size], Framing: r.framing, Records: records, Start: r.next}
			r.partial = append(r.partial[:0], buf[size:]...)
			r.next.Offset += int64(size)
			if r.next.Record > 0 {
				r.next.Record += int64(records)
			}
			return block, nil
		}
	}
}

// hugeRecord is the size from which spare copies of a record matter more than the collector's time.
const hugeRecord = 32 * limits.MiB

func (r *Reader) grow(buf []byte) []byte {
	grown := append(make([]byte, 0, min(2*len(buf), r.limit+BlockSize)), buf...)
	if len(grown) >= hugeRecord {
		debug.SetGCPercent(10)
		debug.FreeOSMemory()
	}
	return grown
}

// atEnd returns nil if what is left of the stream is a line that lacks its end.
func (r *Reader) atEnd(left []byte) error {
	switch {
	case !eof.Clean(r.err):
		return r.err
	case len(left) == 0:
		return io.EOF
	case r.framing == Pairs:
		return fmt.Errorf("%v: the input ends inside a pair", r.next)
	}
	return nil
}

// cut measures the whole records in buf. No line ends in buf[:scanned].
func (r *Reader) cut(buf []byte, scanned int) (size, records int, err error) {
	if r.framing == Pairs {
		size, records, err = CutPairs(buf, r.limit)
	} else {
		size, records, err = r.cutLines(buf, scanned)
	}
	if err == nil {
		return size, records, nil
	}
	at := Block{Data: buf, Framing: r.framing, Start: r.next}.At(size)
	if errors.Is(err, errTooLong) {
		return 0, 0, TooLong(at, r.limit)
	}
	return 0, 0, fmt.Errorf("%v: %w", at, err)
}

var errTooLong = errors.New("record is too long")

func (r *Reader) cutLines(buf []byte, scanned int) (size, records int, err error) {
	end := r.framing.Terminator()
	// Each window of limit+1 bytes that starts at a line must hold a line end.
	for len(buf)-size > r.limit {
		last := bytes.LastIndexByte(buf[size:size+r.limit+1], end)
		if last < 0 {
			return size, 0, errTooLong
		}
		size += last + 1
	}
	if records = bytes.Count(buf[scanned:], []byte{end}); records == 0 {
		return 0, 0, nil
	}
	return bytes.LastIndexByte(buf, end) + 1, records, nil
}

// CutPairs measures the whole pairs at the start of data. It stops with an error
// at a pair whose length is negative or whose payload is over limit.
func CutPairs(data []byte, limit int) (size, records int, err error) {
	for size+4 <= len(data) {
		keyLen, valueLen := int(int32(binary.BigEndian.Uint32(data[size:]))), 0
		end := size + 8 + keyLen
		if keyLen >= 0 && end <= len(data) {
			valueLen = int(int32(binary.BigEndian.Uint32(data[end-4:])))
		}
		switch {
		case keyLen|valueLen < 0:
			return size, records, fmt.Errorf("negative length %d; is this rawbytes?", min(keyLen, valueLen))
		case keyLen+valueLen > limit:
			return size, records, errTooLong
		case end+valueLen > len(data):
			return size, records, nil
		}
		start := size
		size = end + valueLen
		// Each length waits for the one before it, so a run of equal pairs is better compared.
		if records++; records%16 == 0 {
			n := Copies(data[start:], size-start)
			size, records = size+n*(size-start), records+n
		}
	}
	return size, records, nil
}
