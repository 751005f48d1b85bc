package aggregate

import (
	"fmt"
	"math/big"
	"math/rand/v2"
	"strings"
	"testing"
)

func randomNumber(r *rand.Rand) string {
	digits := func() string {
		text := make([]byte, []int{0, 1, 2, 17, 19, 36, 38, 60}[r.IntN(1+r.IntN(8))])
		for i := range text {
			text[i] = "0123456789999"[r.IntN(13)]
		}
		return string(text)
	}
	return []string{"", "", "-", "+"}[r.IntN(4)] + digits() + fmt.Sprint(r.IntN(10)) +
		[]string{"", "." + digits()}[r.IntN(2)] + []string{"", "", "", fmt.Sprint("e", r.IntN(90)-45)}[r.IntN(4)]
}

func rational(t *testing.T, text string) *big.Rat {
	t.Helper()
	x, ok := new(big.Rat).SetString(text)
	if !ok {
		t.Fatalf("%q is no number", text)
	}
	return x
}

func TestArithmeticIsExact(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for range 5000 {
		var sum decimal
		var terms []string
		want := new(big.Rat)
		for range 1 + r.IntN(12) {
			text := randomNumber(r)
			var term decimal
			if err := term.parse([]byte(text)); err != nil {
				t.Fatal(text, err)
			}
			if got := sum.compare(&term, 0); got != want.Cmp(rational(t, text)) {
				t.Fatalf("the sum of %q compares with %s as %d", terms, text, got)
			}
			sum.add(&term)
			terms = append(terms, text)
			want.Add(want, rational(t, text))
		}
		if got := string(sum.append(nil)); rational(t, got).Cmp(want) != 0 {
			t.Fatalf("the sum of %q is %s", terms, got)
		}
		mean := string(sum.appendMean(nil, uint64(len(terms))))
		want.Quo(want, big.NewRat(int64(len(terms)), 1))
		_, fraction, _ := strings.Cut(mean, ".")
		miss := new(big.Rat).Sub(rational(t, mean), want)
		if mean != want.FloatString(len(fraction)) || miss.Abs(miss.Mul(miss, big.NewRat(1e14, 1))).Cmp(want.Abs(want)) > 0 {
			t.Fatalf("the mean of %q is %s", terms, mean)
		}
	}
}

func TestOnlyDecimalsAreNumbers(t *testing.T) {
	for _, text := range []string{"", " ", "-", ".", "1,000", "1 000", "1.2.3", "0x10", "1e", "e5", "1e5x", "1_0", "nan", "inf", "--1", "5%", "$5", "1e10000", "1e-99999999999999999999"} {
		if new(decimal).parse([]byte(text)) == nil {
			t.Errorf("%q passes for a number", text)
		}
	}
}
