package format

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"pipemr/internal/record"
)

// The last record is the refused one, so its offset is the size of a stream without it.
func TestRefusalGivesTheOffset(t *testing.T) {
	const good = 30_000 // several blocks
	var lines []byte
	for i := range good {
		lines = fmt.Appendf(lines, "%s\t%d\n", strings.Repeat("k", i%140), i)
	}
	for _, c := range []struct{ stored, from, to string }{
		{"typedbytes", "typedbytes", "rawbytes,value=int,exact"},
		{"seq", "seq", "rawbytes,value=int,exact"},
		{"seq", "seq,value=int", "jsonl"},
		{"seq", "seq,key=typed", "seq,value=int"},
		{"seq,mode=record,codec=snappy", "seq", "rawbytes,value=int,exact"},
	} {
		offset := len(convert(t, lines, "text", c.stored))
		data := convert(t, append(bytes.Clone(lines), "k\tmany\n"...), "text", c.stored)
		wantRefusalAt(t, data, c.from, c.to, offset, good+1)
	}
	blocks := convert(t, append(lines, "k\tmany\n"...), "text", "seq,codec=lz4")
	wantRefusalAt(t, blocks, "seq", "seq,value=int", bytes.LastIndex(blocks, syncOf(blocks))+len(syncEntry), good+1)
}

// syncOf is the sync entry of a SequenceFile in blocks, which has one right after its header.
func syncOf(file []byte) []byte {
	return file[bytes.Index(file, []byte(syncEntry[:4])):][:len(syncEntry)]
}

func wantRefusalAt(t *testing.T, data []byte, from, to string, offset, number int) {
	t.Helper()
	spec := mustParse(t, from)
	spec.Locate = true
	_, err := convertStream(bytes.NewReader(data), spec, mustParse(t, to), 0)
	if want := fmt.Sprintf("in: byte %d, record %d: in the value", offset, number); err == nil || !strings.HasPrefix(err.Error(), want) {
		t.Errorf("%s to %s: got %v, want %q", from, to, err, want)
	}
}

func TestGreatSeqBlockComesInPieces(t *testing.T) {
	var lines []byte
	for i := range 1_000_000 {
		lines = fmt.Appendf(lines, "%d\n", i)
	}
	file := convert(t, lines, "text", "seq,codec=lz4,block-size=10M")
	src, _, err := NewSource(bytes.NewReader(file), record.Position{}, Spec{Name: Seq}, 0)
	if err == nil {
		err = record.Each(src, func(block record.Block) error {
			if len(block.Data) > 5<<20 {
				return fmt.Errorf("a block of %d bytes", len(block.Data))
			}
			return nil
		})
	}
	if err != nil {
		t.Fatal(err)
	}
	if !bytes.Equal(convert(t, file, "seq", "text"), lines) {
		t.Error("the records changed")
	}
}
