package sorter

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"pipemr/internal/record"
)

func TestCheckFindsTheFirstDisorder(t *testing.T) {
	lines := make([]pair, 100_000)
	for n := range lines {
		lines[n].key = fmt.Sprintf("%015d", n)
	}
	sorted := frame(record.Lines, lines)
	if err := Check(source(sorted, record.Lines), Config{Unique: true, Workers: 4}); err != nil {
		t.Fatal(err)
	}
	first, err := source(sorted, record.Lines).Next(nil)
	if err != nil || first.Records+2 > len(lines) {
		t.Fatalf("the input must span blocks: %v", err)
	}
	for _, at := range []int{2, first.Records - 1, first.Records, first.Records + 1, len(lines) - 1} {
		for back, unique := range map[int]bool{1: true, 2: false} {
			spoiled := slices.Clone(lines)
			spoiled[len(lines)-1] = lines[0]
			spoiled[at] = lines[at-back]
			err := Check(source(frame(record.Lines, spoiled), record.Lines), Config{Unique: unique, Workers: 4})
			if disorder, ok := errors.AsType[*Disorder](err); !ok || disorder.At.Record != int64(at+1) {
				t.Errorf("line %d, unique %v: got %v", at+1, unique, err)
			}
		}
	}
}
