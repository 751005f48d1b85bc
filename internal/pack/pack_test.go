package pack

import (
	"bytes"
	"os"
	"strings"
	"testing"

	"pipemr/internal/record"
)

var want = []string{"a\nb\nb\nb\nc\n", "", "x\ny\n"}

func sample(t testing.TB) []byte {
	var file bytes.Buffer
	err := Write(&file, len(want), record.Lines, func(w *Writer) error {
		_ = w.WriteBlock(0, record.Block{Data: []byte("a\nb\n"), Records: 2, Repeats: []uint32{1, 3}})
		_ = w.WriteBlock(2, record.Block{Data: []byte("x\ny\n"), Records: 2})
		return w.WriteBlock(0, record.Block{Data: []byte("c\n"), Records: 1})
	})
	if err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

func text(src record.Source) (string, error) {
	var all strings.Builder
	err := record.Each(record.Expand(src), func(block record.Block) error {
		all.Write(block.Data)
		return nil
	})
	return all.String(), err
}

var readers = map[string]func(file []byte, part int) (string, error){
	"stream": func(file []byte, part int) (string, error) { return text(newStream(bytes.NewReader(file), "p", part)) },
	"index": func(file []byte, part int) (string, error) {
		p, err := NewIndexed(bytes.NewReader(file), int64(len(file)), "p")
		if err != nil {
			return "", err
		}
		src, err := p.Part(part)
		if err != nil {
			return "", err
		}
		return text(src)
	},
}

func TestCutOrDamagedPackNeverGivesOtherRecords(t *testing.T) {
	file := sample(t)
	for name, read := range readers {
		for part := range want {
			if got, err := read(file, part); got != want[part] || err != nil {
				t.Fatalf("%s: part %d is %q, %v", name, part, got, err)
			}
			for at := range file {
				if _, err := read(file[:at], part); err == nil {
					t.Errorf("%s: a cut at byte %d passed", name, at)
				}
				for bit := range 8 {
					file[at] ^= 1 << bit
					if got, err := read(file, part); err == nil && got != want[part] {
						t.Errorf("%s: damage at byte %d gave %q", name, at, got)
					}
					file[at] ^= 1 << bit
				}
			}
		}
	}
}

func TestPacksInARowAreOneStream(t *testing.T) {
	if got, err := readers["stream"](bytes.Repeat(sample(t), 2), 2); got != want[2]+want[2] || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}

// Packs wait in caches, so what version 1 wrote must stay readable.
func TestVersion1StaysReadable(t *testing.T) {
	stored, err := os.ReadFile("testdata/v1.pack")
	if err != nil {
		t.Fatal(err)
	}
	for name, read := range readers {
		if got, err := read(stored, 0); got != want[0] || err != nil {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(sample(f))
	f.Fuzz(func(t *testing.T, file []byte) {
		streamed, streamErr := readers["stream"](file, 0)
		if indexed, err := readers["index"](file, 0); err == nil && streamErr == nil && indexed != streamed {
			t.Errorf("the index gives %q and the stream %q", indexed, streamed)
		}
	})
}
