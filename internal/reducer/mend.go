package reducer

import (
	"bytes"
	"io"
	"slices"

	"pipemr/internal/eof"
	"pipemr/internal/key"
	"pipemr/internal/record"
	"pipemr/internal/sorter"
)

// mender checks the order of first fields, and closes the one gap that the order
// of whole lines can leave in a group. Where a line is just a key, as in
//
//	a    a\x01<TAB>1    a<TAB>2
//
// other keys come between it and the rest of its group. They all extend the key by
// a byte no higher than the separator or CR. So when such a key follows, the mender
// takes all of that family and sorts it by key.
type mender struct {
	*reduction
	src   record.Source
	check orderCheck

	held    record.Block  // read, and not yet passed on
	parent  []byte        // the key whose family starts at held
	pending bool          // parent is set
	family  record.Source // a family that is being passed on
}

func (m *mender) Next(buf []byte) (record.Block, error) {
	for {
		if m.family != nil {
			block, err := m.family.Next(buf)
			if !eof.Clean(err) {
				return block, err
			}
			m.family = nil
		}
		if m.pending {
			return m.mend(buf)
		}
		block, stopped, err := m.take(buf, m.startsFamily)
		if m.pending = stopped; err != nil || block.Records > 0 {
			return block, err
		}
	}
}

// take returns the checked records of the next block, up to a group for which stop is true.
func (m *mender) take(buf []byte, stop func() bool) (head record.Block, stopped bool, err error) {
	block, wasHeld := m.held, m.held.Records > 0
	if !wasHeld {
		if block, err = m.src.Next(buf); err != nil {
			return block, false, err
		}
	}
	at, count := 0, 0
	for at < len(block.Data) {
		size, records, fresh, sorted := m.check.run(block.Data[at:])
		if !sorted {
			return head, false, m.check.refusal(block.At(at))
		} else if stopped = fresh && stop(); stopped {
			break
		}
		at, count = at+size, count+max(records, 1)
	}
	head, m.held = block, block
	head.Data, head.Records = block.Data[:at], count
	m.held.Data, m.held.Records = block.Data[at:], block.Records-count
	if m.held.Start.Offset += int64(at); m.held.Start.Record > 0 {
		m.held.Start.Record += int64(count)
	}
	if wasHeld {
		head.Data = append(buf[:0], head.Data...)
	} else if stopped {
		m.held.Data = bytes.Clone(m.held.Data)
	}
	return head, stopped, nil
}

func (m *mender) startsFamily() bool {
	if m.check.notAsIs || m.check.before == nil || !m.inFamily(m.check.before.identity) {
		return false
	}
	m.parent = append(m.parent[:0], m.check.before.identity...)
	return true
}

func (m *mender) inFamily(parent []byte) bool {
	now := m.check.now.identity
	return len(now) >= len(parent) && (len(now) == len(parent) || now[len(parent)] <= max(m.check.separator[0], '\r')) &&
		bytes.HasPrefix(now, parent)
}

// mend returns the first block of the family that starts at held.
func (m *mender) mend(buf []byte) (record.Block, error) {
	m.pending = false
	ends := func() bool { return !m.inFamily(m.parent) }
	first, ended, err := m.take(buf, ends)
	if err != nil {
		return first, err
	}
	config := m.Room
	config.Framing, config.Stable, config.Memory = first.Framing, true, m.Room.Memory/4
	config.Key = func(dst, text []byte) []byte { return key.AppendBytes(dst, m.check.name(nil, text)) }
	if ended {
		return m.sortBlock(first), nil
	}
	rest := record.SourceFunc(func(buf []byte) (block record.Block, err error) {
		if !ended {
			block, ended, err = m.take(buf, ends)
		}
		if err == nil && block.Records == 0 {
			err = io.EOF
		}
		return block, err
	})
	m.family = pull(func(emit Emit) error { return sorter.Sort(record.Prepend(first, rest), emit, config) })
	return m.family.Next(nil)
}

// sortBlock spares a small family the cost of starting the sorter.
func (m *mender) sortBlock(block record.Block) record.Block {
	records := make([][]byte, block.Records)
	block.Framing.Split(bytes.Clone(block.Data), records)
	name := func(framed []byte) []byte {
		text, _ := block.Framing.CutKeyed(framed)
		return m.check.name(nil, text)
	}
	slices.SortStableFunc(records, func(a, b []byte) int { return bytes.Compare(name(a), name(b)) })
	block.Data = block.Data[:0]
	for _, framed := range records {
		block.Data = append(block.Data, framed...)
	}
	return block
}
