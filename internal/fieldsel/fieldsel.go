// Package fieldsel picks fields of a line as a key and a value, as Hadoop's
// FieldSelectionMapReduce does.
package fieldsel

import (
	"bytes"
	"cmp"
	"fmt"
	"strconv"
	"strings"
)

// Spec is KEYS:VALUES, each a comma list of n and n-m, with fields counted from 0.
// Among the values, n- is all fields from n on, and goes last. Among the keys it
// counts only if nothing else is chosen. The zero Spec chooses the whole line.
type Spec struct{ key, value list }

type list struct {
	spans []span
	open  bool // the fields from rest on follow
	rest  int
}

type span struct{ first, last int }

func (l list) empty() bool { return len(l.spans) == 0 && !l.open }

// Parse reads a Spec.
func Parse(text string) (spec Spec, err error) {
	keys, values, _ := strings.Cut(text, ":")
	if spec.key, err = parseList(keys); err == nil {
		spec.value, err = parseList(values)
	}
	if err != nil {
		return Spec{}, fmt.Errorf("invalid field selection %q: write KEYS:VALUES, such as 2,1:0,3-", text)
	}
	spec.key.open = spec.key.open && len(spec.key.spans) == 0 && spec.value.empty()
	if spec.key.empty() {
		spec.key, spec.value = spec.value, list{}
	}
	return spec, nil
}

// UnmarshalText makes a Spec the value of a flag.
func (s *Spec) UnmarshalText(text []byte) (err error) {
	*s, err = Parse(string(text))
	return err
}

func parseList(text string) (l list, err error) {
	for word := range strings.SplitSeq(text, ",") {
		if word == "" {
			continue
		}
		from, to, isRange := strings.Cut(word, "-")
		if !isRange {
			to = from
		}
		first, err := strconv.ParseUint(cmp.Or(from, "0"), 10, 20)
		if err != nil {
			return l, err
		} else if to == "" {
			l.open, l.rest = true, int(first)
			continue
		}
		last, err := strconv.ParseUint(to, 10, 20)
		if err != nil {
			return l, err
		}
		l.spans = append(l.spans, span{int(first), int(last)})
	}
	return l, nil
}

// KeyOnly reports whether fields are chosen on one side only. They are then the
// key, and a reducer writes them without a separator.
func (s Spec) KeyOnly() bool { return s.value.empty() }

// Selector applies a Spec. It is not safe for concurrent use.
type Selector struct {
	spec       Spec
	sep        []byte
	fields     [][]byte
	key, value []byte
}

// NewSelector cuts lines at sep, which is literal; "" is a tab.
func NewSelector(spec Spec, sep string) *Selector {
	if spec.key.empty() {
		spec.key.open = true
	}
	return &Selector{spec: spec, sep: []byte(cmp.Or(sep, "\t"))}
}

// Select returns the chosen fields of line, joined by the separator. Empty fields
// at its end do not count, and a missing field is empty. The results are valid
// until the next call.
func (s *Selector) Select(line []byte) (key, value []byte) {
	s.fields = s.fields[:0]
	for field := range bytes.SplitSeq(line, s.sep) {
		s.fields = append(s.fields, field)
	}
	for len(s.fields) > 0 && len(s.fields[len(s.fields)-1]) == 0 {
		s.fields = s.fields[:len(s.fields)-1]
	}
	s.key, s.value = s.join(s.key[:0], s.spec.key), s.join(s.value[:0], s.spec.value)
	return s.key, s.value
}

func (s *Selector) join(dst []byte, chosen list) []byte {
	for _, span := range chosen.spans {
		for i := span.first; i <= span.last; i++ {
			if i < len(s.fields) {
				dst = append(dst, s.fields[i]...)
			}
			dst = append(dst, s.sep...)
		}
	}
	for i := chosen.rest; chosen.open && i < len(s.fields); i++ {
		dst = append(append(dst, s.fields[i]...), s.sep...)
	}
	return dst[:max(0, len(dst)-len(s.sep))]
}
