package writable

import (
	"encoding/binary"
	"math"
)

// Hash is Hadoop's hashCode of a key.
func (k Kind) Hash(payload []byte) int32 {
	switch k {
	case Text, Bytes, Typed:
		return HashBytes(1, payload)
	case Bool:
		if payload[0] == 0 {
			return 1
		}
		return 0
	case Float, Double:
		return int32(k.realBits(k.Real(payload)))
	case Null:
		return 0
	}
	return int32(k.Integer(payload))
}

// HashBytes continues the hash h = 31*h + b over b, whose bytes are signed. It may
// read, but never uses, the bytes between b's length and its capacity.
func HashBytes(h int32, b []byte) int32 {
	sum, at := uint32(h), len(b)%8
	// The odd bytes go first, as a word that starts with zeros, so no loop depends on their number.
	if cap(b) >= 8 {
		sum = sum*powers[at] + hashWord(binary.LittleEndian.Uint64(b[:8])<<(64-8*at))
	} else {
		for _, c := range b {
			sum = 31*sum + uint32(int8(c))
		}
	}
	for ; at+16 <= len(b); at += 16 {
		words := (*[16]byte)(b[at : at+16])
		sum = sum*(p8*p8%(1<<32)) + hashWord(binary.LittleEndian.Uint64(words[:8]))*p8 + hashWord(binary.LittleEndian.Uint64(words[8:]))
	}
	if at < len(b) {
		sum = sum*p8 + hashWord(binary.LittleEndian.Uint64(b[at:]))
	}
	return int32(sum)
}

var powers = [8]uint32{1, 31, p2, p2 * 31, p4, p4 * 31, p4 * p2, p4 * p2 * 31 % (1 << 32)}

// Powers of 31.
const (
	p2 = 31 * 31
	p4 = p2 * p2
	p8 = p4 * p4 % (1 << 32)
)

// hashWord is the hash of eight bytes from 0. It makes them unsigned by adding 128
// to each, and folds neighbouring lanes of the word into its upper half.
func hashWord(w uint64) uint32 {
	const halves, bias = 1 + p4<<32, 128 * (p4*p4 - 1) / 30 % (1 << 32)
	w ^= 0x8080808080808080
	w = w&0x00ff00ff00ff00ff*31 + w>>8&0x00ff00ff00ff00ff
	return uint32((w&0x0000ffff0000ffff*(p2*halves)+w>>16&0x0000ffff0000ffff*halves)>>32) - bias
}

// BytewiseOrder reports whether Hadoop orders keys of this kind by their payload's bytes.
func (k Kind) BytewiseOrder() bool { return k.IsBare() || k == Typed || k == Null }

// AppendOrder appends bytes that compare as Hadoop compares the keys: the payload
// if BytewiseOrder, else eight bytes.
func (k Kind) AppendOrder(dst, payload []byte) []byte {
	const sign = 1 << 63
	var order uint64
	switch {
	case k.BytewiseOrder():
		return append(dst, payload...)
	case k == Bool:
		order = uint64(min(payload[0], 1))
	case k.IsInteger():
		order = uint64(k.Integer(payload)) ^ sign
	default: // as Java's compare: -0.0 before 0.0, and NaN last
		if x := k.Real(payload); math.Signbit(x) && !math.IsNaN(x) {
			order = ^Double.realBits(x)
		} else {
			order = Double.realBits(x) | sign
		}
	}
	return binary.BigEndian.AppendUint64(dst, order)
}
