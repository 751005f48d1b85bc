package format

import (
	"bytes"
	"math/rand/v2"
	"testing"
	"testing/iotest"
)

// fuzzForm checks that a stream is read the same however it arrives, and that what
// is read can be rendered, and survives JSON.
//
// Fuzz with -fuzzminimizetime 20x. Without it most of the time goes into shrinking
// inputs that reach new code, and a SequenceFile seldom survives losing a byte.
func fuzzForm(f *testing.F, forms []string, seeds ...[]byte) {
	for i := range forms {
		for _, seed := range seeds {
			f.Add(uint8(i), seed)
		}
	}
	f.Fuzz(func(t *testing.T, which uint8, data []byte) {
		const limit = 1 << 20
		form := forms[int(which)%len(forms)]
		from, to := mustParse(t, form), Spec{Name: TypedBytes}
		typed, err := convertStream(bytes.NewReader(data), from, to, limit)
		slowly, slowErr := convertStream(iotest.OneByteReader(bytes.NewReader(data)), from, to, limit)
		if (err == nil) != (slowErr == nil) || err == nil && !bytes.Equal(typed, slowly) {
			t.Fatalf("at once: %q, %v; byte by byte: %q, %v", typed, err, slowly, slowErr)
		}
		if len(typed) == 0 {
			return
		}
		convert(t, typed, "typedbytes", "text,render")
		if json := convert(t, typed, "typedbytes", "jsonl"); !bytes.Equal(convert(t, json, "jsonl", "typedbytes"), typed) {
			t.Fatalf("%q changed on its way through %s", typed, json)
		}
	})
}

func sampleAs(f *testing.F, forms ...string) (samples [][]byte) {
	rng := rand.New(rand.NewPCG(9, 9))
	for _, form := range forms {
		for range 4 {
			samples = append(samples, convert(f, randomTyped(rng, 3), "typedbytes", form))
		}
	}
	return samples
}

func FuzzTypedBytes(f *testing.F) {
	fuzzForm(f, []string{"typedbytes", "rawbytes,key=typed,value=typed", "rawbytes,key=vint,value=float"},
		sampleAs(f, "typedbytes", "rawbytes")...)
}

func FuzzSequenceFile(f *testing.F) {
	fuzzForm(f, []string{"seq", "seq,as-text"}, append(sampleAs(f, "seq", "seq,mode=record,codec=snappy", "seq,codec=lz4,block-size=20"),
		[]byte(seqHeader+syncEntry+seqRecord+syncEntry))...)
}

func FuzzJSONLines(f *testing.F) {
	fuzzForm(f, []string{"jsonl"}, sampleAs(f, "jsonl", "jsonl,plain")...)
}

func FuzzText(f *testing.F) {
	fuzzForm(f, []string{"text,cr", "offsets,cr,skip-longer=5", "text,delimiter=aab,sep=bb,fields=2", "xml,begin=<a>,end=</a>"},
		[]byte("\xef\xbb\xbfa\r\nb\tc\rbbbbbaaab<<a>x<</a>\n\r"))
}

func FuzzNotation(f *testing.F) {
	for _, seed := range []string{`TEXT,sep=\,\\\t\xff=,fields=2,trailing,cr,render`, "rawbytes,key=bytes,value=vlong",
		"seq,key=bytes,mode=BLOCK,codec=gz,block-size=1K,as-text", "xml,begin=<é>,end=\n", "offsets,delimiter=||,skip-longer=9"} {
		mustParse(f, seed)
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if spec, err := Parse(text); err == nil && mustParse(t, spec.String()) != spec {
			t.Fatalf("%q is written as %q, which means something else", text, spec)
		}
	})
}
