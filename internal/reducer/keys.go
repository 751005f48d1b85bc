package reducer

import (
	"bytes"
	"encoding/binary"
	"fmt"

	"pipemr/internal/key"
	"pipemr/internal/record"
	"pipemr/internal/sorter"
	"pipemr/internal/writable"
)

// keys says how records fall into groups. The text of a record is a line without
// its end, or a pair's key. Its identity is what the records of one group share:
// the first field, the encoded key of a line, or all of a pair's key.
type keys struct {
	framing   record.Framing
	options   key.Options
	selector  *key.Selector
	separator []byte
	kind      writable.Kind // of a pair's key

	firstField bool                          // the identity is the text up to the separator
	encode     func(dst, text []byte) []byte // the order, where it is not that of bytes
	lineOrder  bool                          // no key was named, so --sort orders whole lines
	trimCR     bool
	skipBlank  bool
}

func newKeys(config Config) (*keys, error) {
	selector, err := key.NewSelector(config.Keys)
	if err != nil {
		return nil, err
	}
	k := &keys{framing: config.Format.Framing(), options: config.Keys, selector: selector, separator: selector.Separator()}
	defaults := key.FirstField
	if k.framing == record.Pairs {
		k.kind, _ = config.Format.Kinds()
		defaults = key.WholeLine
	} else {
		k.trimCR = !config.Raw && k.framing == record.Lines
		k.firstField = selector.FirstField()
		k.lineOrder = k.firstField && !config.Keys.Given()
	}
	var order sorter.Config
	if err := order.SetKey(config.Keys, defaults, k.kind); err != nil {
		return nil, err
	}
	if k.encode = order.Key; k.lineOrder {
		k.encode = nil
	} else if k.encode == nil && k.encoded() {
		k.encode = key.AppendBytes
	}
	return k, nil
}

// sortConfig sorts as extsort does for the same flags.
func (k *keys) sortConfig(room sorter.Config) sorter.Config {
	room.Framing, room.Key, room.Reverse = k.framing, k.encode, k.options.Reverse
	if k.trimCR && k.encode != nil {
		room.Key = func(dst, line []byte) []byte { return k.encode(dst, k.trim(line)) }
	}
	return room
}

func (k *keys) trim(line []byte) []byte {
	if last := len(line) - 1; k.trimCR && last >= 0 && line[last] == '\r' {
		return line[:last]
	}
	return line
}

// isBlank reports whether data starts with a line that is to be passed over.
func (k *keys) isBlank(data []byte) bool {
	return k.skipBlank && data[0] <= '\r' && (data[0] == '\n' || data[0] == '\r' && data[1] == '\n')
}

// encoded reports whether identities are encoded keys, which cannot be printed.
func (k *keys) encoded() bool { return !k.firstField && k.framing != record.Pairs }

// split cuts one framed record into its key and what follows that, which is nil
// for a line of one field. It is not for encoded keys.
func (k *keys) split(framed []byte) (name, rest []byte) {
	if k.framing == record.Pairs {
		name, rest, _ = record.CutPair(framed)
		return name, rest
	}
	line := k.trim(framed[:len(framed)-1])
	if end := bytes.IndexByte(line, k.separator[0]); end >= 0 {
		return line[:end], line[end+1:]
	}
	return line, nil
}

// name is the key of a record's text, as it is printed. It may use *scratch.
func (k *keys) name(scratch *[]byte, text []byte) []byte {
	switch {
	case k.framing != record.Pairs || k.firstField:
		return k.selector.Key(scratch, k.trim(text))
	case k.kind.IsBare():
		return text
	}
	*scratch = k.kind.AppendText((*scratch)[:0], text)
	return *scratch
}

// quote is name for messages.
func (k *keys) quote(text []byte) string {
	return fmt.Sprintf("%.200q", k.name(new([]byte), text))
}

// mark is a copy of as much of a record as decides its group.
type mark struct {
	// Any record that starts with head belongs to the group. It is a first field
	// and its separator, or else a whole line or a pair's key with their framing.
	head     []byte
	text     []byte // head without framing
	identity []byte
	encoding []byte // space for identity
}

// cursor follows a stream of records and tells where groups start.
type cursor struct {
	*keys
	now, before *mark // of this run of records and the last; nil before there is one
}

// continues is a quick test for most records that are in the present group.
func (c *cursor) continues(data []byte) bool {
	return c.now != nil && bytes.HasPrefix(data, c.now.head)
}

// advance moves on to the record at the start of data, and reports whether that starts a group.
func (c *cursor) advance(data []byte) (fresh bool) {
	if c.now, c.before = c.before, c.now; c.now == nil {
		c.now = new(mark)
	}
	m := c.now
	start, end, size := 0, 0, 0
	if c.framing == record.Pairs {
		start, end = 4, 4+int(binary.BigEndian.Uint32(data))
		size = end
	} else {
		end = bytes.IndexByte(data, c.framing.Terminator())
		size = end + 1
	}
	field := -1
	if c.firstField {
		if field = bytes.IndexByte(data[start:end], c.separator[0]); field >= 0 && start == 0 {
			end, size = field+1, field+1
		}
	}
	m.head = append(m.head[:0], data[:size]...)
	m.text = m.head[start:end]
	switch {
	case field >= 0:
		m.identity = m.text[:field]
	case c.encoded():
		m.encoding = c.encode(m.encoding[:0], c.trim(m.text))
		m.identity = m.encoding
	default:
		m.identity = c.trim(m.text)
	}
	return c.before == nil || !bytes.Equal(m.identity, c.before.identity)
}

// run passes over some records of one group at the start of data, and reports
// whether they start it. A blank line that is to be skipped is a run of no records.
func (c *cursor) run(data []byte) (size, records int, fresh bool) {
	if c.isBlank(data) {
		return c.framing.Len(data), 0, false
	}
	if !c.continues(data) {
		fresh = c.advance(data)
	}
	if c.framing == record.Pairs {
		size, records = runOfPairs(data, c.now.head)
	} else {
		size, records = runOfLines(data, c.now.head, c.framing.Terminator())
	}
	return size, records, fresh
}

func runOfPairs(data, head []byte) (size, records int) {
	for bytes.HasPrefix(data[size:], head) {
		size += len(head)
		size += 4 + int(binary.BigEndian.Uint32(data[size:]))
		records++
	}
	return size, records
}

func runOfLines(data, head []byte, terminator byte) (size, records int) {
	for bytes.HasPrefix(data[size:], head) {
		size += len(head) - 1
		size += bytes.IndexByte(data[size:], terminator) + 1
		records++
	}
	return size, records
}
