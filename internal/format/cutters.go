package format

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"

	"pipemr/internal/jsonl"
	"pipemr/internal/record"
	"pipemr/internal/typedbytes"
)

// foundPair is the part of a cutter that holds its last record.
type foundPair struct{ key, value []byte }

func (p *foundPair) appendRecord(dst []byte) []byte { return record.AppendPair(dst, p.key, p.value) }

// typedCutter finds pairs of typed items.
type typedCutter struct {
	foundPair
	limit   int
	scanner typedbytes.Scanner
	keyLen  int // 0 until the key is whole
}

// appendFlat frames the pairs at the start of data while they hold no container
// and dst is under size bytes. It may follow a cut that found a record.
func (c *typedCutter) appendFlat(dst, data []byte, size int) (_ []byte, used, records int) {
	for len(dst) < size {
		pair := data[used:]
		keyLen := typedbytes.FlatLen(pair)
		end := keyLen + typedbytes.FlatLen(pair[keyLen:])
		if end == keyLen || end > c.limit {
			break
		}
		dst, used, records = record.AppendPair(dst, pair[:keyLen], pair[keyLen:end]), used+end, records+1
	}
	return dst, used, records
}

func (c *typedCutter) cut(data []byte, _ int64, last bool) (int, bool, error) {
	for {
		size, whole, err := c.scanner.Scan(data[c.keyLen:])
		switch end := c.keyLen + size; {
		case err != nil && c.keyLen == 0:
			return 0, false, inKey(err)
		case err != nil:
			return 0, false, inValue(err)
		case end > c.limit:
			return 0, false, errTooLong
		case !whole && last && len(data) > 0:
			return 0, false, errors.New("the input ends inside a pair")
		case !whole:
			return 0, false, nil
		case c.keyLen > 0:
			c.key, c.value, c.keyLen = data[:c.keyLen], data[c.keyLen:end], 0
			return end, true, nil
		}
		c.keyLen = size
	}
}

// lineCutter finds lines by all of Hadoop's rules.
type lineCutter struct {
	spec     Spec
	limit    int
	end      []byte
	scanned  int  // no line end starts in so many bytes
	skipping bool // inside a line that is too long to keep
	line     []byte
	offset   int64
}

func newLineCutter(spec Spec, limit int) *lineCutter {
	spec.CR = spec.CR && spec.Delimiter == ""
	return &lineCutter{spec: spec, limit: limit, end: []byte(spec.LineEnd())}
}

func (c *lineCutter) cut(data []byte, offset int64, last bool) (int, bool, error) {
	length, used := c.findEnd(data, last)
	tooLong := c.spec.SkipLonger > 0 && (c.skipping || max(length, used) >= c.spec.SkipLonger)
	switch {
	case tooLong:
		c.scanned, c.skipping = 0, used == 0
		return max(length, used), false, nil
	case length > c.limit:
		return 0, false, errTooLong
	case used == 0:
		c.scanned = length
		return 0, false, nil
	}
	c.line, c.offset, c.scanned = data[:length], offset, 0
	// Other forms lose the mark before they get here; offsets must count it.
	if offset == 0 && (c.spec.Name == Offsets || c.spec.Name == JSONL) {
		if c.line = bytes.TrimPrefix(c.line, []byte(record.MarkUTF8)); len(c.line) == 0 && used == length {
			return used, false, nil
		}
	}
	return used, true, nil
}

// findEnd measures the first line without and with its end. If that has not
// arrived, used is 0, and length is how many bytes surely belong to the line.
func (c *lineCutter) findEnd(data []byte, last bool) (length, used int) {
	var i int
	if c.spec.CR {
		i = indexCROrLF(data[c.scanned:])
	} else {
		i = bytes.Index(data[c.scanned:], c.end)
	}
	length = c.scanned + i
	switch {
	case i < 0 && last:
		return len(data), len(data)
	case i < 0:
		return max(0, len(data)-len(c.end)+1), 0
	case !c.spec.CR || data[length] == '\n':
		return length, length + len(c.end)
	case length+1 == len(data) && !last:
		return length, 0
	case length+1 < len(data) && data[length+1] == '\n':
		return length, length + 2
	}
	return length, length + 1
}

// indexCROrLF looks in growing steps, lest a file with only one of the two be
// searched to its end for the other at every line.
func indexCROrLF(data []byte) int {
	for start, step := 0, 256; start < len(data); start, step = start+step, 2*step {
		part := data[start:min(start+step, len(data))]
		lf := bytes.IndexByte(part, '\n')
		if lf >= 0 {
			part = part[:lf]
		}
		if cr := bytes.IndexByte(part, '\r'); cr >= 0 {
			return start + cr
		} else if lf >= 0 {
			return start + lf
		}
	}
	return -1
}

func (c *lineCutter) appendRecord(dst []byte) []byte {
	switch {
	case c.spec.Name == Offsets:
		var key [8]byte
		binary.BigEndian.PutUint64(key[:], uint64(c.offset))
		return record.AppendPair(dst, key[:], c.line)
	case c.spec.Delimiter != "":
		return record.AppendPair(dst, c.line, nil)
	}
	return append(append(dst, c.line...), c.end...)
}

// jsonCutter finds the pairs on lines of JSON, and passes over blank lines.
type jsonCutter struct {
	foundPair
	lines   *lineCutter
	decoder jsonl.Decoder
}

func (c *jsonCutter) cut(data []byte, offset int64, last bool) (used int, isRecord bool, err error) {
	if used, isRecord, err = c.lines.cut(data, offset, last); !isRecord || jsonl.IsBlank(c.lines.line) {
		return used, false, err
	}
	if c.key, c.value, err = c.decoder.Decode(c.lines.line); errors.Is(err, jsonl.ErrTooLong) {
		err = errTooLong
	}
	return used, true, err
}

// spanCutter finds the bytes from one mark through the next other one.
type spanCutter struct {
	foundPair
	begin, end []byte
	limit      int
	scanned    int // 0 between records; no end mark starts in so many bytes
}

func (c *spanCutter) cut(data []byte, _ int64, last bool) (int, bool, error) {
	if c.scanned == 0 {
		if i := bytes.Index(data, c.begin); i < 0 {
			return max(0, len(data)-len(c.begin)+1), false, nil
		} else if i > 0 {
			return i, false, nil
		}
		c.scanned = len(c.begin)
	}
	i := bytes.Index(data[c.scanned:], c.end)
	size := len(data)
	if i >= 0 {
		size = c.scanned + i + len(c.end)
	}
	switch {
	case size > c.limit:
		return 0, false, errTooLong
	case i >= 0:
		c.key, c.scanned = data[:size], 0
		return size, true, nil
	case last:
		return 0, false, fmt.Errorf("the input ends before the %q of this record", c.end)
	}
	c.scanned = max(c.scanned, len(data)-len(c.end)+1)
	return 0, false, nil
}
