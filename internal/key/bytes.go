package key

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"slices"
)

// In an encoded string, 0 is the end, and the bytes 0 and 1 are written 1 1 and 1 2.
const (
	endByte    = 0
	escapeByte = 1
)

// AppendBytes appends b in a form that keeps byte order and is the prefix of no other.
func AppendBytes(dst, b []byte) []byte {
	if len(b) <= short && cap(b) >= short && cap(dst)-len(dst) >= short && copyShort(dst, b) >= len(b) {
		return append(dst[:len(dst)+len(b)], endByte)
	}
	if len(b) >= 32 && bytes.IndexByte(b, endByte) < 0 && bytes.IndexByte(b, escapeByte) < 0 {
		return append(append(dst, b...), endByte)
	}
	return appendString(dst, b, false)
}

// short is the size up to which a string is copied whole, whatever its length.
const short = 16

// copyShort copies the first short bytes of b's array past the end of dst, and
// returns how many of them come before any endByte or escapeByte.
func copyShort(dst, b []byte) int {
	words := (*[short]byte)(b[:short])
	*(*[short]byte)(dst[len(dst) : len(dst)+short]) = *words
	low := bits.TrailingZeros64(below(binary.LittleEndian.Uint64(words[:8]), escapeByte+1)) / 8
	high := bits.TrailingZeros64(below(binary.LittleEndian.Uint64(words[8:]), escapeByte+1)) / 8
	return low + high&-(low/8)
}

// AppendReversed is AppendBytes for the opposite order.
func AppendReversed(dst, b []byte) []byte {
	start := len(dst)
	dst = AppendBytes(dst, b)
	Invert(dst[start:])
	return dst
}

// appendString is AppendBytes, in upper case if fold is set.
func appendString(dst, b []byte, fold bool) []byte {
	// Whole words are copied, reading past the end of b where its array allows.
	dst = slices.Grow(dst, len(b)+8)
	for len(b) > 0 && cap(b) >= 8 {
		n := min(len(b), 8)
		word := binary.LittleEndian.Uint64(b[:8])
		if below(word, escapeByte+1)<<(64-8*uint(n)) != 0 {
			break
		}
		if fold {
			word = upperWord(word)
		}
		binary.LittleEndian.PutUint64(dst[len(dst):len(dst)+8], word)
		dst, b = dst[:len(dst)+n], b[n:]
	}
	for _, c := range b {
		if c <= escapeByte {
			dst, c = append(dst, escapeByte), c+1
		} else if fold {
			c = upper(c)
		}
		dst = append(dst, c)
	}
	return append(dst, endByte)
}

func upper(c byte) byte {
	if c-'a' < 26 {
		return c - 0x20
	}
	return c
}

// upperWord is upper for eight bytes at once.
func upperWord(word uint64) uint64 {
	ascii := word &^ highBits
	fromA, pastZ := ascii+lowBits*(0x80-'a'), ascii+lowBits*(0x7f-'z')
	return word ^ (fromA&^pastZ&^word&highBits)>>2
}

// CutBytes undoes AppendBytes on the start of encoded, and appends the result to dst.
func CutBytes(dst, encoded []byte) (_, rest []byte) {
	if cap(encoded) >= short && cap(dst)-len(dst) >= short {
		if n := copyShort(dst, encoded); n < short && encoded[n] == endByte {
			return dst[:len(dst)+n], encoded[n+1:]
		}
	}
	end := bytes.IndexByte(encoded, endByte)
	b, rest := encoded[:end], encoded[end+1:]
	for {
		next := bytes.IndexByte(b, escapeByte)
		if next < 0 {
			return append(dst, b...), rest
		}
		for dst, b = append(dst, b[:next]...), b[next:]; len(b) > 1 && b[0] == escapeByte; b = b[2:] {
			dst = append(dst, b[1]-1)
		}
	}
}

// Invert reverses the order of an encoded key, in place.
func Invert(encoded []byte) {
	for ; len(encoded) >= 8; encoded = encoded[8:] {
		binary.LittleEndian.PutUint64(encoded, ^binary.LittleEndian.Uint64(encoded))
	}
	for i := range encoded {
		encoded[i] = ^encoded[i]
	}
}
