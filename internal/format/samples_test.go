package format

import (
	"bytes"
	"encoding/binary"
	"io"
	"math"
	"math/rand/v2"
	"testing"

	"pipemr/internal/record"
	"pipemr/internal/typedbytes"
)

func mustParse(t testing.TB, text string) Spec {
	t.Helper()
	spec, err := Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	return spec
}

// convertStream returns what was written even if there is an error.
func convertStream(in io.Reader, from, to Spec, maxRecord int) ([]byte, error) {
	src, from, err := NewSource(in, record.Position{Name: "in", Record: 1}, from, maxRecord)
	if err != nil {
		return nil, err
	}
	var out bytes.Buffer
	w := NewWriter(&out, from, to)
	if err = record.Each(src, w.WriteBlock); err == nil {
		err = w.Close()
	}
	return out.Bytes(), err
}

func convert(t testing.TB, data []byte, from, to string) []byte {
	t.Helper()
	out, err := convertStream(bytes.NewReader(data), mustParse(t, from), mustParse(t, to), 0)
	if err != nil {
		t.Fatalf("%s to %s: %v", from, to, err)
	}
	return out
}

// dribble hands over a stream in small pieces, as a pipe may.
type dribble struct {
	data []byte
	rng  *rand.Rand
}

func (d *dribble) Read(p []byte) (int, error) {
	if len(d.data) == 0 {
		return 0, io.EOF
	}
	n := copy(p[:min(len(p), 1+d.rng.IntN(5))], d.data)
	d.data = d.data[n:]
	return n, nil
}

func pick[T any](rng *rand.Rand, choices ...T) T { return choices[rng.IntN(len(choices))] }

func randomBytes(rng *rand.Rand, pieces ...string) (data []byte) {
	for range rng.IntN(pick(rng, 2, 8, 20, 150)) {
		data = append(data, pick(rng, pieces...)...)
	}
	return data
}

var anyPieces = []string{"a", "b", "é", "中", "\t", "\n", "\r", "\x00", "\xff", `"`, `\`, "\u2028"}

// appendRandomItem favours the values that JSON and text find hard.
func appendRandomItem(dst []byte, rng *rand.Rand, depth int) []byte {
	bits := pick(rng, 0, 1, 2, 1<<31, 1<<53, 1<<53+1, 1<<63, math.MaxUint64, 0x7ff0<<48, 0x7ff8<<48, 0x7fc00000,
		math.Float64bits(2), math.Float64bits(0.1), rng.Uint64())
	switch code := byte(rng.IntN(13)); {
	case code == typedbytes.Byte, code == typedbytes.Bool:
		return append(dst, code, byte(bits))
	case code == typedbytes.Int, code == typedbytes.Float:
		return binary.BigEndian.AppendUint32(append(dst, code), uint32(bits))
	case code == typedbytes.Long, code == typedbytes.Double:
		return binary.BigEndian.AppendUint64(append(dst, code), bits)
	case code == 11:
		return append(dst, typedbytes.Null...)
	case typedbytes.IsContainer(code) && depth < 4:
		return appendRandomContainer(dst, rng, code, depth)
	}
	return typedbytes.AppendSized(dst, pick[byte](rng, 0, 7, 7, 7, 50, 200), randomBytes(rng, anyPieces[:1+rng.IntN(len(anyPieces))]...))
}

func appendRandomContainer(dst []byte, rng *rand.Rand, code byte, depth int) []byte {
	count := rng.IntN(4)
	if dst = append(dst, code); code != typedbytes.List {
		dst = binary.BigEndian.AppendUint32(dst, uint32(count))
	}
	for range count {
		if code == typedbytes.Map && rng.IntN(4) == 0 {
			dst = appendRandomItem(dst, rng, depth+1)
		} else if code == typedbytes.Map {
			dst = typedbytes.AppendSized(dst, typedbytes.String, []byte(pick(rng, "a", "b", "", "\n", "$ref", "$long", "$app50", "\xff")))
		}
		dst = appendRandomItem(dst, rng, depth+1)
	}
	if code == typedbytes.List {
		dst = append(dst, typedbytes.ListEnd)
	}
	return dst
}

func randomTyped(rng *rand.Rand, pairs int) (data []byte) {
	for range 2 * pairs {
		data = appendRandomItem(data, rng, 0)
	}
	return data
}

func randomRaw(rng *rand.Rand, pairs int) (data []byte) {
	for range pairs {
		data = record.AppendPair(data, randomBytes(rng, anyPieces...), randomBytes(rng, anyPieces[:3]...))
	}
	return data
}
