package aggregate

import (
	"bytes"
	"encoding/binary"
	"strconv"

	"pipemr/internal/record"
)

// accumulator holds one column for all the groups of a Table. Groups are numbered
// in the order that they first appear.
type accumulator interface {
	// add takes values[i], of the record records[i], into group ids[i]. On an error
	// it returns the i that caused it, or -1 if none did.
	add(ids []uint32, values, records [][]byte) (int, error)
	// appendState writes what merge needs to take over a group.
	appendState(dst []byte, id int) []byte
	merge(id int, state []byte)
	appendResult(dst []byte, id int, count uint64) []byte
	// size is the memory held, in bytes.
	size() int
	reset()
}

// picks is a first or a last. For each group it keeps a pair: the chosen record,
// if records are ranked, and its value.
type picks struct {
	last   bool
	rank   Rank
	groups []span
	pairs  []byte
}

type span struct{ start, room int }

func (p *picks) add(ids []uint32, values, records [][]byte) (int, error) {
	for i, id := range ids {
		if p.rank == Arrival {
			p.take(int(id), nil, values[i])
		} else {
			p.take(int(id), records[i], values[i])
		}
	}
	return 0, nil
}

func (p *picks) take(id int, rank, value []byte) {
	if id == len(p.groups) {
		p.groups = push(p.groups, span{})
	} else if p.rank != Arrival {
		chosen, _, _ := record.CutPair(p.pairs[p.groups[id].start:])
		if later := bytes.Compare(rank, chosen)*int(p.rank) > 0; later != p.last {
			return
		}
	} else if !p.last {
		return
	}
	group := &p.groups[id]
	if need := 8 + len(rank) + len(value); need > group.room {
		*group = span{len(p.pairs), max(need, 2*group.room)}
		p.pairs = append(p.pairs, make([]byte, group.room)...)
	}
	record.AppendPair(p.pairs[:group.start], rank, value)
}

func (p *picks) value(id int) []byte {
	_, value, _ := record.CutPair(p.pairs[p.groups[id].start:])
	return value
}

func (p *picks) appendState(dst []byte, id int) []byte {
	pair := p.pairs[p.groups[id].start:]
	return append(dst, pair[:record.Pairs.Len(pair)]...)
}

func (p *picks) merge(id int, state []byte) {
	rank, value, _ := record.CutPair(state)
	p.take(id, rank, value)
}

func (p *picks) appendResult(dst []byte, id int, _ uint64) []byte { return append(dst, p.value(id)...) }

func (p *picks) size() int { return 16*len(p.groups) + len(p.pairs) }
func (p *picks) reset()    { p.groups, p.pairs = p.groups[:0], p.pairs[:0] }

// distincts counts distinct values. Its bag holds each value after its group's
// number. It has no state to merge: a Table hands over the values themselves.
type distincts struct {
	bag
	counts []uint64
}

func (d *distincts) add(ids []uint32, values, _ [][]byte) (int, error) {
	for i, id := range ids {
		if err := d.take(id, values[i]); err != nil {
			return -1, err
		}
	}
	return 0, nil
}

func (d *distincts) take(id uint32, value []byte) error {
	var prefix [4]byte
	binary.BigEndian.PutUint32(prefix[:], id)
	return d.bag.add(prefix[:], value, 0)
}

func (d *distincts) drain(use func(id int, value []byte) error) error {
	return d.bag.drain(func(item []byte, _ int64) error { return use(int(binary.BigEndian.Uint32(item)), item[4:]) })
}

func (d *distincts) appendResult(dst []byte, id int, _ uint64) []byte {
	return strconv.AppendUint(dst, d.counts[id], 10)
}

func (*distincts) appendState(dst []byte, _ int) []byte { return dst }
func (*distincts) merge(int, []byte)                    {}
func (*distincts) reset()                               {}

// counts prints the Table's own count.
type counts struct{}

func (counts) appendResult(dst []byte, _ int, count uint64) []byte {
	return strconv.AppendUint(dst, count, 10)
}

func (counts) add([]uint32, [][]byte, [][]byte) (int, error) { return 0, nil }
func (counts) appendState(dst []byte, _ int) []byte          { return dst }
func (counts) merge(int, []byte)                             {}
func (counts) size() int                                     { return 0 }
func (counts) reset()                                        {}
