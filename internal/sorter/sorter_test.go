package sorter

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"pipemr/internal/key"
	"pipemr/internal/limits"
	"pipemr/internal/record"
	"pipemr/internal/testkit"
)

// shapes make the nth of count strings. Each aims at another part of the sorter.
var shapes = map[string]struct {
	count int
	make  func(r *rand.Rand, n int) string
}{
	"random":      {60_000, func(r *rand.Rand, _ int) string { return randomString(r, "abcdefghijklmnop\xfe\xff", 30) }},
	"low bytes":   {40_000, func(r *rand.Rand, _ int) string { return randomString(r, "\x00\x01\x02", 18) }},
	"few values":  {150_000, func(r *rand.Rand, _ int) string { return randomString(r, "ab", 4) }},
	"all equal":   {50_000, func(*rand.Rand, int) string { return "the very same line, longer than a prefix" }},
	"long prefix": {20_000, func(r *rand.Rand, _ int) string { return strings.Repeat("p", 300) + randomString(r, "abc", 12) }},
	"staircase":   {2500, func(_ *rand.Rand, n int) string { return strings.Repeat("a", n*7%2500) + "b" }},
	"shrinking stem": {60_000, func(r *rand.Rand, n int) string {
		return "2027-\x00\x00-01 12:00"[:14-n/4000] + randomString(r, "\x00a", 9)
	}},
	"giants": {60, func(r *rand.Rand, _ int) string {
		return strings.Repeat("g", testkit.Pick(r, 0, 10, 400_000)) + randomString(r, "abc", 3)
	}},
}

func randomString(r *rand.Rand, alphabet string, longest int) string {
	b := make([]byte, r.IntN(longest+1))
	for i := range b {
		b[i] = alphabet[r.IntN(len(alphabet))]
	}
	return string(b)
}

type pair struct{ key, value string }

func frame(framing record.Framing, pairs []pair) (data []byte) {
	for _, p := range pairs {
		if framing == record.Pairs {
			data = record.AppendPair(data, []byte(p.key), []byte(p.value))
		} else {
			data = append(append(data, p.key...), '\n')
		}
	}
	return data
}

func lastByte(s string) string { return s[max(len(s)-1, 0):] }

// model sorts in the plainest way.
func model(pairs []pair, cfg Config) []pair {
	direction := 1
	if cfg.Reverse {
		direction = -1
	}
	byKey := func(a, b pair) int { return direction * cmp.Compare(a.key, b.key) }
	if cfg.Key != nil {
		byKey = func(a, b pair) int { return cmp.Compare(lastByte(a.key), lastByte(b.key)) }
	}
	pairs = slices.Clone(pairs)
	slices.SortStableFunc(pairs, func(a, b pair) int {
		if order := byKey(a, b); order != 0 || cfg.Stable || cfg.Unique {
			return order
		}
		return direction * cmp.Or(cmp.Compare(a.key, b.key), cmp.Compare(a.value, b.value))
	})
	if cfg.Unique {
		return slices.CompactFunc(pairs, func(a, b pair) bool { return byKey(a, b) == 0 })
	}
	return pairs
}

func randomConfig(t *testing.T, r *rand.Rand, memory int) Config {
	cfg := Config{
		Framing: testkit.Pick(r, record.Lines, record.Pairs),
		Reverse: r.IntN(3) == 0, Stable: r.IntN(4) == 0, Unique: r.IntN(4) == 0,
		Memory: memory, Workers: 1 + r.IntN(8), TempDir: t.TempDir(),
	}
	if r.IntN(3) == 0 {
		cfg.Key = func(dst, text []byte) []byte { return key.AppendBytes(dst, text[max(len(text)-1, 0):]) }
	}
	return cfg
}

func source(data []byte, framing record.Framing) record.Source {
	return readerSource(bytes.NewReader(data), framing)
}

func readerSource(r io.Reader, framing record.Framing) record.Source {
	return record.NewReader(r, framing, record.Position{Name: "test", Record: 1}, 0)
}

func TestOutputDependsOnlyOnTheInput(t *testing.T) {
	for name, shape := range shapes {
		for seed := range uint64(12) {
			r := rand.New(rand.NewPCG(seed, uint64(shape.count)))
			cfg := randomConfig(t, r, []int{1, 700 * limits.KiB, 3 * limits.MiB, 256 * limits.MiB}[seed%4])
			cfg.PrefixFree = cfg.Framing == record.Pairs && seed%3 == 0
			pairs := make([]pair, shape.count)
			for n := range pairs {
				if pairs[n].key = shape.make(r, n); cfg.Framing == record.Pairs {
					pairs[n].value = randomString(r, "\x00\nv", 2)
				}
				if cfg.PrefixFree {
					pairs[n].key += "$"
				}
			}
			var got []byte
			records := 0
			err := Sort(source(frame(cfg.Framing, pairs), cfg.Framing), func(block record.Block) error {
				got, records = append(got, block.Data...), records+block.Records
				return nil
			}, cfg)
			if want := model(pairs, cfg); err != nil || records != len(want) || !bytes.Equal(got, frame(cfg.Framing, want)) {
				t.Errorf("%s, seed %d, %+v: wrong output (%v)", name, seed, cfg, err)
			}
		}
	}
}

func TestDamagedSpillIsAnError(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	var text strings.Builder
	for range 10_000 {
		text.WriteString(randomString(r, "abcdef", 40) + "\n")
	}
	for seed := range 40 {
		cfg := Config{Memory: limits.MiB, TempDir: t.TempDir()}.withDefaults()
		s := &sorting{Config: cfg, layout: newLayout(cfg)}
		s.spills = newSpills(cfg, s.layout)
		s.buffer, _ = newBuffer(minMemory)
		if err := s.read(source([]byte(text.String()), record.Lines)); err != nil {
			t.Fatal(err)
		}
		file := s.spills.files[0]
		at := r.Int64N(file.size)
		if _, err := file.WriteAt([]byte{0xff}, at); err != nil || seed%2 == 0 && file.Truncate(at) != nil {
			t.Fatal("cannot damage the spill")
		}
		err := s.spills.mergeInto(&recordSink{layout: s.layout, emit: func(record.Block) error { return nil }})
		if err == nil || err == io.EOF || !strings.Contains(err.Error(), "is damaged") { //nolint:errorlint // the bare value is the danger
			t.Errorf("damage at byte %d gave %v", at, err)
		}
		s.spills.close()
		s.buffer.free()
	}
}

func TestMergeReleasesSpillFilesAsItGoes(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 2))
	var text strings.Builder
	for range 400_000 {
		text.WriteString(randomString(r, "abcdef", 80) + "\n")
	}
	for _, workers := range []int{1, 2} {
		cfg := Config{Memory: 2 * limits.MiB, Workers: workers, TempDir: t.TempDir()}.withDefaults()
		s := &sorting{Config: cfg, layout: newLayout(cfg)}
		s.spills = newSpills(cfg, s.layout)
		s.buffer, _ = newBuffer(4 * limits.MiB)
		if err := errors.Join(s.read(source([]byte(text.String()), record.Lines)), s.spillBuffer()); err != nil {
			t.Fatal(err)
		}
		var written, peak int64
		err := s.spills.mergeInto(&recordSink{layout: s.layout, emit: func(block record.Block) error {
			written += int64(len(block.Data))
			held := written
			for _, file := range s.spills.files {
				if _, err := file.Stat(); err == nil {
					held += file.size
				}
			}
			peak = max(peak, held)
			return nil
		}})
		if size := int64(text.Len()); err != nil || written != size || peak > size*3/2 {
			t.Errorf("%d workers wrote %d of %d bytes, and held %d at once: %v", workers, written, size, peak, err)
		}
		s.spills.close()
		s.buffer.free()
	}
}
