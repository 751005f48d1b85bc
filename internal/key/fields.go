package key

import (
	"bytes"
	"encoding/binary"
	"math/bits"
)

// Every byte of a word set to 0x01, and to 0x80.
const (
	lowBits  = 0x0101010101010101
	highBits = 0x8080808080808080
)

// below sets the high bit of the first byte of word that is less than limit, and
// of no earlier byte.
func below(word uint64, limit byte) uint64 {
	return (word - lowBits*uint64(limit)) &^ word & highBits
}

// isBlank counts a newline, which only a NUL-ended line or a pair can hold.
func isBlank(c byte) bool { return c <= ' ' && (c == ' ' || c == '\t' || c == '\n') }

func isDigit(c byte) bool  { return c-'0' < 10 }
func isLetter(c byte) bool { return c|0x20-'a' < 26 }

func skipBlanks(line []byte, at int) int {
	for at < len(line) && isBlank(line[at]) {
		at++
	}
	return at
}

func skipDigits(text []byte, at int) int {
	for at < len(text) && isDigit(text[at]) {
		at++
	}
	return at
}

// find returns the bytes of one part of the key. Only under Hadoop's rules can
// a part be missing, which differs from empty.
func (l *layout) find(p *part, line []byte) (text []byte, present bool) {
	first, found := 0, true
	if p.start.field > 0 {
		first, found = l.skipFields(line, 0, p.start.field)
	}
	start := first
	if p.start.skipBlanks {
		start = skipBlanks(line, start)
	}
	if start += p.start.offset; !found || start >= len(line) {
		return nil, !l.hadoop
	}
	if p.end.field == lineEnd {
		return line[start:], true
	}

	end := first
	if p.end.field > p.start.field {
		end, _ = l.skipFields(line, first, p.end.field-p.start.field)
	} else if p.end.field < p.start.field {
		end, _ = l.skipFields(line, 0, p.end.field)
	}
	if p.end.offset == 0 {
		end = l.fieldEnd(line, end)
	} else {
		if p.end.skipBlanks {
			end = skipBlanks(line, end)
		}
		end = min(end+p.end.offset, len(line))
	}
	return line[start:max(start, end)], true
}

// skipFields returns the start of the nth field after the one at line[at], or
// the end of the line.
func (l *layout) skipFields(line []byte, at, n int) (start int, found bool) {
	for ; n > 0; n-- {
		if at = l.fieldEnd(line, at); at == len(line) {
			return at, false
		}
		at += len(l.separator)
	}
	return at, true
}

// fieldEnd returns the end of the field that starts at line[at].
func (l *layout) fieldEnd(line []byte, at int) int {
	var n int
	switch len(l.separator) {
	case 0:
		return wordEnd(line, skipBlanks(line, at))
	case 1:
		n = bytes.IndexByte(line[at:], l.separator[0])
	default:
		n = bytes.Index(line[at:], l.separator)
	}
	if n < 0 {
		return len(line)
	}
	return at + n
}

// wordEnd returns the place of the next blank, or the end of the line.
func wordEnd(line []byte, at int) int {
	for at+8 <= len(line) {
		if hits := below(binary.LittleEndian.Uint64(line[at:]), ' '+1); hits == 0 {
			at += 8
		} else if at += bits.TrailingZeros64(hits) / 8; isBlank(line[at]) {
			return at
		} else {
			at++
		}
	}
	for at < len(line) && !isBlank(line[at]) {
		at++
	}
	return at
}
