package format

import (
	"bytes"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pipemr/internal/record"
	"pipemr/internal/testkit"
)

var seqForms = []string{"seq", "seq,mode=record", "seq,mode=record,codec=lz4", "seq,codec=gzip,block-size=300",
	"seq,codec=snappy", "seq,codec=zstd,block-size=20K", "seq,codec=bzip2"}

func TestLosslessConversionsRoundTrip(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	var text []byte
	for range 3000 {
		text = slices.Concat(text, randomBytes(rng, "k", "\xfd", "\x01"), []byte("\t"), randomBytes(rng, "v", "\t", "\r", "é"), []byte(".\n"))
	}
	for form, c := range map[string]struct {
		data []byte
		via  []string
	}{
		"text":       {text, []string{"rawbytes", "typedbytes", "jsonl", "text,nul", "text,sep=::,delimiter=||"}},
		"rawbytes":   {randomRaw(rng, 3000), []string{"typedbytes", "jsonl"}},
		"typedbytes": {randomTyped(rng, 3000), []string{"rawbytes,key=typed,value=typed", "jsonl"}},
	} {
		for _, via := range append(c.via, seqForms...) {
			there := convert(t, c.data, form, via+",exact")
			if !bytes.Equal(convert(t, there, via, form+",exact"), c.data) {
				t.Errorf("%s changed on its way through %s", form, via)
			}
		}
	}
}

func TestJSONSurvivesJq(t *testing.T) {
	testkit.Need(t, "jq")
	typed := randomTyped(rand.New(rand.NewPCG(2, 2)), 2000)
	lines := testkit.Output(t, "", string(convert(t, typed, "typedbytes", "jsonl")), "jq", "-c", ".")
	if !bytes.Equal(convert(t, []byte(lines), "jsonl", "typedbytes"), typed) {
		t.Error("the items changed on their way through jq")
	}
}

// Whatever an exact conversion to text accepts must be read back as it was.
func TestExactTextIsRefusedOrFaithful(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 3))
	accepted := 0
	for range 600 {
		form := pick(rng, "text", "text,trailing", "text,sep=aa", "text,fields=2", "text,cr", "text,delimiter=bb")
		side := func() []byte { return randomBytes(rng, "x", "x", "x", "x", pick(rng, anyPieces...)) }
		pair := record.AppendPair(nil, side(), side())
		if text, err := convertStream(bytes.NewReader(pair), Spec{Name: RawBytes}, mustParse(t, form+",exact"), 0); err == nil {
			if accepted++; !bytes.Equal(convert(t, text, form, "rawbytes,exact"), pair) {
				t.Fatalf("%s: %q was written as %q", form, pair, text)
			}
		}
	}
	if accepted < 200 {
		t.Errorf("only %d pairs were accepted", accepted)
	}
}

func TestFastLoopsMatchThePlainRules(t *testing.T) {
	rng := rand.New(rand.NewPCG(4, 4))
	const pairForm = "rawbytes,key=text,value=text"
	var text, pairs, trailing, bare []byte
	for range 30000 {
		line := randomBytes(rng, "a", "b", "\x08", "\x0b", "\x8a", "\t")
		key, value, _ := bytes.Cut(line, []byte("\t"))
		text, pairs = append(append(text, line...), '\n'), record.AppendPair(pairs, key, value)
		trailing = append(trailing, string(key)+"\t"+string(value)+"\n"...)
		if len(value) == 0 {
			line = key
		}
		bare = append(append(bare, line...), '\n')
	}
	for _, c := range []struct {
		from, to string
		in, want []byte
	}{{"text", pairForm, text, pairs}, {pairForm, "text,trailing", pairs, trailing}, {pairForm, "text", pairs, bare}} {
		if !bytes.Equal(convert(t, c.in, c.from, c.to), c.want) {
			t.Errorf("%s to %s is wrong", c.from, c.to)
		}
	}
}

func TestLinesMatchARegularExpression(t *testing.T) {
	rng := rand.New(rand.NewPCG(5, 5))
	for form, end := range map[string]string{"keys,cr": `\r\n|\r|\n`, "keys,cr,skip-longer=6": `\r\n|\r|\n`,
		"keys,skip-longer=6": `\n`, "keys,delimiter=aab": "aab", "keys,delimiter=aa,skip-longer=6": "aa"} {
		spec, line := mustParse(t, form), regexp.MustCompile(`(?s)(.*?)(?:`+end+`|\z)`)
		for range 100 {
			text := randomBytes(rng, "a", "a", "b", "\r", "\n")
			var want []byte
			for _, match := range line.FindAllSubmatch(text, -1) {
				if len(match[0]) > 0 && (spec.SkipLonger == 0 || len(match[0]) < spec.SkipLonger) {
					want = record.AppendPair(want, match[1], nil)
				}
			}
			got, err := convertStream(&dribble{text, rng}, spec, Pairs(spec.Kinds()), 0)
			if err != nil || !bytes.Equal(got, want) {
				t.Fatalf("%s of %q: got %q, %v; want %q", form, text, got, err, want)
			}
		}
	}
}

func TestACutInsideARecordIsAnError(t *testing.T) {
	rng := rand.New(rand.NewPCG(6, 6))
	place := regexp.MustCompile(`^in: (byte \d+, record \d+: |not a SequenceFile|the file ends inside its header)`)
	for _, form := range []string{"rawbytes,key=typed,value=typed", "typedbytes", "seq", "seq,mode=record", "seq,codec=snappy,block-size=1"} {
		// Each longer stream holds one more record, or block, than the one before.
		var typed []byte
		whole := convert(t, nil, "typedbytes", form)
		clean := map[int]bool{len(whole): true}
		for range 4 {
			typed = append(typed, randomTyped(rng, 1)...)
			whole = convert(t, typed, "typedbytes", form)
			clean[len(whole)] = true
		}
		for size := range whole {
			_, err := convertStream(bytes.NewReader(whole[:size]), mustParse(t, form), Spec{Name: TypedBytes}, 0)
			if (err == nil) != clean[size] || err != nil && !place.MatchString(err.Error()) {
				t.Fatalf("%s cut at %d of %d: %v", form, size, len(whole), err)
			}
		}
	}
}

func TestRangesOfASequenceFileYieldEachRecordOnce(t *testing.T) {
	rng := rand.New(rand.NewPCG(7, 7))
	for form, pairs := range map[string]int{"seq": 8000, "seq,mode=record,codec=snappy": 8000, "seq,codec=lz4,block-size=100": 6} {
		want := randomRaw(rng, pairs)
		file := convert(t, want, "rawbytes", form)
		for _, step := range []int{len(file) / 700, len(file) / 7, len(file)} {
			var got []byte
			for start, length := 0, 0; start < len(file); start += length {
				length = 1 + rng.IntN(step+1)
				src, _, err := NewSeqRange(bytes.NewReader(file), "in", int64(start), int64(length), Spec{Name: Seq}, 0)
				if err == nil {
					err = record.Each(src, func(b record.Block) error { got = append(got, b.Data...); return nil })
				}
				if err != nil {
					t.Fatal(err)
				}
			}
			if !bytes.Equal(got, want) {
				t.Errorf("%s in steps of up to %d: got %d of %d bytes", form, step, len(got), len(want))
			}
		}
	}
}

// A parser that started again at each piece would take hours.
func TestALargeRecordIsScannedOnce(t *testing.T) {
	const n = 1 << 20
	for form, data := range map[string]string{
		"typedbytes":           "\x01k\x09" + strings.Repeat("\x01v", n) + "\xff",
		"offsets,cr":           strings.Repeat("x", 2*n),
		"xml,begin=<a,end=a/>": "<a" + strings.Repeat("a/", n) + ">",
	} {
		spec := mustParse(t, form)
		if got, err := convertStream(&dribble{[]byte(data), rand.New(rand.NewPCG(8, 8))}, spec, Pairs(spec.Kinds()), 0); err != nil || len(got) < 2*n {
			t.Errorf("%s: got %d bytes: %v", form, len(got), err)
		}
	}
}
