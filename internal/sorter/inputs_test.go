package sorter

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"pipemr/internal/limits"
	"pipemr/internal/record"
	"pipemr/internal/testkit"
)

func opener(r io.Reader, framing record.Framing) record.Opener {
	return func() (record.Source, io.Closer, error) {
		return readerSource(r, framing), io.NopCloser(r), nil
	}
}

func merged(t *testing.T, parts [][]pair, cfg Config) (out []byte) {
	t.Helper()
	var inputs []record.Opener
	for _, part := range parts {
		inputs = append(inputs, opener(bytes.NewReader(frame(cfg.Framing, part)), cfg.Framing))
	}
	if err := Merge(inputs, func(block record.Block) error { out = append(out, block.Data...); return nil }, cfg); err != nil {
		t.Fatal(err)
	}
	return out
}

func TestMergeDependsOnlyOnTheInputs(t *testing.T) {
	for name, shape := range shapes {
		for seed := range uint64(5) {
			r := rand.New(rand.NewPCG(seed, uint64(shape.count)))
			cfg := randomConfig(t, r, testkit.Pick(r, 700*limits.KiB, 256*limits.MiB))
			cfg.Workers = 2 + r.IntN(10) // some have more than mostBranches
			parts := make([][]pair, 2+r.IntN(20))
			for n := range shape.count {
				i := r.IntN(len(parts) - 1) // the last stays empty
				parts[i] = append(parts[i], pair{key: shape.make(r, n)})
			}
			serial := cfg
			serial.Workers = 1
			if !bytes.Equal(merged(t, parts, cfg), merged(t, parts, serial)) {
				t.Errorf("%s, seed %d, %+v: the workers change the merge of unsorted inputs", name, seed, cfg)
			}
			want := frame(cfg.Framing, model(slices.Concat(parts...), cfg))
			for i := range parts {
				parts[i] = model(parts[i], cfg)
			}
			if !bytes.Equal(merged(t, parts, cfg), want) {
				t.Errorf("%s, seed %d, %+v: wrong output", name, seed, cfg)
			}
		}
	}
}

func TestMergeEndsAtTheFirstFailure(t *testing.T) {
	var text strings.Builder
	for n := range 200_000 {
		fmt.Fprintf(&text, "%08d\n", n)
	}
	broken := errors.New("broken")
	for failing := range 5 { // the last is the output
		inputs := make([]record.Opener, 4)
		for i := range inputs {
			var r io.Reader = strings.NewReader(text.String())
			if i == failing {
				r = io.MultiReader(io.LimitReader(r, 900_000), iotest.ErrReader(broken))
			}
			inputs[i] = opener(r, record.Lines)
		}
		err := Merge(inputs, func(record.Block) error {
			if failing == len(inputs) {
				return broken
			}
			return nil
		}, Config{Workers: 3})
		if !errors.Is(err, broken) {
			t.Errorf("failure %d gave %v", failing, err)
		}
	}
}
