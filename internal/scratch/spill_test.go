package scratch

import (
	"bytes"
	"io"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/iotest"
)

func filledSpill(t *testing.T, random *rand.Rand) (*Spill, []byte) {
	spill, err := NewSpill(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(spill.Close)
	var all []byte
	for range 1 + random.IntN(5) {
		more := make([]byte, 1+random.IntN(3*spillPage))
		_, _ = rand.NewChaCha8([32]byte{byte(random.Uint32())}).Read(more)
		if _, err := spill.Write(more); err != nil {
			t.Fatal(err)
		}
		all = append(all, more...)
	}
	return spill, all
}

func TestSpillGivesBackAnyRange(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 20 {
		spill, all := filledSpill(t, random)
		for range 20 {
			at, got := random.IntN(len(all)), make([]byte, random.IntN(4*spillPage))
			n, err := spill.ReadAt(got, int64(at))
			if !bytes.Equal(got[:n], all[at:min(len(all), at+len(got))]) || (err != nil) != (n < len(got)) {
				t.Fatalf("%d bytes at %d of %d: got %d, %v", len(got), at, len(all), n, err)
			}
		}
	}
}

func TestSpillNoticesDamage(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	for i := range 40 {
		spill, all := filledSpill(t, random)
		if at := random.IntN(len(all)); i%2 == 0 {
			_ = spill.file.Truncate(int64(at))
		} else {
			_, _ = spill.file.WriteAt([]byte{^all[at]}, int64(at))
		}
		if _, err := io.ReadAll(iotest.HalfReader(spill.Reader())); err == nil || !strings.Contains(err.Error(), "is damaged") {
			t.Fatalf("reading gave %v", err)
		}
	}
}
