// Package jsonl maps pairs to lines of JSON and back, without loss.
//
// What JSON has a form for is written in that form. Anything else is a tag: an
// object with a single member, whose name starts with a dollar sign.
package jsonl

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"pipemr/internal/typedbytes"
	"pipemr/internal/writable"
)

// tags names the codes below typedbytes.FirstApp. Those from there on are appTag
// and a number.
var tags = [...]string{
	typedbytes.Bytes: "$bytes", typedbytes.Byte: "$byte", typedbytes.Bool: "$bool", typedbytes.Int: "$int",
	typedbytes.Long: "$long", typedbytes.Float: "$float", typedbytes.Double: "$double", typedbytes.String: "$string",
	typedbytes.Vector: "$vector", typedbytes.List: "$list", typedbytes.Map: "$map",
}

const appTag = "$app"

// tagCode tells which code a member's name is the tag of, if any.
func tagCode(name []byte) (code byte, ok bool) {
	if !bytes.HasPrefix(name, []byte("$")) {
		return 0, false
	}
	for code, tag := range tags {
		if string(name) == tag {
			return byte(code), true
		}
	}
	n, err := strconv.ParseUint(strings.TrimPrefix(string(name), appTag), 10, 8)
	return byte(n), err == nil && typedbytes.FirstApp <= n && n <= typedbytes.LastApp
}

func openTag(dst []byte, code byte) []byte {
	dst = append(dst, `{"`...)
	if code < typedbytes.FirstApp {
		dst = append(dst, tags[code]...)
	} else {
		dst = strconv.AppendInt(append(dst, appTag...), int64(code), 10)
	}
	return append(dst, `":`...)
}

// Encoder writes pairs of the given kinds.
type Encoder struct {
	Key, Value writable.Kind
	Plain      bool // leave out the tags of numbers, bools and lists, and so lose their types
}

// Append appends the line for one pair.
func (e Encoder) Append(dst, key, value []byte) []byte {
	dst = e.appendPayload(append(dst, `{"key":`...), e.Key, key)
	dst = e.appendPayload(append(dst, `,"value":`...), e.Value, value)
	return append(dst, "}\n"...)
}

func (e Encoder) appendPayload(dst []byte, kind writable.Kind, payload []byte) []byte {
	switch kind {
	case writable.Text:
		return appendString(dst, typedbytes.String, payload)
	case writable.Bytes: // the stream has no strings to tell these from
		return appendString(dst, typedbytes.Bytes, payload)
	case writable.Typed:
	default:
		var buf [len(typedbytes.Null)]byte
		dst, _ = appendScalar(dst, kind.AppendTyped(buf[:0], payload), e.Plain)
		return dst
	}
	if !typedbytes.IsContainer(payload[0]) {
		dst, _ = appendScalar(dst, payload, e.Plain)
		return dst
	}
	w := itemWriter{dst: dst, plain: e.Plain}
	w.survey(payload)
	w.item(payload)
	return w.dst
}

// appendString falls back on the tag of code if text is not UTF-8.
func appendString(dst []byte, code byte, text []byte) []byte {
	if quoted, err := jsontext.AppendQuote(dst, text); err == nil {
		return quoted
	}
	return appendBinary(dst, code, text)
}

func appendBinary(dst []byte, code byte, data []byte) []byte {
	return append(base64.StdEncoding.AppendEncode(append(openTag(dst, code), '"'), data), `"}`...)
}

// maxSafeInteger is the last that survives tools, such as jq, which read numbers as doubles.
const maxSafeInteger = 1 << 53

func appendScalar(dst, data []byte, plain bool) (json, rest []byte) {
	code, kind := data[0], writable.ScalarKind(data[0])
	payload, rest := typedbytes.CutScalar(data)
	switch {
	case kind == writable.Text:
		return appendString(dst, code, payload), rest
	case string(data[:len(data)-len(rest)]) == typedbytes.Null:
		return append(dst, "null"...), rest
	case kind == writable.Bytes:
		return appendBinary(dst, code, payload), rest
	case kind == writable.Float, kind == writable.Double:
		return appendReal(dst, code, payload, plain), rest
	case plain, kind == writable.Int, kind == writable.Bool && payload[0] <= 1:
		return kind.AppendText(dst, payload), rest
	case kind == writable.Bool:
		kind = writable.Byte
	}
	switch n := kind.Integer(payload); {
	case n > maxSafeInteger || n < -maxSafeInteger:
		return append(strconv.AppendInt(append(openTag(dst, code), '"'), n, 10), `"}`...), rest
	case n != int64(int32(n)):
		return strconv.AppendInt(dst, n, 10), rest
	default:
		return append(strconv.AppendInt(openTag(dst, code), n, 10), '}'), rest
	}
}

func appendReal(dst []byte, code byte, payload []byte, plain bool) []byte {
	kind := writable.ScalarKind(code)
	x := kind.Real(payload)
	switch {
	case math.IsNaN(x) && !bytes.Equal(payload, kind.AppendReal(nil, x)):
		return append(hex.AppendEncode(append(openTag(dst, code), `"`+bitsPrefix...), payload), `"}`...)
	case math.IsNaN(x), math.IsInf(x, 0):
		return append(kind.AppendText(append(openTag(dst, code), '"'), payload), `"}`...)
	case plain, kind == writable.Double && x != math.Trunc(x):
		return kind.AppendText(dst, payload)
	}
	// A whole double is tagged too, since jq may print 2.0 as 2.
	return append(kind.AppendText(openTag(dst, code), payload), '}')
}

// bitsPrefix leads the bits, in hex, of a NaN that is not Java's.
const bitsPrefix = "NaN:"

// itemWriter writes a container in two passes, each of which reads every byte once.
type itemWriter struct {
	dst     []byte
	plain   bool
	objects []bool // whether each map, in the order in which they start, can be a JSON object
}

func (w *itemWriter) survey(data []byte) (rest []byte) {
	if !typedbytes.IsContainer(data[0]) {
		_, rest = typedbytes.CutScalar(data)
		return rest
	} else if data[0] != typedbytes.Map {
		return typedbytes.Walk(data, func(_ int, member []byte) []byte { return w.survey(member) })
	}
	self, seen := len(w.objects), map[string]bool{}
	w.objects = append(w.objects, true)
	return typedbytes.Walk(data, func(i int, member []byte) []byte {
		if i%2 == 0 && w.objects[self] {
			if w.objects[self] = member[0] == typedbytes.String; w.objects[self] {
				name, _ := typedbytes.CutScalar(member)
				_, isTag := tagCode(name)
				w.objects[self] = !isTag && utf8.Valid(name) && !seen[string(name)]
				seen[string(name)] = true
			}
		}
		return w.survey(member)
	})
}

func (w *itemWriter) item(data []byte) (rest []byte) {
	switch code := data[0]; {
	case code == typedbytes.Vector, code == typedbytes.List && w.plain:
		return w.members(data, "[", ",", ",", "]")
	case code == typedbytes.List:
		w.dst = openTag(w.dst, code)
		return w.members(data, "[", ",", ",", "]}")
	case code == typedbytes.Map:
		isObject := w.objects[0]
		if w.objects = w.objects[1:]; isObject {
			return w.members(data, "{", ":", ",", "}")
		}
		w.dst = openTag(w.dst, code)
		return w.members(data, "[[", ",", "],[", "]]}")
	}
	w.dst, rest = appendScalar(w.dst, data, w.plain)
	return rest
}

// members writes those of a container, with inPair before every second one.
func (w *itemWriter) members(data []byte, open, inPair, betweenPairs, end string) (rest []byte) {
	w.dst = append(w.dst, open...)
	rest = typedbytes.Walk(data, func(i int, member []byte) []byte {
		if i%2 == 1 {
			w.dst = append(w.dst, inPair...)
		} else if i > 0 {
			w.dst = append(w.dst, betweenPairs...)
		}
		return w.item(member)
	})
	w.dst = append(w.dst, end...)
	return rest
}
