package input

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"pipemr/internal/format"
	"pipemr/internal/record"
)

func readAll(t *testing.T, splits []Split, options Options) (all string) {
	t.Helper()
	for _, split := range splits {
		r, err := Open(split, options)
		if err == nil {
			err = record.Each(r, func(block record.Block) error { all += string(block.Data); return nil })
			_ = r.Close()
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	return all
}

func TestEachRecordIsInOneSplit(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	file := File{Path: filepath.Join(t.TempDir(), "in"), Regular: true}
	for range 400 {
		text := []string{"", record.MarkUTF8}[random.IntN(2)]
		for range random.IntN(30) {
			text += []string{"a", "bc", "\n", "\r", "\r\n"}[random.IntN(5)]
		}
		text += []string{"\n", "\nend"}[random.IntN(2)]
		if err := os.WriteFile(file.Path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		file.Size = int64(len(text))
		specs := []format.Spec{{}, {CR: true}, {Name: format.Offsets, CR: true}, {Name: format.Offsets, Delimiter: "bc"}, {Delimiter: "\n\n"}}
		options := Options{Format: specs[random.IntN(len(specs))], Clean: true}
		want := readAll(t, []Split{{File: file}}, options)

		bySize, err := BySize(file, options, 1+random.Int64N(8), random.Int64N(2))
		if got := readAll(t, bySize, options); err != nil || got != want {
			t.Fatalf("%q as %v, by size %v: got %q, %v", text, options.Format, bySize, got, err)
		}
		byLines, err := ByLines(file, options, 1+random.IntN(3))
		if got := readAll(t, byLines, options); err != nil || got != want {
			t.Fatalf("%q as %v, by lines %v: got %q, %v", text, options.Format, byLines, got, err)
		}
	}
}
