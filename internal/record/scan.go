package record

import (
	"bytes"
	"encoding/binary"
	"math/bits"
)

const lowBits, highBits = 0x0101010101010101, 0x8080808080808080

// Split fills records with the first records of a block's data, framing included.
// It returns how many it found, and the data after them.
func (f Framing) Split(data []byte, records [][]byte) (n int, rest []byte) {
	at := 0
	if f == Pairs {
		for ; n < len(records) && at < len(data); n++ {
			end := at + 4 + int(binary.BigEndian.Uint32(data[at:at+4]))
			end += 4 + int(binary.BigEndian.Uint32(data[end:end+4]))
			records[n], at = data[at:end], end
		}
		return n, data[at:]
	}
	terminator := f.Terminator()
	for n < len(records) && at < len(data) {
		end := at + bytes.IndexByte(data[at:], terminator) + 1
		short := end-at < window/2
		records[n], at = data[at:end], end
		if n++; short {
			n, at = splitShort(data, at, terminator, records, n)
		}
	}
	return n, data[at:]
}

// window is the bytes that one bit mask covers.
const window = 64

// splitShort finds the ends of all lines in a window at once, so that no search
// waits for the one before it. It stops at a window without any.
func splitShort(data []byte, at int, terminator byte, records [][]byte, n int) (int, int) {
	pattern := lowBits * uint64(terminator)
	for base := at; base+window <= len(data); base += window {
		w := (*[window]byte)(data[base:])
		ends := matches(w[0:8], pattern) | matches(w[8:16], pattern)<<8 | matches(w[16:24], pattern)<<16 | matches(w[24:32], pattern)<<24 |
			matches(w[32:40], pattern)<<32 | matches(w[40:48], pattern)<<40 | matches(w[48:56], pattern)<<48 | matches(w[56:64], pattern)<<56
		if ends == 0 {
			break
		}
		for ; ends != 0; ends &= ends - 1 {
			if n >= len(records) {
				return n, at
			}
			end := base + bits.OnesCount64(ends^(ends-1)) // a bit scan is slow on some processors
			records[n], at = data[at:end], end
			n++
		}
	}
	return n, at
}

// matches has bit i set if byte i of word equals the bytes of pattern.
func matches(word []byte, pattern uint64) uint64 {
	x := binary.LittleEndian.Uint64(word) ^ pattern
	zeros := ^(x&^highBits + ^uint64(highBits) | x) & highBits
	return zeros * 0x0002040810204081 >> 56
}

// FieldEnd returns the place of the first separator in data, or len(data). For
// the short fields that most records have it costs half of bytes.IndexByte. It
// may read, but never uses, the bytes between data's length and its capacity.
func FieldEnd(data []byte, separator byte) int {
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
