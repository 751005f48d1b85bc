package format

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"

	"pipemr/internal/jsonl"
	"pipemr/internal/record"
	"pipemr/internal/writable"
)

// Converter turns blocks that were read in one form into the bytes of another.
// It is safe for concurrent use.
type Converter struct {
	from, to     Spec
	key, value   writable.Cast
	keepsBytes   bool // both casts copy their payload
	json         jsonl.Encoder
	shape        lineShape
	fromSep      []byte
	sep, lineEnd []byte // as written
}

// lineShape says which sides of a pair a line shows.
type lineShape struct{ key, value bool }

// NewConverter converts the blocks of a source whose form is from. The result is
// a block's data again if to is lines or RawBytes. Only a Writer makes a SequenceFile.
func NewConverter(from, to Spec) *Converter {
	if from.Name == Text && to.Name == Text && from.Separator() == to.Separator() && !to.Trailing {
		from.Name, to.Name = Keys, Keys // no line needs cutting
	}
	c := &Converter{from: from, to: to, fromSep: []byte(from.Separator()),
		sep: []byte(to.Separator()), lineEnd: []byte(to.LineEnd())}
	fromKey, fromValue := from.Kinds()
	toKey, toValue := to.Kinds()
	var keepsKey, keepsValue bool
	c.key, keepsKey = c.cast(fromKey, toKey)
	c.value, keepsValue = c.cast(fromValue, toValue)
	c.keepsBytes = keepsKey && keepsValue
	c.json = jsonl.Encoder{Key: fromKey, Value: fromValue, Plain: to.Plain}
	// A part file leaves out a NullWritable, with its separator.
	c.shape.key = to.Name != Values && (to.Name != Text || !to.Render || fromKey != writable.Null)
	c.shape.value = to.Name != Keys && (to.Name != Text || !to.Render || fromValue != writable.Null)
	return c
}

func (c *Converter) cast(from, to writable.Kind) (cast writable.Cast, keepsBytes bool) {
	switch {
	case c.to.Render:
		return writable.Rendering(from), from == writable.Text
	case from == writable.Text && to == writable.Bytes && c.to.VInt: // asked for by name, so even if Exact
	case c.to.Exact, c.from.Name == JSONL: // no Hadoop program expects JSON's values as items
		return writable.ValueCast(from, to), writable.ValueKeeps(from, to)
	case from == writable.Text && to == writable.Bytes:
		to = writable.Text
	}
	return writable.ProtocolCast(from, to), writable.ProtocolKeeps(from, to)
}

// Identity reports whether a block's data is already in the target form.
func (c *Converter) Identity() bool {
	from, to := &c.from, &c.to
	switch {
	case to.Name == RawBytes:
		return !from.Name.IsLines() && c.keepsBytes
	case from.Framing() == record.Pairs || from.Framing() != to.Framing():
		return false
	case to.Exact && to.CR && !from.CR: // a line may hold a CR, which must be refused
		return false
	}
	return from.Name == to.Name && from.Name != Text
}

// Append appends the converted block to dst. Like record.Source, it may use all
// of dst's capacity. It does not look at Repeats.
func (c *Converter) Append(dst []byte, block record.Block) ([]byte, error) {
	if err := c.to.CheckWritable(); err != nil {
		return dst, err
	}
	switch {
	case c.to.Name == Seq:
		return dst, fmt.Errorf("%v is a form for files, not for a program's stream", Seq)
	case c.Identity():
		return append(dst, block.Data...), nil
	}
	if out, ok := c.appendFast(dst, block); ok {
		return out, nil
	}
	dst = slices.Grow(dst, len(block.Data))
	for data := block.Data; len(data) > 0; {
		key, value, rest := c.cut(data, block.Framing)
		out, err := c.appendRecord(dst, key, value)
		if err != nil {
			return dst, c.refusal(c.locate(block, len(block.Data)-len(data)), err)
		}
		dst, data = out, rest
	}
	return dst, nil
}

// CheckWritable refuses the forms that can only be read.
func (s Spec) CheckWritable() error {
	if s.Name == Offsets || s.Name == XML {
		return fmt.Errorf("the format %v can be read but not written", s.Name)
	}
	return nil
}

// cut splits the first record off a block's data.
func (c *Converter) cut(data []byte, framing record.Framing) (key, value, rest []byte) {
	var line []byte
	if framing != record.Pairs {
		end := bytes.IndexByte(data, framing.Terminator())
		line, rest = data[:end], data[end+1:]
	} else if line, value, rest = record.CutPair(data); !c.from.Name.IsLines() {
		return line, value, rest
	}
	switch c.from.Name {
	case Keys:
		return line, nil, rest
	case Values:
		return nil, line, rest
	}
	key, value = cutFields(line, c.fromSep, c.from.KeyFields())
	return key, value, rest
}

// cutFields cuts line at its nth separator. With fewer, all of it is the key.
func cutFields(line, sep []byte, n int) (key, value []byte) {
	for start := 0; ; n-- {
		i := bytes.Index(line[start:], sep)
		if i < 0 {
			return line, nil
		} else if n == 1 {
			return line[:start+i], line[start+i+len(sep):]
		}
		start += i + len(sep)
	}
}

func (c *Converter) appendRecord(dst, key, value []byte) (_ []byte, err error) {
	switch c.to.Name {
	case RawBytes:
		if dst, err = appendSized(dst, c.key, key); err != nil {
			return nil, inKey(err)
		}
		dst, err = appendSized(dst, c.value, value)
	case TypedBytes:
		if dst, err = c.key(dst, key); err != nil {
			return nil, inKey(err)
		}
		dst, err = c.value(dst, value)
	case JSONL:
		return c.json.Append(dst, key, value), nil
	default:
		return c.appendLine(dst, key, value)
	}
	return dst, inValue(err)
}

// appendSized appends half a pair: the length of the cast payload, and its bytes.
func appendSized(dst []byte, cast writable.Cast, payload []byte) ([]byte, error) {
	start := len(dst) + 4
	dst, err := cast(append(dst, 0, 0, 0, 0), payload)
	if err == nil {
		binary.BigEndian.PutUint32(dst[start-4:], uint32(len(dst)-start))
	}
	return dst, err
}

func (c *Converter) appendLine(dst, key, value []byte) (_ []byte, err error) {
	start := len(dst)
	if c.shape.key {
		if dst, err = c.key(dst, key); err != nil {
			return nil, inKey(err)
		}
	}
	keyEnd := len(dst)
	if c.shape.key && c.shape.value {
		dst = append(dst, c.sep...)
	}
	valueStart := len(dst)
	if c.shape.value {
		if dst, err = c.value(dst, value); err != nil {
			return nil, inValue(err)
		}
	}
	valueLen := len(dst) - valueStart
	if valueLen == 0 && !c.to.Trailing {
		dst = dst[:keyEnd]
	}
	if !c.shape.key && !c.shape.value {
		return dst, nil
	}
	dst = append(dst, c.lineEnd...)
	if c.to.Exact {
		err = c.checkLine(dst[start:], keyEnd-start, valueLen)
	}
	return dst, err
}
