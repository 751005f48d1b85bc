package record

import (
	"bytes"
	"encoding/binary"
)

// FieldEnd returns the place of the first separator in data, or len(data). For
// the short fields that most records have it costs half of bytes.IndexByte. It
// may read, but never uses, the bytes between data's length and its capacity.
func FieldEnd(data []byte, separator byte) int {
	const lowBits, highBits = 0x0101010101010101, 0x8080808080808080
	if cap(data) >= 16 {
		words, pattern := data[:16], lowBits*uint64(separator)
		a, b := binary.LittleEndian.Uint64(words)^pattern, binary.LittleEndian.Uint64(words[8:])^pattern
		hits, later, n := (a-lowBits)&^a&highBits, (b-lowBits)&^b&highBits, 0
		if hits == 0 {
			hits, n = later, 8
		}
		if hits != 0 {
			// This multiplication counts the bytes before the first hit; a bit scan is slow on some processors.
			return min(n+int((hits&-hits>>7)*0x0001020304050607>>56), len(data))
		} else if len(data) <= 16 {
			return len(data)
		}
	}
	if n := bytes.IndexByte(data, separator); n >= 0 {
		return n
	}
	return len(data)
}

// Copies counts how often the first size bytes of data follow again, back to back.
func Copies(data []byte, size int) (n int) {
	// The stride doubles while it matches, and then halves.
	for stride, growing := 1, true; stride > 0; {
		if bytes.HasPrefix(data[(n+1)*size:], data[:stride*size]) {
			if n += stride; growing {
				stride *= 2
			}
		} else {
			stride, growing = stride/2, false
		}
	}
	return n
}
