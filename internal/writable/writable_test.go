package writable

import (
	"bytes"
	"encoding/hex"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
)

func unhex(t *testing.T, text string) []byte {
	t.Helper()
	data, err := hex.DecodeString(strings.ReplaceAll(text, " ", ""))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func TestVInt(t *testing.T) {
	for n, text := range map[int64]string{127: "7f", 128: "8f80", 256: "8e0100", 70000: "8d011170", -112: "90", -113: "8770",
		-5000000000: "83012a05f1ff", math.MinInt64: "807fffffffffffffff"} {
		want := unhex(t, text)
		if got := AppendVInt(nil, n); !bytes.Equal(got, want) {
			t.Errorf("%d is written as %x, want %x", n, got, want)
		}
		if got, size := ReadVInt(want); got != n || size != len(want) {
			t.Errorf("%x is read as %d of size %d", want, got, size)
		}
		if _, size := ReadVInt(want[:len(want)-1]); size != 0 {
			t.Errorf("%x is read without its last byte", want)
		}
	}
}

func TestHash(t *testing.T) {
	for _, c := range []struct {
		kind    Kind
		payload string
		want    int32
	}{
		{Bytes, "", 1}, {Bytes, "\x80", -97}, {Text, "hello world", 1923188771}, {Text, "the quick brown fox", 893510946},
		{Typed, "\x04\x00\x00\x00\x00\x00\x00\x00\x01", 1163603236}, {Long, "\x00\x00\x00\x01\x00\x00\x00\x07", 7},
		{Byte, "\xfb", -5}, {Bool, "\x00", 1}, {VInt, "\x8f\x80", 128},
	} {
		if got := c.kind.Hash([]byte(c.payload)); got != c.want {
			t.Errorf("%v %q: hash %d, want %d", c.kind, c.payload, got, c.want)
		}
	}
}

func TestHashBytesMatchesThePlainLoop(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for range 2000 {
		start := rng.Int32()
		data, want := make([]byte, rng.IntN(50)), start
		for i := range data {
			data[i] = []byte{0, 0x7f, 0x80, 0xff, byte(rng.Int())}[rng.IntN(5)]
			want = 31*want + int32(int8(data[i]))
		}
		if got := HashBytes(start, data); got != want {
			t.Fatalf("%x: hash %d, want %d", data, got, want)
		}
	}
}

func TestOrder(t *testing.T) {
	for kind, ascending := range map[Kind]string{
		Byte: "-128 -1 0 127", Int: "-2147483648 -1 0 9 10", VLong: "-5000000000 -113 -1 127 128", Bool: "false true",
		Double: "-Infinity -2.0 -0.0 0.0 4.9E-324 1.0 Infinity NaN", Float: "-1.5 -0.0 0.0 1.4E-45 NaN",
	} {
		var last []byte
		for text := range strings.FieldsSeq(ascending) {
			payload, err := ValueCast(Text, kind)(nil, []byte(text))
			if err != nil {
				t.Fatal(err)
			}
			if got := kind.AppendText(nil, payload); string(got) != text {
				t.Errorf("%v %s is rendered as %s", kind, text, got)
			}
			order := kind.AppendOrder(nil, payload)
			if bytes.Compare(last, order) >= 0 {
				t.Errorf("%v %s does not follow the value before it", kind, text)
			}
			last = order
		}
	}
}

func TestJavaDoubles(t *testing.T) {
	for x, want := range map[float64]string{100: "100.0", 0.001: "0.001", 9e-4: "9.0E-4", 9999999: "9999999.0", 1e7: "1.0E7",
		1e100: "1.0E100", 2e23: "2.0E23", -9.765625e-4: "-9.765625E-4", math.MaxFloat64: "1.7976931348623157E308"} {
		if got := AppendDouble(nil, x); string(got) != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestRenderedItems(t *testing.T) {
	for item, want := range map[string]string{
		"00 00000002 00ab":                          "00ab",
		"07 00000002 ff41":                          "\xffA",
		"09 0101 08 00000000 0202 ff":               "[1, [], true]",
		"0a 00000003 0102 0101 01ff 0102 0102 0103": "{-1=2, 2=3}",
		// Mixed keys and containers stay as stored.
		"0a 00000002 0102 0101 0200 0102":     "{2=1, false=2}",
		"0a 00000002 090102ff 0101 09ff 0102": "{[2]=1, []=2}",
		// In UTF-16, U+1F600 comes before U+FF5E.
		"0a 00000002 07 00000003 efbd9e 0101 07 00000004 f09f9880 0102": "{\U0001F600=2, \uff5e=1}",
	} {
		if got := Typed.AppendText(nil, unhex(t, item)); string(got) != want {
			t.Errorf("%s: got %q, want %q", item, got, want)
		}
	}
}

func TestValueCastRefusesLoss(t *testing.T) {
	for text, to := range map[string]Kind{"128": Byte, "2147483648": VInt, "1.5": Long, "16777217": Float, "1e999": Double, "yes": Bool, "x": Null} {
		if got, err := ValueCast(Text, to)(nil, []byte(text)); err == nil {
			t.Errorf("%q became the %v %x", text, to, got)
		}
	}
}
