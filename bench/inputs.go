package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"hash/crc64"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"unicode/utf8"
)

// A maker appends one line, without its newline.
type maker func(line []byte) []byte

// generated lists the inputs that are made from seeded random numbers.
var generated = map[string]struct {
	megabytes float64
	maker     func(*rand.Rand) maker
}{
	"random":     {500, func(r *rand.Rand) maker { return alphanumeric(r, 99) }},
	"random-1g":  {1000, func(r *rand.Rand) maker { return alphanumeric(r, 99) }},
	"random-5g":  {5000, func(r *rand.Rand) maker { return alphanumeric(r, 99) }},
	"pairs":      {200, keyAndValue},
	"tiny-lines": {50, func(r *rand.Rand) maker { return alphanumeric(r, 1) }},
	"long-lines": {300, func(r *rand.Rand) maker { return alphanumeric(r, 1_000_000) }},
	"zipf":       {100, wordAndOne},
	"urls":       {300, urls},
	"table":      {200, table},
	"prose":      {130, prose},
	"cjk":        {100, cjk},
	"measures":   {50, measures},
	"distinct":   {650, distinctKeys},
}

// derived lists the inputs that a command makes, as the file or folder "new", from another.
var derived = map[string]struct{ from, command string }{
	"zipf-sorted":  {"zipf", "extsort zipf >new"},
	"sorted":       {"pairs", "extsort pairs >new"},
	"reversed":     {"pairs", "extsort -r pairs >new"},
	"nearly":       {"sorted", "awk 'NR % 50 == 0 { if (held) print held; held = $0; next } { print } END { print held }' sorted >new"},
	"equal":        {"pairs", "awk 'NR == 1 { line = $0 } { print line }' pairs >new"},
	"crlf":         {"zipf", `awk '{ print $0 "\r" }' zipf >new`},
	"table.gz":     {"table", "gzip <table >new"},
	"table.zst":    {"table", "zstd -q <table >new"},
	"measures.bz2": {"measures", "bzip2 <measures >new"},
	"pairs.raw":    {"pairs", "kvconv --from text --to rawbytes pairs >new"},
	"pairs.tb":     {"pairs", "kvconv --from text --to typedbytes pairs >new"},
	"pairs.seq":    {"pairs", "kvconv --from text --to seq pairs >new"},
	"500-sorted":   {"sorted", "pipesplit -n 500 --round-robin sorted -o new"},
	"8-sorted":     {"zipf-sorted", "pipesplit -n 8 --round-robin zipf-sorted -o new"},
	"3-parts":      {"pairs", "pipesplit -n 3 --round-robin pairs -o new"},
	"10000-files":  {"measures", "pipesplit -n 10000 --round-robin measures -o new"},
	"31-logs":      {"prose", "pipesplit -n 31 --round-robin prose -o new"},
	"31-urls":      {"urls", "pipesplit -n 31 --round-robin urls -o new"},
	"1000-keys":    {"zipf", "awk '{ print NR % 1000 \"\\t\" $1 } NR == 200000 { exit }' zipf | extsort >new"},
	"1k":           {"zipf", "head -n 120 zipf | extsort >new"},
	"1m":           {"zipf", "head -n 120000 zipf | extsort >new"},
	"1m-unsorted":  {"zipf", "head -n 120000 zipf >new"},
	"two-lines":    {"", `printf 'a b\nb c\n' >new`},
	"empty-go":     {"", `printf 'package main\nfunc main() {}\n' >empty.go; go build -o new empty.go`},
}

// provide makes an input unless it is there already.
func (b *bench) provide(ctx context.Context, name string) error {
	path, staging := filepath.Join(b.dir, name), filepath.Join(b.dir, "new")
	if _, err := os.Stat(path); err == nil {
		return nil
	}
	err := os.RemoveAll(staging)
	if recipe, ok := derived[name]; ok && err == nil {
		if recipe.from != "" {
			err = b.provide(ctx, recipe.from)
		}
		if err == nil {
			err = b.shell(ctx, recipe.command, nil)
		}
	} else if err == nil {
		recipe := generated[name]
		random := rand.New(rand.NewPCG(1, crc64.Checksum([]byte(name), crc64.MakeTable(crc64.ISO))))
		err = generate(staging, int(recipe.megabytes*b.Scale*1e6), recipe.maker(random))
	}
	if err != nil {
		return err
	}
	// Writing it back later would disturb a timing.
	return errors.Join(os.Rename(staging, path), b.shell(ctx, "sync", nil))
}

func generate(path string, size int, next maker) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	out := bufio.NewWriterSize(file, 1<<20)
	for line := []byte(nil); size > 0; size -= len(line) {
		line = append(next(line[:0]), '\n')
		_, _ = out.Write(line) // Flush reports it
	}
	return errors.Join(out.Flush(), file.Close())
}

func alphanumeric(r *rand.Rand, length int) maker {
	const symbols = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz-_"
	return func(line []byte) []byte {
		for i, bits := 0, uint64(0); i < length; i, bits = i+1, bits>>6 {
			if i%10 == 0 {
				bits = r.Uint64()
			}
			line = append(line, symbols[bits%64])
		}
		return line
	}
}

func keyAndValue(r *rand.Rand) maker {
	key, value := alphanumeric(r, 10), alphanumeric(r, 88)
	return func(line []byte) []byte { return value(append(key(line), '\t')) }
}

// words draws from a vocabulary of lower-case words by Zipf's law: the nth comes
// up with a chance of about 1/n. Frequent words are shorter.
func words(r *rand.Rand, vocabulary int) maker {
	list := make([][]byte, vocabulary)
	for rank := range list {
		for range 2 + int(math.Log10(float64(rank+1))) + r.IntN(4) {
			list[rank] = append(list[rank], byte('a'+r.IntN(26)))
		}
	}
	return func(line []byte) []byte {
		return append(line, list[int(math.Pow(float64(vocabulary), r.Float64()))-1]...)
	}
}

func wordAndOne(r *rand.Rand) maker {
	word := words(r, 500_000)
	return func(line []byte) []byte { return append(word(line), "\t1"...) }
}

func prose(r *rand.Rand) maker {
	word := words(r, 200_000)
	return func(line []byte) []byte {
		for range 4 + r.IntN(14) {
			line = append(word(line), ' ')
		}
		return word(line)
	}
}

func urls(r *rand.Rand) maker {
	site, section, page := words(r, 40), words(r, 30), words(r, 50_000)
	return func(line []byte) []byte {
		line = append(site(append(line, "https://www."...)), ".example.com/catalogue/"...)
		line = append(section(line), "/products/by-category/"...)
		line = append(page(append(section(line), '/')), "/index.html?item="...)
		return strconv.AppendInt(line, r.Int64N(1e8), 10)
	}
}

// table is a word, an integer, a decimal and a note.
func table(r *rand.Rand) maker {
	word, note := words(r, 100_000), alphanumeric(r, 20)
	return func(line []byte) []byte {
		return note(fmt.Appendf(word(line), "\t%d\t%d.%02d\t", r.IntN(2e9)-1e8, r.IntN(1e5), r.IntN(100)))
	}
}

// measures is a name in mixed case, a floating-point number, a size and a version.
func measures(r *rand.Rand) maker {
	name := alphanumeric(r, 12)
	return func(line []byte) []byte {
		return fmt.Appendf(name(line), "\t%.6g\t%d.%d%c\tlib-%d.%d.%d", r.NormFloat64()*math.Pow(10, float64(r.IntN(24)-12)),
			1+r.IntN(999), r.IntN(10), "KMGT"[r.IntN(4)], r.IntN(30), r.IntN(200), r.IntN(2000))
	}
}

func cjk(r *rand.Rand) maker {
	return func(line []byte) []byte {
		for range 4 + r.IntN(24) {
			line = utf8.AppendRune(line, 0x4e00+rune(math.Pow(6000, r.Float64()))*3)
		}
		return line
	}
}

// distinctKeys steps through all ten-digit numbers in a scattered order.
func distinctKeys(r *rand.Rand) maker {
	key := int64(0)
	return func(line []byte) []byte {
		key = (key + 6_180_339_887) % 1e10
		return append(strconv.AppendInt(line, 1e10+key, 10)[1:], '\t', byte('1'+r.IntN(9)))
	}
}
