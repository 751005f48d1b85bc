package key

import (
	"errors"
	"fmt"
	"math"
	"strings"
)

// position is one end of a -k range.
type position struct {
	field      int // from 0
	offset     int // bytes into the field; at the end of a range, 0 means all of it
	skipBlanks bool
}

// lineEnd is a field number past the last of any record.
const lineEnd = math.MaxInt32

// part is one -k.
type part struct {
	start, end position
	Order
}

// layout is a checked set of options: where the parts of a key are.
type layout struct {
	parts     []part
	separator []byte // nil where blanks start a field
	hadoop    bool
}

func newLayout(o Options, defaults Defaults) (l layout, err error) {
	if l.separator, err = o.separator(defaults); err != nil {
		return l, err
	}
	if l.hadoop = o.Hadoop != nil; l.hadoop {
		if len(o.Keys) > 0 || o.Order != (Order{}) {
			return l, errors.New("--hadoop-keys goes with no other key flag but -t; put -k, -n and -r inside its value")
		}
		l.parts, err = parseHadoop(*o.Hadoop)
		return l, err
	}
	for _, spec := range o.specs(defaults) {
		p, err := parsePart(spec)
		if err != nil {
			return l, fmt.Errorf("invalid key %q: %w", spec, err)
		}
		l.parts = append(l.parts, p)
	}
	if len(l.parts) == 0 && (o.SkipBlanks || !o.bytewise()) {
		l.parts = []part{{end: position{field: lineEnd}}}
	}
	for i := range l.parts {
		p := &l.parts[i]
		if p.Order == (Order{}) {
			p.Order, p.start.skipBlanks, p.end.skipBlanks = o.Order, o.SkipBlanks, o.SkipBlanks
		}
		if err := p.check(); err != nil {
			return l, err
		}
	}
	return l, nil
}

var errFieldZero = errors.New("fields count from 1; try -k1,2")

func parsePart(spec string) (p part, err error) {
	start, end, hasEnd := strings.Cut(spec, ",")
	if p.start, err = parsePosition(start, 1, &p.Order); err != nil {
		return p, err
	}
	if p.start.offset--; p.start.offset < 0 {
		return p, errors.New("bytes count from 1; try -k1.1")
	}
	p.end.field = lineEnd
	if hasEnd {
		p.end, err = parsePosition(end, 0, &p.Order)
	}
	return p, err
}

// parsePosition reads F[.C][FLAGS] and adds the flags to order.
func parsePosition(text string, defaultOffset int, order *Order) (position, error) {
	field, text, ok := cutCount(text)
	offset := defaultOffset
	if ok && strings.HasPrefix(text, ".") {
		offset, text, ok = cutCount(text[1:])
	}
	if !ok {
		return position{}, errors.New("a number is missing; write F[.C][FLAGS][,F[.C][FLAGS]], such as -k2,2n")
	} else if field == 0 {
		return position{}, errFieldZero
	}
	for _, letter := range text {
		i := strings.IndexRune(orderLetters, letter)
		if i < 0 {
			return position{}, fmt.Errorf("%q is not one of the flags %s", letter, orderLetters)
		}
		*order.flags()[i] = true
	}
	return position{field - 1, offset, strings.Contains(text, "b")}, nil
}

// cutCount reads a count as strtoul does. One too large to matter is clamped.
func cutCount(text string) (count int, rest string, ok bool) {
	text = strings.TrimPrefix(strings.TrimLeft(text, " \t"), "+")
	rest = strings.TrimLeft(text, "0123456789")
	for _, digit := range text[:len(text)-len(rest)] {
		count = min(count*10+int(digit-'0'), lineEnd)
	}
	return count, rest, len(rest) < len(text)
}

// parseHadoop reads Hadoop's notation, which ignores words that it does not know.
func parseHadoop(options string) ([]part, error) {
	var parts []part
	var global Order
	words := strings.Fields(options)
	for i := 0; i < len(words); i++ {
		switch word := words[i]; {
		case word == "-n", word == "-r", word == "-nr", word == "-rn":
			global.Numeric = global.Numeric || strings.Contains(word, "n")
			global.Reverse = global.Reverse || strings.Contains(word, "r")
		case word == "-k" && i+1 < len(words):
			words[i+1] = word + words[i+1]
		case strings.HasPrefix(word, "-k") && word != "-k":
			p, err := parsePart(word[2:])
			if err == nil && p.Order != (Order{Numeric: p.Numeric, Reverse: p.Reverse}) {
				err = errors.New("the only flags in Hadoop's notation are n and r")
			}
			if err != nil {
				return nil, fmt.Errorf("invalid key %q: %w", word, err)
			}
			parts = append(parts, p)
		}
	}
	if len(parts) == 0 && options != "" {
		parts = []part{{end: position{field: lineEnd}}}
	}
	for i := range parts {
		if parts[i].Order == (Order{}) {
			parts[i].Order = global
		}
	}
	return parts, nil
}
