package key

import (
	"encoding/binary"
	"math/bits"
	"strings"
)

const (
	shortDigits = 18 // an integer of up to so many digits fits in 63 bits
	longTag     = 9  // follows the tags 0 to 8, which count a short integer's bytes
	zeroTag     = 0x80
)

// appendDecimal encodes the number -DIGITS.DIGITS that text starts with, any part
// of which may be absent, and returns its length in text. Zero is zeroTag alone.
func appendDecimal(dst, text []byte) (encoded []byte, length int) {
	first := 0
	if len(text) > 0 && text[0] == '-' {
		first = 1
	}
	digits, value, length := scanInteger(text, first)
	var fraction []byte
	if length < len(text) && text[length] == '.' {
		end := skipDigits(text, length+1)
		fraction, length = text[length+1:end], end
		for len(fraction) > 0 && fraction[len(fraction)-1] == '0' {
			fraction = fraction[:len(fraction)-1]
		}
	}

	start := len(dst)
	dst = appendInteger(dst, zeroTag, digits, value, len(fraction) > 0)
	// Two digits to a byte, whose low bit says that more follow.
	for ; len(fraction) > 2; fraction = fraction[2:] {
		dst = append(dst, (fraction[0]-'0')*20+(fraction[1]-'0')*2+1)
	}
	if len(fraction) == 2 {
		dst = append(dst, (fraction[0]-'0')*20+(fraction[1]-'0')*2)
	} else if len(fraction) == 1 {
		dst = append(dst, (fraction[0]-'0')*20)
	}
	if first == 1 && dst[start] != zeroTag {
		Invert(dst[start:])
	}
	return dst, length
}

// scanInteger reads the digits at text[at:] and drops leading zeros. The value
// is good for up to shortDigits of them.
func scanInteger(text []byte, at int) (digits []byte, value uint64, end int) {
	for at < len(text) && text[at] == '0' {
		at++
	}
	for end = at; end < len(text) && isDigit(text[end]); end++ {
		value = value*10 + uint64(text[end]-'0')
	}
	return text[at:end], value, end
}

// appendInteger encodes what scanInteger read, after a byte from base to
// base+longTag. With more set, it comes after the same integer without.
func appendInteger(dst []byte, base byte, digits []byte, value uint64, more bool) []byte {
	var flag uint64
	if more {
		flag = 1
	}
	if len(digits) > shortDigits {
		dst = binary.BigEndian.AppendUint32(append(dst, base+longTag), uint32(len(digits)))
		return append(append(dst, digits...), byte(flag))
	}
	value = value<<1 | flag
	size := (bits.Len64(value) + 7) / 8
	dst = binary.BigEndian.AppendUint64(append(dst, base+byte(size)), value<<((64-8*size)&63))
	return dst[:len(dst)-8+size]
}

// appendSize encodes for -h: by sign and unit, then by number.
func appendSize(dst, text []byte, fold bool) []byte {
	start := len(dst)
	dst, length := appendDecimal(append(dst, zeroTag), text)
	if length == len(text) || dst[start+1] == zeroTag {
		return dst
	}
	unit := text[length]
	if fold || unit == 'k' {
		unit = upper(unit)
	}
	if power := byte(strings.IndexByte("KMGTPEZY", unit) + 1); text[0] == '-' {
		dst[start] -= power
	} else {
		dst[start] += power
	}
	return dst
}
