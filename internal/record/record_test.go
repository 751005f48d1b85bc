package record

import (
	"bytes"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"pipemr/internal/testkit"
)

func TestSplitFindsEveryLine(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		framing := testkit.Pick(r, Lines, NulLines)
		var want, got [][]byte
		for range r.IntN(100) {
			line := make([]byte, r.IntN(testkit.Pick(r, 3, 20, 200)))
			for i := range line { // bytes that word-wide tricks could take for the terminator
				line[i] = framing.Terminator() ^ testkit.Pick[byte](r, 1, 0x80, 0x7f, 0xff)
			}
			want = append(want, append(line, framing.Terminator()))
		}
		for data := bytes.Join(want, nil); len(data) > 0; {
			batch, n := make([][]byte, 1+r.IntN(40)), 0
			n, data = framing.Split(data, batch)
			got = append(got, batch[:n]...)
		}
		if !slices.EqualFunc(got, want, bytes.Equal) {
			t.Fatalf("got %q, want %q", got, want)
		}
	}
}

func TestReaderIgnoresHowBytesArrive(t *testing.T) {
	pairs := string(AppendPair(AppendPair(nil, []byte("k"), nil), nil, []byte("value")))
	for _, c := range []struct {
		framing          Framing
		input, want, err string
	}{
		{Lines, "a\n\nlast", "a\n\nlast\n", ""},
		{Lines, "12345678\n123456789\n", "", "in:2: record is longer than 8b"},
		{Pairs, pairs, pairs, ""},
		{Pairs, pairs[:len(pairs)-1], "", "in: byte 9, record 2: the input ends inside a pair"},
		{Pairs, pairs + "\xff\xff\xff\xff", "", "in: byte 22, record 3: negative length"},
		{Pairs, "\x7f\xff\xff\xff", "", "in: byte 0, record 1: record is longer"},
	} {
		for _, stream := range []io.Reader{strings.NewReader(c.input), iotest.OneByteReader(strings.NewReader(c.input))} {
			var got []byte
			err := Each(NewReader(stream, c.framing, Position{Name: "in", Record: 1}, 8), func(block Block) error {
				got = append(got, block.Data...)
				return nil
			})
			if c.err == "" && (err != nil || string(got) != c.want) || c.err != "" && (err == nil || !strings.HasPrefix(err.Error(), c.err)) {
				t.Errorf("%q gave %q, %v", c.input, got, err)
			}
		}
	}
}
