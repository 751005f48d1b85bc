package reducer

import (
	"bytes"
	"encoding/binary"

	"pipemr/internal/record"
)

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
	size, records = c.span(data)
	return size, records, fresh
}

// span measures the records at the start of data that have the present head.
func (c *cursor) span(data []byte) (size, records int) {
	head, pairs, terminator := c.now.head, c.framing == record.Pairs, c.framing.Terminator()
	for tried := 0; bytes.HasPrefix(data[size:], head) && !c.isBlank(data[size:]); tried++ {
		start := size
		if records++; pairs {
			size += len(head) + 4 + int(binary.BigEndian.Uint32(data[size+len(head):]))
		} else {
			size += len(head) + record.FieldEnd(data[size+len(head)-1:], terminator)
		}
		if tried%repeatCheck == 1 {
			n := record.Copies(data[start:], size-start)
			size, records = size+n*(size-start), records+n
		}
	}
	return size, records
}

// repeatCheck is how many records of a group pass between looks for a run of equal
// ones. Sorted records often repeat, and then a few comparisons pass them all.
const repeatCheck = 8
