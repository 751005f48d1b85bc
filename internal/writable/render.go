package writable

import (
	"bytes"
	"cmp"
	"encoding/hex"
	"math"
	"slices"
	"strconv"

	"pipemr/internal/typedbytes"
)

// AppendText appends the rendering that Hadoop writes to a text part file.
func (k Kind) AppendText(dst, payload []byte) []byte {
	switch k {
	case Text:
		return append(dst, payload...)
	case Bytes:
		const digits = "0123456789abcdef"
		for i, b := range payload {
			if i > 0 {
				dst = append(dst, ' ')
			}
			dst = append(dst, digits[b>>4], digits[b&15])
		}
		return dst
	case Typed:
		dst, _ = appendItem(dst, payload)
		return dst
	case Bool:
		return strconv.AppendBool(dst, payload[0] != 0)
	case Float:
		return appendJavaFloat(dst, k.Real(payload), 32)
	case Double:
		return AppendDouble(dst, k.Real(payload))
	case Null:
		return append(dst, "(null)"...)
	}
	return strconv.AppendInt(dst, k.Integer(payload), 10)
}

// AppendDouble appends x as Java prints it: 3.0, 0.001, 1.0E7, NaN, Infinity.
func AppendDouble(dst []byte, x float64) []byte { return appendJavaFloat(dst, x, 64) }

func appendJavaFloat(dst []byte, x float64, bitSize int) []byte {
	switch size := math.Abs(x); {
	case math.IsNaN(x):
		return append(dst, "NaN"...)
	case math.IsInf(x, 1):
		return append(dst, "Infinity"...)
	case math.IsInf(x, -1):
		return append(dst, "-Infinity"...)
	case x == 0 || 1e-3 <= size && size < 1e7:
		dst = strconv.AppendFloat(dst, x, 'f', -1, bitSize)
		if x == math.Trunc(x) {
			dst = append(dst, ".0"...)
		}
		return dst
	}
	var buf [32]byte
	text := strconv.AppendFloat(buf[:0], x, 'E', -1, bitSize)
	if bytes.IndexByte(text, '.') < 0 { // a single digit: Java rounds the exact value to two
		text = strconv.AppendFloat(buf[:0], x, 'E', 1, bitSize)
	}
	exponent := bytes.IndexByte(text, 'E') + 1
	if text[exponent] == '-' {
		exponent++
	}
	return append(append(dst, text[:exponent]...), bytes.TrimLeft(text[exponent:], "+0")...)
}

// appendItem renders the typed item at the start of data.
func appendItem(dst, data []byte) (text, rest []byte) {
	switch code := data[0]; code {
	case typedbytes.Map:
		return appendMap(dst, data)
	case typedbytes.Vector, typedbytes.List:
		return appendSequence(dst, data)
	default:
		payload, rest := typedbytes.CutScalar(data)
		if kind := ScalarKind(code); kind != Bytes {
			return kind.AppendText(dst, payload), rest
		}
		return hex.AppendEncode(dst, payload), rest
	}
}

func appendSequence(dst, data []byte) (text, rest []byte) {
	dst = append(dst, '[')
	rest = typedbytes.Walk(data, func(i int, member []byte) []byte {
		if i > 0 {
			dst = append(dst, ", "...)
		}
		dst, member = appendItem(dst, member)
		return member
	})
	return append(dst, ']'), rest
}

// mapEntry is a key's item, and where "key=value" lies in the rendering.
type mapEntry struct {
	key        []byte
	start, end int
}

// appendMap renders a map sorted by key, where the keys are scalars of one type,
// and else in stored order.
func appendMap(dst, data []byte) (text, rest []byte) {
	dst = append(dst, '{')
	body := len(dst)
	var entries []mapEntry
	sortable, sorted := true, true
	rest = typedbytes.Walk(data, func(i int, member []byte) (rest []byte) {
		if i%2 == 1 {
			dst, rest = appendItem(append(dst, '='), member)
			entries[i/2].end = len(dst)
			return rest
		}
		if i > 0 {
			dst = append(dst, ", "...)
			last := entries[i/2-1].key
			sortable = sortable && last[0] == member[0] && !typedbytes.IsContainer(member[0])
			sorted = sorted && sortable && compareScalars(last, member) < 0
		}
		entries = append(entries, mapEntry{key: member, start: len(dst)})
		dst, rest = appendItem(dst, member)
		return rest
	})
	if sortable && !sorted {
		slices.SortStableFunc(entries, func(a, b mapEntry) int { return compareScalars(a.key, b.key) })
		stored := len(dst)
		for i, entry := range entries {
			if last := i == len(entries)-1; last || compareScalars(entry.key, entries[i+1].key) != 0 {
				dst = append(append(dst, dst[entry.start:entry.end]...), ", "...)
			}
		}
		dst = append(dst[:body], dst[stored:len(dst)-len(", ")]...)
	}
	return append(dst, '}'), rest
}

// compareScalars orders the items at the start of a and b, which have one code, by value.
func compareScalars(a, b []byte) int {
	kind := ScalarKind(a[0])
	a, _ = typedbytes.CutScalar(a)
	b, _ = typedbytes.CutScalar(b)
	switch kind {
	case Text:
		return CompareUTF16(a, b)
	case Bytes:
		return bytes.Compare(a, b)
	}
	var bufA, bufB [8]byte
	return bytes.Compare(kind.AppendOrder(bufA[:0], a), kind.AppendOrder(bufB[:0], b))
}

// CompareUTF16 orders UTF-8 strings by UTF-16 code unit, as Java does. Strings
// that are not UTF-8 tie only if their bytes are equal.
func CompareUTF16(a, b []byte) int {
	// The orders differ only in that U+E000 to U+FFFF, whose first bytes are EE and
	// EF, follow the characters that take surrogates.
	rank := func(c byte) int {
		if c == 0xee || c == 0xef {
			return int(c) + 0x100
		}
		return int(c)
	}
	for i := range min(len(a), len(b)) {
		if a[i] != b[i] {
			return cmp.Compare(rank(a[i]), rank(b[i]))
		}
	}
	return cmp.Compare(len(a), len(b))
}
