package key

import (
	"bytes"
	"strings"
	"testing"
)

func TestHadoopOrder(t *testing.T) {
	// Each list ascends; keys joined by = tie.
	for _, c := range []struct{ options, separator, keys string }{
		{"-k2,2", ".", "a=b.=c < z..x < a.b.z=c.b < a.c"},
		{"-k2,2nr", ".", "a.10 < a.9=b.09 < a.abc=a.+7=a. 8=a.-0 < a.-3e9 < a=b"},
		{"-rn", "\t", "10.50=10.5 < 4,000=4 < -1"},
		{"-n -k1,1r -k 2", ":", "b:9 < b:10 < a:1"},
		{"-k1.2,1.4", ".", "a < zb.a=ab.az < ab.c"},
		{"-k2,2 -k3n", "::", "z::a:b::2 < a::a:b::10 < a::b"},
	} {
		encoder, err := NewEncoder(Options{Fields: Fields{Hadoop: &c.options, Separator: &c.separator}}, WholeLine)
		if err != nil {
			t.Fatal(err)
		}
		var previous []byte
		for tied := range strings.SplitSeq(c.keys, " < ") {
			for i, text := range strings.Split(tied, "=") {
				encoded := encoder.Append(nil, []byte(text))
				if got, want := bytes.Compare(previous, encoded), min(i-1, 0); got != want {
					t.Errorf("%s: the key before %q compares as %d, want %d", c.options, text, got, want)
				}
				previous = encoded
			}
		}
	}
	if _, err := NewEncoder(Options{Fields: Fields{Hadoop: new("-k1,1f")}}, WholeLine); err == nil {
		t.Error("Hadoop's notation has no flag f")
	}
}

func TestHash(t *testing.T) {
	for text, want := range map[string][3]int32{
		"":                    {1, 0, 0},
		"the quick brown fox": {893510946, 1302335171, 1302335171},
		"中文":                  {16892895, -870610786, 646394},
		"\U0001F600":          {350296, -573225, 1772899},
		"\xe4\xb8x":           {771, -570869, 2031643},
		"\xd6\xd0\xce\xc4":    {-375439, -1908692544, 2017367872},
		"\xed\xa0\x80":        {8428, -18419, 0xfffd},
	} {
		for i, options := range []*string{nil, new("-k1"), new("")} {
			selector, _ := NewSelector(Options{Fields: Fields{Hadoop: options}})
			if got := selector.Hash(new([]byte), []byte(text)); got != want[i] {
				t.Errorf("hash %d of %q is %d, want %d", i, text, got, want[i])
			}
		}
	}
}

func FuzzBytes(f *testing.F) {
	f.Add([]byte("a"), []byte("a\x00"))
	f.Add([]byte("0123456789\x01"), []byte("0123456789\x00\x02"))
	f.Fuzz(func(t *testing.T, a, b []byte) {
		x, y := AppendBytes(nil, a), AppendBytes(nil, b)
		if bytes.Compare(x, y) != bytes.Compare(a, b) {
			t.Errorf("%q and %q change order", a, b)
		}
		if got, rest := CutBytes(nil, append(x, y...)); !bytes.Equal(got, a) || !bytes.Equal(rest, y) {
			t.Errorf("%q comes back as %q", a, got)
		}
	})
}
