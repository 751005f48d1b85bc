package key

import (
	"encoding/binary"
	"math/bits"
)

// extended is the magnitude of an x87 long double, which is what GNU sort -g
// compares: 64 bits of mantissa, so 19-digit numbers stay apart.
type extended struct {
	exponent uint16 // biased; 0 for zero and subnormals
	mantissa uint64
}

const (
	exponentBias = 16383
	maxExponent  = 0x7fff
	// Past this power of ten, every number is zero or infinite.
	maxDecimalExponent = 5000
)

var infinity = extended{maxExponent, 1 << 63}

// What is no number comes before minus infinity, in this order.
const (
	noNumber = iota
	positiveNaN
	negativeNaN
)

// appendFloat encodes the number that strtold would read from text, in ten bytes.
func appendFloat(dst, text []byte) []byte {
	for len(text) > 0 && (text[0] == ' ' || text[0]-'\t' < 5) {
		text = text[1:]
	}
	negative := len(text) > 0 && text[0] == '-'
	if negative || len(text) > 0 && text[0] == '+' {
		text = text[1:]
	}
	var x extended
	switch {
	case len(text) > 2 && text[0] == '0' && text[1]|0x20 == 'x':
		x = parseHex(text[2:])
	case len(text) > 0 && isDigit(text[0]), len(text) > 1 && text[0] == '.' && isDigit(text[1]):
		x = parseDecimal(text)
	case startsWith(text, "INF"):
		x = infinity
	case !startsWith(text, "NAN"):
		return appendWords(dst, 0, noNumber)
	case negative:
		return appendWords(dst, 0, negativeNaN)
	default:
		return appendWords(dst, 0, positiveNaN)
	}
	if negative && x.mantissa != 0 {
		return appendWords(dst, ^(0x8000 | x.exponent), ^x.mantissa)
	}
	return appendWords(dst, 0x8000|x.exponent, x.mantissa)
}

func appendWords(dst []byte, high uint16, low uint64) []byte {
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint16(dst, high), low)
}

// startsWith compares three letters in any case.
func startsWith(text []byte, word string) bool {
	return len(text) >= 3 && upper(text[0]) == word[0] && upper(text[1]) == word[1] && upper(text[2]) == word[2]
}

// parseExponent reads MARK[+-]DIGITS, or gives 0 if text does not start so.
func parseExponent(text []byte, mark byte) int {
	if len(text) < 2 || text[0]|0x20 != mark {
		return 0
	}
	at, sign, exponent := 1, 1, 0
	switch text[1] {
	case '-':
		at, sign = 2, -1
	case '+':
		at = 2
	}
	for ; at < len(text) && isDigit(text[at]); at++ {
		exponent = min(exponent*10+int(text[at]-'0'), 1<<40)
	}
	return sign * exponent
}

func parseHex(text []byte) extended {
	var x uint128
	exponent, at, point, inexact := 0, 0, false, false
	for ; at < len(text); at++ {
		digit := text[at] - '0'
		if text[at] == '.' && !point {
			point = true
			continue
		} else if letter := text[at] | 0x20 - 'a'; letter < 6 {
			digit = letter + 10
		} else if digit > 9 {
			break
		}
		if x.high>>60 == 0 {
			x = uint128{x.high<<4 | x.low>>60, x.low<<4 | uint64(digit)}
		} else {
			exponent, inexact = exponent+4, inexact || digit != 0
		}
		if point {
			exponent -= 4
		}
	}
	if x == (uint128{}) {
		return extended{}
	}
	x, shift := x.normalize()
	return round(x, exponent+parseExponent(text[at:], 'p')-shift, inexact)
}

// parseDecimal multiplies the first 38 digits by a power of ten in 128 bits,
// which settles the rounding of all but numbers next to a halfway point.
func parseDecimal(text []byte) extended {
	var x uint128
	exponent, at, point := 0, 0, false
	for ; at < len(text); at++ {
		digit := uint64(text[at] - '0')
		switch {
		case text[at] == '.' && !point:
			point = true
			continue
		case digit > 9:
			return scaleDecimal(x, exponent, text[:at], parseExponent(text[at:], 'e'))
		case x.high == 0 && x.low < 1<<60:
			x.low = x.low*10 + digit
		case x.high < 1<<60:
			high, low := bits.Mul64(x.low, 10)
			low, carry := bits.Add64(low, digit, 0)
			x = uint128{x.high*10 + high + carry, low}
		default:
			exponent++
		}
		if point {
			exponent--
		}
	}
	return scaleDecimal(x, exponent, text, 0)
}

// round gives the long double nearest to x·2^exponent, ties to even. x has its
// top bit set, and inexact says that bits were lost below it.
func round(x uint128, exponent int, inexact bool) extended {
	biased := exponent + 127 + exponentBias
	if biased < -64 {
		return extended{}
	}
	for ; biased < 1; biased++ {
		inexact = inexact || x.low&1 != 0
		x = uint128{x.high >> 1, x.high<<63 | x.low>>1}
	}
	const half = 1 << 63
	if x.low > half || x.low == half && (inexact || x.high&1 != 0) {
		if x.high++; x.high == 0 {
			x.high, biased = half, biased+1
		}
	}
	switch {
	case biased >= maxExponent:
		return infinity
	case x.high < half:
		biased = 0
	}
	return extended{uint16(biased), x.high}
}
