package key

import (
	"bytes"
	"fmt"
	"math/big"
	"math/rand/v2"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"

	"pipemr/internal/testkit"
)

var awkwardFields = strings.Split("|0|-0|00|0.0|-.0|.5|-.5|1.|1.50|1.5|01|1|-1|+1|--1|-|.|..|10|9|127|128|255|256|1,000|0.001|0.0011|"+
	"999999999999999999|1000000000000000000|9999999999999999999|9999999999999999998|-18446744073709551617|18446744073709551616.5|"+
	"1e3|1E-3|1e|1e+|2e4932|1e4932|-1e5000|1e-4950|4e-4951|1e-5000|0x10|0X.8p5|0x|0xg|0x1p-16445|0x1p-16446|0x3p-16446|0x1.ffffffffffffffffp3|"+
	"inf|-INF|infinity|in|1K|1k|2m|1M|1.K|.5G|-1K|-2M|0K|1024|1Y|1 K|jan|FEB|Mar x|dec|ja|anf|a|A|b|ab|aB|a-b|a b|_|~|a~|a0|a0~|a.b|.a|.a.b|.1|"+
	"1.9|1.10|1.09|a1.tar.gz|a01.tar|a.1b|a..b|a.~|1.0~rc1|\x01|a\x01|\x02|\x7f|\xff|\xc3\xa9| |\t|\v1|\r", "|")

func randomLine(r *rand.Rand, separators []string) []byte {
	var line []byte
	for range r.IntN(5) {
		line = append(line, testkit.Pick(r, awkwardFields...)...)
		if r.IntN(5) > 0 {
			line = append(line, testkit.Pick(r, separators...)...)
		}
	}
	return line
}

func randomFlags(r *rand.Rand, odds int) (flags string) {
	for _, letter := range orderLetters {
		if r.IntN(odds) == 0 {
			flags += string(letter)
		}
	}
	return flags
}

func randomOptions(r *rand.Rand) (o Options) {
	position := func(leastOffset int) string {
		return fmt.Sprint(1+r.IntN(3)) + testkit.Pick(r, "", "", fmt.Sprint(".", leastOffset+r.IntN(4))) + randomFlags(r, 16)
	}
	for range r.IntN(3) {
		o.Keys = append(o.Keys, position(1)+testkit.Pick(r, "", ","+position(0), ","+position(0)))
	}
	for _, flag := range o.flags() {
		*flag = r.IntN(7) == 0
	}
	o.Separator = testkit.Pick(r, nil, nil, new(","), new(" "), new("\t"), new(`\0`))
	return o
}

// sortSeesBareSuffixes tells whether sort -V treats keys that start with a dot as 9.1 does.
var sortSeesBareSuffixes = sync.OnceValue(func() bool {
	out, _ := exec.Command("sh", "-c", `printf '.0\n.a\n' | LC_ALL=C sort -V`).Output()
	return string(out) == ".a\n.0\n"
})

// compareWithSort sorts stably, so that a tie where sort sees none shows too.
func compareWithSort(t *testing.T, o Options, end string, lines [][]byte) {
	t.Helper()
	args := append(o.Args(WholeLine), "-s")
	if end == "\x00" {
		args = append(args, "-z")
	}
	if strings.Contains(strings.Join(args, ""), "V") && !sortSeesBareSuffixes() {
		lines = slices.DeleteFunc(lines, func(line []byte) bool {
			return (len(o.Keys) > 0 || o.Order != Order{Version: true} || bytes.HasPrefix(line, []byte("."))) && bytes.Contains(line, []byte("."))
		})
	}
	want := testkit.Run(t, "", string(bytes.Join(lines, []byte(end)))+end, append([]string{"env", "LC_ALL=C", "sort"}, args...)...)
	encoder, err := NewEncoder(o, WholeLine)
	if (err != nil) != (want.Status != 0) {
		t.Fatalf("%q: we say %v, sort says %q", args, err, want.Stderr)
	}
	if encoder == nil {
		return
	}
	// The byte after each key would upset one that is the prefix of another.
	encoded := make(map[string][]byte)
	for _, line := range lines {
		encoded[string(line)] = append(encoder.Append([]byte("x"), line), 0xff)
	}
	slices.SortStableFunc(lines, func(a, b []byte) int { return bytes.Compare(encoded[string(a)], encoded[string(b)]) })
	for i, line := range strings.Split(want.Stdout, end)[:len(lines)] {
		if line != string(lines[i]) {
			t.Fatalf("%q: line %d is %.200q, sort has %.200q", args, i+1, lines[i], line)
		}
	}
}

func TestOrderMatchesGNUSort(t *testing.T) {
	testkit.NeedGNUSort(t)
	for seed := range uint64(1000) {
		r := rand.New(rand.NewPCG(seed, 1))
		end, other := "\n", "\x00"
		if r.IntN(4) == 0 {
			end, other = other, end
		}
		lines := make([][]byte, 200)
		for i := range lines {
			lines[i] = randomLine(r, []string{" ", "  ", "\t", ",", ", ", other})
		}
		compareWithSort(t, randomOptions(r), end, lines)
	}
}

func TestVersionsMatchGNUSort(t *testing.T) {
	testkit.NeedGNUSort(t)
	r := rand.New(rand.NewPCG(2, 2))
	lines := make([][]byte, 20000)
	for i := range lines {
		for range r.IntN(7) {
			lines[i] = append(lines[i], testkit.Pick(r, ".", ".", "0", "1", "a", "Z", "~", "-", "1234567890123456789")...)
		}
	}
	compareWithSort(t, Options{Order: Order{Version: true}}, "\n", lines)
}

// Each value comes with its neighbours, the halfway points, and numbers just off them.
func TestFloatsRoundAsLongDoubles(t *testing.T) {
	testkit.NeedGNUSort(t)
	if testkit.Output(t, "", "18446744073709551617\n18446744073709551616\n18446744073709551615\n", "sort", "-gs") !=
		"18446744073709551615\n18446744073709551617\n18446744073709551616\n" {
		t.Skip("long double is not 80 bits here")
	}
	r := rand.New(rand.NewPCG(3, 3))
	lines := [][]byte{[]byte("nan"), []byte("x"), []byte("-inf")}
	for i := range 150 {
		mantissa := new(big.Float).SetPrec(80).SetUint64(testkit.Pick(r, r.Uint64()|1<<63, r.Uint64()|1<<63, 1<<64-1, r.Uint64N(9)))
		exponent := r.IntN(200) - 130
		if i%15 == 0 {
			exponent = testkit.Pick(r, -16445, -16445, 16320, r.IntN(30000)-15000)
		}
		for range 5 {
			x := new(big.Float).SetMantExp(mantissa, exponent)
			for _, digits := range []int{18, 20, 37, 45, 300, 12500} {
				lines = append(lines, x.Append(nil, 'e', digits))
			}
			lines = append(lines, x.Append(nil, 'p', 0), bytes.Replace(x.Append(nil, 'e', 12500), []byte("e"), []byte("1e"), 1))
			mantissa.Add(mantissa, big.NewFloat(0.25))
		}
	}
	r.Shuffle(len(lines), func(i, j int) { lines[i], lines[j] = lines[j], lines[i] })
	compareWithSort(t, Options{Order: Order{General: true}}, "\n", lines)
}

func TestBadSpecsMatchGNUSort(t *testing.T) {
	testkit.NeedGNUSort(t)
	for _, spec := range []string{"0", "1.0", "1,0", "1,1.0", "1.", ",2", "1,", "x", "1x", "1,2,3", "1n.2", "+2", "-1", "99999999999999999999", "1.99999999999999999999"} {
		compareWithSort(t, Options{Fields: Fields{Keys: []string{spec}}}, "\n", [][]byte{[]byte("b a"), []byte("a b")})
	}
}

func BenchmarkAppend(b *testing.B) {
	line := []byte("Someword 1234567 -1.2345678e-12 12.5M pipemr-1.10.3.tar.gz and the rest of the line")
	for _, spec := range []string{"1,1", "1,1f", "2,2n", "2,2nr", "3,3g", "4,4h", "5,5V"} {
		encoder, _ := NewEncoder(Options{Fields: Fields{Keys: []string{spec}}}, WholeLine)
		b.Run(spec, func(b *testing.B) {
			var dst []byte
			for b.Loop() {
				dst = encoder.Append(dst[:0], line)
			}
		})
	}
}
