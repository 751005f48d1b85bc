package format

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"slices"

	"pipemr/internal/record"
)

// short is the size of the fixed moves by which the loops below copy short keys and
// values. They read and write past the end of a record, and so avoid both a call
// and a branch on the length, which cost more than all else on a word count.
const short = 16

// appendFast handles the conversions that only change the framing, through which all of a job passes.
func (c *Converter) appendFast(dst []byte, block record.Block) (_ []byte, handled bool) {
	from, to := &c.from, &c.to
	switch {
	case !c.keepsBytes:
	case from.Name == Text && block.Framing == record.Lines && to.Name == RawBytes &&
		len(c.fromSep) == 1 && from.KeyFields() == 1:
		return linesToPairs(dst, block, c.fromSep[0]), true
	case !from.Name.IsLines() && to.Name == Text && c.shape.key && c.shape.value && !to.Exact && len(c.sep) == 1 && len(c.lineEnd) == 1:
		return pairsToLines(dst, block, c.sep[0], c.lineEnd[0], to.Trailing), true
	case !from.Name.IsLines() && to.Name == TypedBytes:
		return pairsToItems(dst, block.Data), true
	}
	return dst, false
}

const (
	lowBits  = 0x0101010101010101
	highBits = 0x8080808080808080
)

// firstMatch is the index of the first of 16 bytes that equals those of pattern, or 16.
func firstMatch(low, high, pattern uint64) int {
	low, high = low^pattern, high^pattern
	inLow := bits.TrailingZeros64((low-lowBits)&^low&highBits) >> 3
	inHigh := bits.TrailingZeros64((high-lowBits)&^high&highBits) >> 3
	return inLow + inHigh&-(inLow>>3)
}

func linesToPairs(dst []byte, block record.Block, sep byte) []byte {
	data, done := block.Data, len(dst)
	dst = slices.Grow(dst, len(data)+7*block.Records+4*short)
	dst = dst[:cap(dst)]
	for at := 0; at < len(data); {
		at, done = shortLinesToPairs(dst, data, at, done, uint64(sep)*lowBits)
		line := data[at:]
		line = line[:bytes.IndexByte(line, '\n')]
		key, value := line, line[:0]
		if i := bytes.IndexByte(line, sep); i >= 0 {
			key, value = line[:i], line[i+1:]
		}
		done = len(record.AppendPair(dst[:done], key, value))
		at += len(line) + 1
	}
	return dst[:done]
}

// shortLinesToPairs stops at the first long line, and always before the last line.
// It makes no calls, so that its variables stay in registers.
func shortLinesToPairs(dst, data []byte, at, done int, seps uint64) (int, int) {
	for at+3*short <= len(data) {
		in, out := (*[3 * short]byte)(data[at:at+3*short]), (*[4 * short]byte)(dst[done:done+4*short])
		low, high := binary.LittleEndian.Uint64(in[:]), binary.LittleEndian.Uint64(in[8:])
		end := firstMatch(low, high, '\n'*lowBits)
		if end >= short {
			break
		}
		keyLen := min(firstMatch(low, high, seps), end) & (short - 1)
		valueLen := max(end-keyLen-1, 0)
		binary.BigEndian.PutUint32(out[:], uint32(keyLen))
		binary.LittleEndian.PutUint64(out[4:], low)
		binary.LittleEndian.PutUint64(out[12:], high)
		binary.BigEndian.PutUint32(out[keyLen+4:keyLen+8], uint32(valueLen))
		value := [short]byte(in[keyLen+1 : keyLen+1+short])
		*(*[short]byte)(out[keyLen+8 : keyLen+8+short]) = value
		at, done = at+end+1, done+8+keyLen+valueLen
	}
	return at, done
}

func pairsToLines(dst []byte, block record.Block, sep, end byte, trailing bool) []byte {
	data, done := block.Data, len(dst)
	dst = slices.Grow(dst, len(data)+3*short)
	dst = dst[:cap(dst)]
	for at := 0; at < len(data); {
		at, done = shortPairsToLines(dst, data, at, done, sep, end, trailing)
		key, value, _ := record.CutPair(data[at:])
		done += copy(dst[done:], key)
		if trailing || len(value) > 0 {
			dst[done] = sep
			done += 1 + copy(dst[done+1:], value)
		}
		dst[done] = end
		at, done = at+8+len(key)+len(value), done+1
	}
	return dst[:done]
}

// shortPairsToLines is the counterpart of shortLinesToPairs.
func shortPairsToLines(dst, data []byte, at, done int, sep, end byte, trailing bool) (int, int) {
	for at+3*short <= len(data) {
		in, out := (*[3 * short]byte)(data[at:at+3*short]), (*[3 * short]byte)(dst[done:done+3*short])
		keyLen := int(binary.BigEndian.Uint32(in[:]))
		if uint(keyLen) > short {
			break
		}
		valueLen := int(binary.BigEndian.Uint32(in[keyLen+4 : keyLen+8]))
		if uint(valueLen) > short {
			break
		}
		key, value := [short]byte(in[4:]), [short]byte(in[keyLen+8:keyLen+8+short])
		*(*[short]byte)(out[:]) = key
		out[keyLen] = sep
		*(*[short]byte)(out[keyLen+1 : keyLen+1+short]) = value
		size := keyLen + 1 + valueLen
		if !trailing && valueLen == 0 {
			size--
		}
		out[size] = end
		at, done = at+8+keyLen+valueLen, done+size+1
	}
	return at, done
}

func pairsToItems(dst, data []byte) []byte {
	for len(data) > 0 {
		var key, value []byte
		key, value, data = record.CutPair(data)
		dst = append(append(dst, key...), value...)
	}
	return dst
}
