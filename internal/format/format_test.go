package format

import (
	"runtime"
	"strings"
	"testing"
	"testing/iotest"
)

func TestConversions(t *testing.T) {
	for _, c := range []struct{ from, to, in, want string }{
		{"text", "rawbytes", "k\tv\n", "\x00\x00\x00\x01k\x00\x00\x00\x01v"},
		{"text", "rawbytes,vint", "k\tv\n", "\x00\x00\x00\x02\x01k\x00\x00\x00\x02\x01v"},
		{"text", "rawbytes,vint,exact", "k\tv\n", "\x00\x00\x00\x02\x01k\x00\x00\x00\x02\x01v"},
		{"text", "rawbytes,exact", "k\tv\n", "\x00\x00\x00\x01k\x00\x00\x00\x01v"},
		{"text", "text", "a\t\nb", "a\t\nb\n"},
		{"text,sep=::,fields=2", "text,sep==,trailing", "a::b:::c\na::b\n", "a::b=:c\na::b=\n"},
		{"text,delimiter=|", "text", "a\t|b\nc||", "a\t\nb\nc\n\n"},
		{"keys", "text,trailing", "a\tb\n", "a\tb\t\n"},
		{"offsets,cr", "text", "\xef\xbb\xbfa\r\nb\rc", "0\ta\n6\tb\n8\tc\n"},
		{"offsets,cr", "text", "\xef\xbb\xbf", ""},
		{"offsets,skip-longer=4", "values", "abc\nde\nfgh", "de\nfgh\n"},
		{"xml,begin=<i>,end=</i>", "keys", "x<<i>a<</i><i></i><i", "<i>a<</i>\n<i></i>\n"},
		{"typedbytes", "text", "\x01a\x02\x01", "\x01a\t\x02\x01\n"},
		{"typedbytes", "text,exact", "\x01a\x02\x01", "97\ttrue\n"},
		{"rawbytes", "text,render", "\x00\x00\x00\x02\x00\xab\x00\x00\x00\x01\n", "00 ab\t0a\n"},
		{"rawbytes,key=null,value=text", "text", "\x00\x00\x00\x00\x00\x00\x00\x01v", "(null)\tv\n"},
		{"rawbytes,key=null,value=text", "text,trailing,render", "\x00\x00\x00\x00\x00\x00\x00\x01v", "v\n"},
		{"text", "jsonl", "é\"\t\xff\n", `{"key":"é\"","value":{"$string":"/w=="}}` + "\n"},
		{"jsonl", "jsonl", "\xef\xbb\xbf\r\n" + `{ "value": {"a":[1, 2.5, null], "$long":5000000000}, "key": "\u00e9" }` + "\r\n\n",
			`{"key":"é","value":{"$map":[["a",[1,2.5,null]],["$long",5000000000]]}}` + "\n"},
		{"jsonl", "jsonl,plain", `{"key":{"$long":5},"value":{"$list":[{"$float":1}]}}`, `{"key":5,"value":[1.0]}` + "\n"},
	} {
		got, err := convertStream(iotest.OneByteReader(strings.NewReader(c.in)), mustParse(t, c.from), mustParse(t, c.to), 0)
		if err != nil || string(got) != c.want {
			t.Errorf("%s to %s of %q: got %q, %v; want %q", c.from, c.to, c.in, got, err, c.want)
		}
	}
}

const (
	textClass = "\x19org.apache.hadoop.io.Text"
	marker    = "0123456789abcdef"
	syncEntry = "\xff\xff\xff\xff" + marker
	seqHeader = "SEQ\x06" + textClass + textClass + "\x00\x00\x00\x00\x00\x00" + marker
	seqRecord = "\x00\x00\x00\x04\x00\x00\x00\x02\x01k\x01v"
)

func TestBadInputIsNamed(t *testing.T) {
	nested := func(depth int) string { return "\x01k" + strings.Repeat("\x09", depth) + strings.Repeat("\xff", depth) }
	for _, c := range []struct{ from, in, want string }{
		{"typedbytes", "\x01k\x01v\xff", "in: byte 4, record 2: in the key, code 255"},
		{"typedbytes", "\x01k\x0b", "in: byte 0, record 1: in the value, unknown type code 11"},
		{"typedbytes", "\x01k\x09\x01v", "ends inside a pair"},
		{"typedbytes", "\x01k\x09\x08\x00\x00\x00\x01\xff", "code 255"},
		{"typedbytes", "\x07\xff\xff\xff\xfe", "negative length -2"},
		{"typedbytes", "\x07\x7f\xff\xff\xff", "in: byte 0, record 1: record is longer than 256M"},
		{"typedbytes", nested(1000) + nested(1001), "record 2: in the value, containers are nested more than 1000 deep"},
		{"rawbytes,value=int", "\x00\x00\x00\x00\x00\x00\x00\x01v", "in the value, 1 bytes are not one int"},
		{"seq", "", "in: not a SequenceFile"},
		{"seq", "SEQ\x04", "version 4"},
		{"seq", strings.Replace(seqHeader, "Text", "Blob", 1), "seq,key=bytes"},
		{"seq", seqHeader + seqRecord + syncEntry[:19] + "x", "in: byte 90, record 2: wrong sync mark"},
		{"seq", seqHeader + "\x7f\xff\xff\xff\x00\x00\x00\x00", "record is longer than"},
		{"seq", seqHeader + seqRecord + "\x00\x00\x00\x01\x00\x00\x00\x02k", "in: byte 90, record 2: the key's length, 2,"},
		{"seq", seqHeader + strings.Replace(seqRecord, "\x01v", "\x02v", 1), "in the value, the length inside"},
		{"xml,begin=<i>,end=</i>", "<i></i> <i>x", `in: byte 8, record 2: the input ends before the "</i>"`},
		{"jsonl", "\n" + `{"key":1}`, "in:2: each line must be one object"},
		{"jsonl", `{"key":1,"value":2,"time":3}`, `the member "time" would be lost`},
		{"jsonl", `{"key":1,"value":2} {}`, "one object"},
		{"jsonl", "{\n", "jq -c"},
		{"jsonl", `{"key":"` + "\xff" + `","value":1}`, "invalid JSON at column 9"},
		{"jsonl", `{"key":99999999999999999999,"value":1}`, "does not fit 64 bits"},
		{"jsonl", `{"key":{"$float":"1_0"},"value":1}`, `"1_0" cannot be held as float`},
		{"jsonl", `{"key":{"$byte":300},"value":1}`, `"300" cannot be held as byte`},
		{"jsonl", `{"key":1,"value":` + strings.Repeat("[", 1001), "nested more than 1000"},
	} {
		_, err := convertStream(strings.NewReader(c.in), mustParse(t, c.from), Spec{Name: JSONL}, 0)
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s of %.60q: got %v, want %q", c.from, c.in, err, c.want)
		}
	}
}

func TestRefusalNamesTheLine(t *testing.T) {
	for _, c := range []struct{ from, to, in, want string }{
		{"text,skip-longer=8", "seq,value=null", "a\na line that is dropped\nb\tx\n", "in:3: in the value"},
		{"text", "text,cr,exact", "a\nb\rc\n", "in:2: the key holds a carriage return"},
		{"text", "seq,value=double", "a\t2024_01\n", `in:1: in the value, "2024_01" cannot be held as double`},
	} {
		_, err := convertStream(iotest.OneByteReader(strings.NewReader(c.in)), mustParse(t, c.from), mustParse(t, c.to), 0)
		if err == nil || !strings.HasPrefix(err.Error(), c.want) {
			t.Errorf("%s to %s of %q: got %v, want %q", c.from, c.to, c.in, err, c.want)
		}
	}
}

func TestClaimedSizesAreNotAllocated(t *testing.T) {
	const claim = "\x0f\x00\x00\x00"
	for _, c := range [][2]string{{"rawbytes", claim}, {"typedbytes", "\x00" + claim}, {"typedbytes", "\x0a" + claim}, {"seq", seqHeader + claim + claim}} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := convertStream(strings.NewReader(c[1]+"\x01x"), mustParse(t, c[0]), Spec{}, 0)
		runtime.ReadMemStats(&after)
		if used := after.TotalAlloc - before.TotalAlloc; err == nil || used > 4<<20 {
			t.Errorf("%s: allocated %d bytes: %v", c[0], used, err)
		}
	}
}

func TestJSONIsRefusedOnceItsItemsPassTheLimit(t *testing.T) {
	const limit = 1 << 20
	line := `{"key":1,"value":[` + strings.Repeat("null,", limit/6) + "1]}\n"
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, err := convertStream(strings.NewReader(line), Spec{Name: JSONL}, Spec{Name: TypedBytes}, limit)
	runtime.ReadMemStats(&after)
	if used := after.TotalAlloc - before.TotalAlloc; err == nil || !strings.Contains(err.Error(), "in:1: record is longer") || used > 16*limit {
		t.Errorf("allocated %d bytes: %v", used, err)
	}
}

func TestBadNotationIsRefused(t *testing.T) {
	for _, text := range []string{"", "typedbyte", "text,", "text,sep=", "text,sep=,", "text,cr=1", "text,fields=0", `text,sep=\q`,
		"rawbytes,sep=x", "rawbytes,key=word", "seq,codec=xz", "seq,mode=x", "xml,begin=a"} {
		if spec, err := Parse(text); err == nil {
			t.Errorf("%q was read as %v", text, spec)
		}
	}
}
