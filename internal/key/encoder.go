package key

import "strings"

// Encoder turns the key of a line into comparable bytes. It is safe for concurrent use.
type Encoder struct{ layout }

// NewEncoder checks the options. It returns nil if they name no key beyond the
// whole line in byte order, reversed or not. Otherwise -r is in the encoded
// keys, and the caller applies it only to its tie-break.
func NewEncoder(o Options, defaults Defaults) (*Encoder, error) {
	l, err := newLayout(o, defaults)
	if err != nil || len(l.parts) == 0 {
		return nil, err
	}
	return &Encoder{l}, nil
}

// Append appends the encoded key of line, which is given without its terminator.
// It may read, but never depends on, up to 7 bytes of line's spare capacity,
// and may overwrite as many of dst's.
func (e *Encoder) Append(dst, line []byte) []byte {
	for i := range e.parts {
		p := &e.parts[i]
		start := len(dst)
		text, present := e.find(p, line)
		switch {
		case !present:
			dst = append(dst, 0, 0)
		case e.hadoop && p.Numeric:
			dst, _ = appendDecimal(dst, text)
		case e.hadoop && len(text) == 0:
			dst = append(dst, 0, 1)
		default:
			dst = p.appendText(dst, text)
		}
		if p.Reverse {
			Invert(dst[start:])
		}
	}
	return dst
}

func (p *part) appendText(dst, text []byte) []byte {
	switch {
	case p.Numeric:
		dst, _ = appendDecimal(dst, text[skipBlanks(text, 0):])
		return dst
	case p.General:
		return appendFloat(dst, text)
	case p.Human:
		return appendSize(dst, text[skipBlanks(text, 0):], p.Fold)
	case p.Month:
		return append(dst, month(text[skipBlanks(text, 0):]))
	case !p.Dictionary && !p.Printable && !p.Version:
		return appendString(dst, text, p.Fold)
	case !p.Dictionary && !p.Printable && !p.Fold:
		return appendVersion(dst, text)
	case !p.Version:
		return append(p.appendKept(dst, text), endByte) // nothing that is kept needs an escape
	}
	// The kept bytes wait in dst until their encoding replaces them.
	start := len(dst)
	dst = p.appendKept(dst, text)
	kept := len(dst)
	dst = appendVersion(dst, dst[start:])
	return append(dst[:start], dst[kept:]...)
}

// appendKept applies -d, -i and -f.
func (p *part) appendKept(dst, text []byte) []byte {
	for _, c := range text {
		if p.Dictionary {
			if !isLetter(c) && !isDigit(c) && !isBlank(c) {
				continue
			}
		} else if p.Printable && (c < ' ' || c > '~') {
			continue
		}
		if p.Fold {
			c = upper(c)
		}
		dst = append(dst, c)
	}
	return dst
}

// month is 1 to 12, or 0 if text starts with no month's name.
func month(text []byte) byte {
	if len(text) < 3 || !isLetter(text[0]) || !isLetter(text[1]) || !isLetter(text[2]) {
		return 0
	}
	name := [...]byte{upper(text[0]), upper(text[1]), upper(text[2])}
	return byte((strings.Index("JAN FEB MAR APR MAY JUN JUL AUG SEP OCT NOV DEC", string(name[:])) + 4) / 4)
}
