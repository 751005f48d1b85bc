package aggregate

import (
	"bytes"
	"cmp"
	"errors"
	"math/big"
	"math/bits"
	"slices"
	"strconv"
)

// decimal is an exact number of any size: the sum of a part that is fast and,
// once that has overflowed, a part that is not. It remembers how many digits
// followed the point, so 1.50 + 1.50 is 3.00.
type decimal struct {
	fixed
	large *large
}

// fixed is a 128-bit two's complement integer, below 2^126, times 10^-scale.
type fixed struct {
	low   uint64
	high  int64
	scale int
}

// large is units times 10^-scale. It is never changed, so decimals may share one.
type large struct {
	units big.Int
	scale int
}

const (
	fixedBits   = 126
	fixedDigits = 37
	wordDigits  = 18
	// maxExponent keeps a few bytes such as 1e999999999 from becoming a gigabyte.
	maxExponent = 9999
)

var (
	errNoNumber = errors.New("is not a number")
	errExponent = errors.New("has an exponent beyond ±9999")
)

// parse reads [+-]DIGITS[.DIGITS][e[+-]DIGITS], with any blanks around it.
func (d *decimal) parse(text []byte) error {
	text = bytes.TrimSpace(text)
	negative := len(text) > 0 && text[0] == '-'
	if negative || len(text) > 0 && text[0] == '+' {
		text = text[1:]
	}
	var x fixed
	end, point := 0, -1
	for ; end < len(text); end++ {
		if digit := text[end] - '0'; digit <= 9 {
			carry, low := bits.Mul64(x.low, 10)
			low, more := bits.Add64(low, uint64(digit), 0)
			x.low, x.high = low, x.high*10+int64(carry+more)
		} else if text[end] == '.' && point < 0 {
			point = end
		} else {
			break
		}
	}
	digits := end
	if point >= 0 {
		digits, x.scale = end-1, end-point-1
	}
	if digits == 0 {
		return errNoNumber
	}
	if end < len(text) {
		exponent, err := strconv.Atoi(string(text[end+1:]))
		if text[end]|0x20 != 'e' || errors.Is(err, strconv.ErrSyntax) {
			return errNoNumber
		} else if exponent > maxExponent || exponent < -maxExponent {
			return errExponent
		}
		x.scale -= exponent
	}

	if scale := x.scale; digits > fixedDigits || scale < 0 && !x.rescale(0) {
		n := &large{scale: scale}
		n.units.SetString(string(bytes.Replace(text[:end], []byte("."), nil, 1)), 10)
		if negative {
			n.units.Neg(&n.units)
		}
		*d = decimal{large: n.plus(nil)}
		return nil
	}
	if negative {
		x.negate()
	}
	*d = decimal{fixed: x}
	return nil
}

func (x *fixed) negate() {
	low, borrow := bits.Sub64(0, x.low, 0)
	x.low, x.high = low, -x.high-int64(borrow)
}

// fits reports whether x is sure to stay in range if it grows by so many bits.
func (x *fixed) fits(growth int) bool {
	return bits.Len64(uint64(x.high^x.high>>63))+growth <= fixedBits-64
}

// rescale raises the scale and keeps the value. If it fails, x is still valid.
func (x *fixed) rescale(scale int) bool {
	for ; x.scale < scale; x.scale++ {
		if x.low == 0 && x.high == 0 {
			x.scale = scale
			break
		} else if !x.fits(4) {
			return false
		}
		carry, low := bits.Mul64(x.low, 10)
		x.low, x.high = low, x.high*10+int64(carry)
	}
	return true
}

func (x *fixed) align(y *fixed) bool {
	return x.scale == y.scale || x.rescale(y.scale) && y.rescale(x.scale)
}

func (x fixed) enlarge() *large {
	n := &large{scale: x.scale}
	n.units.Add(n.units.Lsh(big.NewInt(x.high), 64), new(big.Int).SetUint64(x.low))
	return n
}

// plus returns x + y, with a scale of at least 0. A nil y is 0.
func (x *large) plus(y *large) *large {
	if y == nil {
		y = new(large)
	}
	sum := &large{scale: max(x.scale, y.scale)}
	sum.units.Add(x.unitsAt(sum.scale), y.unitsAt(sum.scale))
	return sum
}

func (x *large) unitsAt(scale int) *big.Int {
	if scale == x.scale || x.units.Sign() == 0 {
		return &x.units
	}
	power := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(scale-x.scale)), nil)
	return power.Mul(power, &x.units)
}

// isWord reports whether d.low and the scale are all of d.
func (d *decimal) isWord() bool { return d.large == nil && d.high == int64(d.low)>>63 }

// size is the memory that d holds outside itself.
func (d *decimal) size() int {
	if d.large == nil {
		return 0
	}
	return 64 + d.large.units.BitLen()/8
}

// add adds y to d. It may change the scale of y.
func (d *decimal) add(y *decimal) {
	if y.large != nil {
		d.large = y.large.plus(d.large)
	}
	if !d.align(&y.fixed) || !d.fits(1) || !y.fits(1) {
		d.large, d.fixed = d.enlarge().plus(d.large), y.fixed
		return
	}
	low, carry := bits.Add64(d.low, y.low, 0)
	d.low, d.high = low, d.high+y.high+int64(carry)
}

// compare orders by value, and equal values by the scale times tieBreak.
func (d *decimal) compare(y *decimal, tieBreak int) int {
	if a, b := d.fixed, y.fixed; d.large == nil && y.large == nil && a.align(&b) {
		return cmp.Or(cmp.Compare(a.high, b.high), cmp.Compare(a.low, b.low), tieBreak*(d.scale-y.scale))
	}
	a, b := d.enlarge().plus(d.large), y.enlarge().plus(y.large)
	scale := max(a.scale, b.scale)
	return cmp.Or(a.unitsAt(scale).Cmp(b.unitsAt(scale)), tieBreak*(a.scale-b.scale))
}

// appendUnits writes d's sign and digits without a point, and returns its scale.
func (d *decimal) appendUnits(dst []byte) ([]byte, int) {
	if d.isWord() {
		return strconv.AppendInt(dst, int64(d.low), 10), d.scale
	}
	n := d.enlarge().plus(d.large)
	return n.units.Append(dst, 10), n.scale
}

// append writes d without an exponent.
func (d *decimal) append(dst []byte) []byte {
	start := len(dst)
	dst, scale := d.appendUnits(dst)
	if dst[start] == '-' {
		start++
	}
	return placePoint(dst, start, scale)
}

// placePoint puts a point before the last scale of the digits in dst[start:].
func placePoint(dst []byte, start, scale int) []byte {
	if scale == 0 {
		return dst
	}
	if missing := scale + 1 - (len(dst) - start); missing > 0 {
		dst = append(dst, make([]byte, missing)...)
		copy(dst[start+missing:], dst[start:])
		for i := range missing {
			dst[start+i] = '0'
		}
	}
	return slices.Insert(dst, len(dst)-scale, '.')
}

// meanDigits is how many significant digits a mean has at least.
const meanDigits = 15

// appendMean writes d/count, rounded half away from zero, without zeros at the
// end of the fraction. It has enough digits to tell any two sums apart.
func (d *decimal) appendMean(dst []byte, count uint64) []byte {
	start := len(dst)
	dst, scale := d.appendUnits(dst)
	if dst[start] == '-' {
		start++
	}
	// Long division in place. The leading zero takes a carry out of the rounding.
	dst = slices.Insert(dst, start, '0')
	remainder, significant, weight := uint64(0), 0, uint64(1)
	for at := start; at < len(dst) || remainder != 0 && (significant < meanDigits || weight < count); at++ {
		if at == len(dst) {
			dst, scale, weight = append(dst, '0'), scale+1, min(weight*10, count)
		}
		remainder = remainder*10 + uint64(dst[at]-'0')
		dst[at], remainder = '0'+byte(remainder/count), remainder%count
		if significant > 0 || dst[at] != '0' {
			significant++
		}
	}
	if at := len(dst) - 1; 2*remainder >= count {
		for ; dst[at] == '9'; at-- {
			dst[at] = '0'
		}
		dst[at]++
	}

	dst = append(dst[:start], bytes.TrimLeft(dst[start:], "0")...)
	if len(dst) == start {
		return append(dst, '0')
	}
	for ; scale > 0 && dst[len(dst)-1] == '0'; scale-- {
		dst = dst[:len(dst)-1]
	}
	return placePoint(dst, start, scale)
}
