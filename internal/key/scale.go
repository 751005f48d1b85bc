package key

import (
	"bytes"
	"math/big"
	"math/bits"
	"sync/atomic"
)

type uint128 struct{ high, low uint64 }

// normalize shifts x, which is not 0, until its top bit is set.
func (x uint128) normalize() (shifted uint128, by int) {
	if x.high == 0 {
		by = bits.LeadingZeros64(x.low)
		return uint128{x.low << by, 0}, by + 64
	}
	by = bits.LeadingZeros64(x.high)
	return uint128{x.high<<by | x.low>>(64-by), x.low << by}, by
}

// times is the top half of the product, at most 3 too low.
func (x uint128) times(y uint128) uint128 {
	high, low := bits.Mul64(x.high, y.high)
	cross1, _ := bits.Mul64(x.high, y.low)
	cross2, _ := bits.Mul64(x.low, y.high)
	low, carry1 := bits.Add64(low, cross1, 0)
	low, carry2 := bits.Add64(low, cross2, 0)
	return uint128{high + carry1 + carry2, low}
}

// scaled is mantissa·2^exponent, with the mantissa's top bit set.
type scaled struct {
	mantissa uint128
	exponent int
	inexact  bool
}

// powersOfTen is filled as needed, so that it costs nothing at start-up.
var powersOfTen [2*maxDecimalExponent + 1]atomic.Pointer[scaled]

func powerOfTen(n int) *scaled {
	slot := &powersOfTen[n+maxDecimalExponent]
	if power := slot.Load(); power != nil {
		return power
	}
	power := scaleExactly(big.NewInt(1), n)
	slot.Store(&power)
	return &power
}

// scaleDecimal rounds the number digits·10^written, where digits may hold a point
// and x·10^exponent is its first 38 digits.
func scaleDecimal(x uint128, exponent int, digits []byte, written int) extended {
	if exponent += written; x == (uint128{}) || exponent < -maxDecimalExponent {
		return extended{}
	} else if exponent > maxDecimalExponent {
		return infinity
	}
	power := powerOfTen(exponent)
	x, shift := x.normalize()
	product, again := x.times(power.mantissa).normalize()
	exponent = power.exponent + 128 - shift - again
	// The true product is less than this much larger.
	const slack = 64
	low, carry := bits.Add64(product.low, slack, 0)
	if normal := exponent+127+exponentBias > 0; normal && (low>>63 == product.low>>63 && low != 1<<63+slack || carry == 1) {
		return round(product, exponent, true)
	}
	return roundExactly(digits, written)
}

func roundExactly(digits []byte, exponent int) extended {
	// No halfway point between two long doubles has this many digits.
	const enough = 12000
	whole, fraction, _ := bytes.Cut(digits, []byte("."))
	exponent -= len(fraction)
	all := bytes.TrimLeft(append(bytes.Clone(whole), fraction...), "0")
	if len(all) > enough {
		if len(bytes.TrimLeft(all[enough:], "0")) > 0 {
			all[enough-1] |= 1
		}
		exponent, all = exponent+len(all)-enough, all[:enough]
	}
	n, _ := new(big.Int).SetString(string(all), 10)
	x := scaleExactly(n, exponent)
	return round(x.mantissa, x.exponent, x.inexact)
}

// scaleExactly cuts n·10^exponent down to 128 bits.
func scaleExactly(n *big.Int, exponent int) scaled {
	power := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(max(exponent, -exponent))), nil)
	result := new(big.Float).SetPrec(128).SetMode(big.ToZero)
	if x, y := new(big.Float).SetInt(n), new(big.Float).SetInt(power); exponent < 0 {
		result.Quo(x, y)
	} else {
		result.Mul(x, y)
	}
	inexact, exponent := result.Acc() != big.Exact, result.MantExp(nil)-128
	mantissa, _ := result.SetMantExp(result, -exponent).Int(nil)
	low := new(big.Int).And(mantissa, new(big.Int).SetUint64(1<<64-1)).Uint64()
	return scaled{uint128{mantissa.Rsh(mantissa, 64).Uint64(), low}, exponent, inexact}
}
