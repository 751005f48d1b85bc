package key

import (
	"unicode/utf16"
	"unicode/utf8"

	"pipemr/internal/record"
	"pipemr/internal/writable"
)

// Selector finds the bytes of a line's key, to group or partition by. Its
// defaults are FirstField. It is safe for concurrent use.
type Selector struct {
	encoder    Encoder
	firstField bool
	bytewise   bool
}

// NewSelector checks the options.
func NewSelector(o Options) (*Selector, error) {
	l, err := newLayout(o, FirstField)
	if err != nil {
		return nil, err
	}
	s := &Selector{encoder: Encoder{l}, bytewise: true}
	s.firstField = !l.hadoop && len(l.parts) == 1 && l.parts[0] == part{}
	for _, p := range l.parts {
		s.bytewise = s.bytewise && p.bytewise()
	}
	return s, nil
}

// Separator is what ends a field.
func (s *Selector) Separator() []byte { return s.encoder.separator }

// FirstField reports whether the key is the first field, in byte order.
func (s *Selector) FirstField() bool { return s.firstField }

// Key returns the key of line. The parts of a key that has several are joined
// by the separator, in *scratch; any other key is a piece of line.
func (s *Selector) Key(scratch *[]byte, line []byte) []byte {
	l := &s.encoder.layout
	switch len(l.parts) {
	case 0:
		return line
	case 1:
		text, _ := l.find(&l.parts[0], line)
		return text
	}
	joined := (*scratch)[:0]
	for i := range l.parts {
		text, _ := l.find(&l.parts[i], line)
		joined = append(append(joined, text...), l.separator...)
	}
	*scratch = joined
	return joined[:len(joined)-len(l.separator)]
}

// Covers reports whether a field, counted from 0, lies wholly inside the key.
func (s *Selector) Covers(field int) bool {
	for _, p := range s.encoder.parts {
		started := p.start.field < field || p.start.field == field && p.start.offset == 0
		if started && (field < p.end.field || field == p.end.field && p.end.offset == 0) {
			return true
		}
	}
	return false
}

// Hash is the hash that Hadoop partitions by: KeyFieldBasedPartitioner's under
// --hadoop-keys, else that of the key as a Text. Keys that compare equal under a
// flag such as n or f hash alike. It may use *scratch.
func (s *Selector) Hash(scratch *[]byte, line []byte) int32 {
	l := &s.encoder.layout
	switch {
	case s.firstField:
		return writable.HashBytes(1, line[:record.FieldEnd(line, l.separator[0])])
	case !l.hadoop && s.bytewise:
		return writable.HashBytes(1, s.Key(scratch, line))
	case !l.hadoop:
		*scratch = s.encoder.Append((*scratch)[:0], line)
		return writable.HashBytes(1, *scratch)
	}

	if !utf8.Valid(line) {
		*scratch = appendRepaired((*scratch)[:0], line)
		line = *scratch
	}
	if len(l.parts) == 0 {
		return hashUTF16(line)
	}
	var hash int32
	for i := range l.parts {
		text, _ := l.find(&l.parts[i], line)
		hash = writable.HashBytes(hash, text)
	}
	return hash
}

// hashUTF16 is the hash of a Java String.
func hashUTF16(text []byte) (hash int32) {
	for _, r := range string(text) {
		if r > 0xffff {
			var high rune
			high, r = utf16.EncodeRune(r)
			hash = 31*hash + high
		}
		hash = 31*hash + r
	}
	return hash
}

// appendRepaired replaces bad UTF-8 as Java does: one U+FFFD stands for all of a
// sequence that is cut short or encodes a surrogate.
func appendRepaired(dst, text []byte) []byte {
	for len(text) > 0 {
		r, size := utf8.DecodeRune(text)
		if r == utf8.RuneError && size == 1 {
			continues := func() bool { return size < len(text) && !utf8.RuneStart(text[size]) }
			for continues() && (text[0] == 0xed && size < 3 || !utf8.FullRune(text[:size+1])) {
				size++
			}
		}
		dst, text = utf8.AppendRune(dst, r), text[size:]
	}
	return dst
}

// Bytewise reports whether keys that compare equal have the same bytes.
func (s *Selector) Bytewise() bool { return s.bytewise }
