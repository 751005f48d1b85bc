package jsonl

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"pipemr/internal/typedbytes"
	"pipemr/internal/writable"
)

// Decoder turns lines into typed items. The zero value is ready for use.
type Decoder struct {
	// Limit, unless 0, bounds the size of a line's items, which can be many times that of the line.
	Limit int

	line   bytes.Buffer
	tokens jsontext.Decoder
	items  []byte
	text   []byte // the last string, unquoted
	err    error  // the first; after it every step does nothing
}

// ErrTooLong refuses a line whose items pass the Decoder's Limit.
var ErrTooLong = errors.New("record is too long")

var errShape = errors.New(`each line must be one object, {"key":...,"value":...}; jq -c can reshape it`)

// Decode reads one line. The items are valid until the next call.
func (d *Decoder) Decode(line []byte) (key, value []byte, err error) {
	d.line, d.items, d.err = *bytes.NewBuffer(line), d.items[:0], nil
	d.tokens.Reset(&d.line, jsontext.AllowDuplicateNames(true))
	d.expect('{', errShape)
	for d.more() {
		side := &key
		if name := d.scalar(); string(name) == "value" {
			side = &value
		} else if string(name) != "key" {
			d.fail(fmt.Errorf("the member %.40q would be lost: %w", name, errShape))
		}
		if *side != nil {
			d.fail(errShape)
		}
		start := len(d.items)
		d.item(0)
		*side = d.items[start:]
	}
	d.expect('}', errShape)
	if d.err == nil && (key == nil || value == nil || !IsBlank(line[d.tokens.InputOffset():])) {
		d.err = errShape
	}
	return key, value, d.err
}

// IsBlank reports whether a line holds only JSON's white space.
func IsBlank(line []byte) bool { return len(bytes.TrimLeft(line, " \t\r\n")) == 0 }

func (d *Decoder) fail(err error) {
	if d.err != nil || err == nil {
		return
	}
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); errors.Is(err, io.ErrUnexpectedEOF) {
		err = errors.New("the JSON is cut short; each record must be on one line, as jq -c writes it")
	} else if ok {
		err = fmt.Errorf("invalid JSON at column %d: %w", syntax.ByteOffset+1, syntax.Err)
	}
	d.err = err
}

// expect reads a bracket or a literal.
func (d *Decoder) expect(kind jsontext.Kind, otherwise error) {
	if d.err != nil {
		return
	}
	token, err := d.tokens.ReadToken()
	if d.fail(err); err == nil && token.Kind() != kind {
		d.fail(otherwise)
	}
}

// more reports whether the open object or array has another member.
func (d *Decoder) more() bool {
	if d.err != nil {
		return false
	}
	kind := d.tokens.PeekKind()
	return kind != '}' && kind != ']'
}

// scalar reads the content of a string, or any other value as it is written.
func (d *Decoder) scalar() []byte {
	raw, err := d.tokens.ReadValue()
	switch d.fail(err); {
	case err != nil, raw[0] != '"':
		return raw
	case bytes.IndexByte(raw, '\\') < 0:
		return raw[1 : len(raw)-1]
	}
	d.text, err = jsontext.AppendUnquote(d.text[:0], raw)
	d.fail(err)
	return d.text
}

// item reads any value, inside depth containers.
func (d *Decoder) item(depth int) {
	if d.err != nil {
		return
	}
	switch kind := d.tokens.PeekKind(); kind {
	case '"':
		d.items = typedbytes.AppendSized(d.items, typedbytes.String, d.scalar())
	case '0':
		d.number(d.scalar())
	case '[':
		d.array(typedbytes.Vector, depth)
	case '{':
		d.object(depth)
	case 't':
		d.expect(kind, nil)
		d.items = append(d.items, typedbytes.Bool, 1)
	case 'f':
		d.expect(kind, nil)
		d.items = append(d.items, typedbytes.Bool, 0)
	default:
		d.expect('n', errShape)
		d.items = append(d.items, typedbytes.Null...)
	}
	if d.Limit > 0 && len(d.items) > d.Limit {
		d.fail(ErrTooLong)
	}
}

// number takes the narrowest of int, long and double that is spelled like text.
func (d *Decoder) number(text []byte) {
	if bytes.ContainsAny(text, ".eE") || string(text) == "-0" {
		d.real(typedbytes.Double, text)
		return
	}
	kind := writable.Long
	n, err := strconv.ParseInt(string(text), 10, 64)
	if err != nil {
		d.fail(fmt.Errorf("%.40s does not fit 64 bits; write it as a string", text))
	} else if n == int64(int32(n)) {
		kind = writable.Int
	}
	var buf [8]byte
	d.items = kind.AppendTyped(d.items, kind.AppendInteger(buf[:0], n))
}

func (d *Decoder) real(code byte, text []byte) {
	kind := writable.ScalarKind(code)
	d.items = append(d.items, code)
	if digits, ok := bytes.CutPrefix(text, []byte(bitsPrefix)); ok {
		if bits, err := hex.AppendDecode(nil, digits); err == nil && kind.Check(bits) == nil && math.IsNaN(kind.Real(bits)) {
			d.items = append(d.items, bits...)
			return
		}
	}
	x, ok := kind.ParseReal(string(text))
	if !ok {
		d.fail(&writable.LossError{What: fmt.Sprintf("%.40q", text), To: kind})
	}
	d.items = kind.AppendReal(d.items, x)
}

// open starts a container, and returns the place of its count.
func (d *Decoder) open(code byte, depth int) (countAt int) {
	if depth == typedbytes.MaxDepth {
		d.fail(typedbytes.ErrTooDeep)
	}
	if d.items = append(d.items, code); code != typedbytes.List {
		d.items = append(d.items, 0, 0, 0, 0)
	}
	return len(d.items) - 4
}

var (
	errNoArray   = errors.New("the tag of a container must hold an array")
	errNoEntry   = errors.New("each entry of a $map must be [key, value]")
	errTagShared = errors.New(`a tag must be the only member of its object; write such a map as {"$map":[[key,value],...]}`)
)

func (d *Decoder) array(code byte, depth int) {
	d.expect('[', errNoArray)
	countAt, count := d.open(code, depth), uint32(0)
	for ; d.more(); count++ {
		if code != typedbytes.Map {
			d.item(depth + 1)
			continue
		}
		d.expect('[', errNoEntry)
		for range 2 {
			if !d.more() {
				d.fail(errNoEntry)
			}
			d.item(depth + 1)
		}
		d.expect(']', errNoEntry)
	}
	d.expect(']', errNoArray)
	if code == typedbytes.List {
		d.items = append(d.items, typedbytes.ListEnd)
	} else {
		binary.BigEndian.PutUint32(d.items[countAt:], count)
	}
}

func (d *Decoder) object(depth int) {
	d.expect('{', errShape)
	var name []byte
	more := d.more()
	if more {
		name = d.scalar()
	}
	if code, ok := tagCode(name); ok {
		d.tagged(code, depth)
		d.expect('}', errTagShared)
		return
	}
	countAt, count := d.open(typedbytes.Map, depth), uint32(0)
	for ; more; count++ {
		d.items = typedbytes.AppendSized(d.items, typedbytes.String, name)
		d.item(depth + 1)
		if more = d.more(); more {
			name = d.scalar()
		}
	}
	d.expect('}', errShape)
	binary.BigEndian.PutUint32(d.items[countAt:], count)
}

// tagged reads what a tag holds.
func (d *Decoder) tagged(code byte, depth int) {
	if typedbytes.IsContainer(code) {
		d.array(code, depth)
		return
	}
	isString := d.tokens.PeekKind() == '"'
	text := d.scalar()
	switch kind := writable.ScalarKind(code); kind {
	case writable.Float, writable.Double:
		d.real(code, text)
	case writable.Text, writable.Bytes:
		data, err := base64.StdEncoding.AppendDecode(nil, text)
		if err != nil || !isString {
			d.fail(fmt.Errorf("%.40q is not a string of base64", text))
		}
		d.items = typedbytes.AppendSized(d.items, code, data)
	default:
		if kind == writable.Bool {
			kind = writable.Byte
		}
		var buf [8]byte
		payload, err := writable.ValueCast(writable.Text, kind)(buf[:0], text)
		d.fail(err)
		d.items = append(append(d.items, code), payload...)
	}
}
