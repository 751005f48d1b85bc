package aggregate

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"io"
	"math"

	"pipemr/internal/record"
	"pipemr/internal/scratch"
	"pipemr/internal/sorter"
	"pipemr/internal/stats"
	"pipemr/internal/tally"
)

// bag adds up a weight for each distinct item. What outgrows its memory goes to
// a temporary file, and is brought together by the sorter.
type bag struct {
	room    sorter.Config
	table   tally.Table
	weights []int64
	ids     []uint32
	spill   *scratch.TempFile
}

// smallBag is the most items for which clearing the table costs less than a new one.
const smallBag = 1 << 12

// add adds each item with its weight; nil weights are all 0.
func (b *bag) add(items [][]byte, weights []int64) error {
	b.ids = append(b.ids[:0], make([]uint32, len(items))...)
	if err := b.table.Lookup(items, b.ids); err != nil {
		return err
	}
	b.weights = append(b.weights, make([]int64, b.table.Len()-len(b.weights))...)
	for i, weight := range weights {
		b.weights[b.ids[i]] += weight
	}
	if b.table.Size() > min(b.room.Memory/2, 1<<30) {
		return b.writeOut()
	}
	return nil
}

func (b *bag) size() int {
	if b.spill != nil {
		return math.MaxInt32
	}
	return b.table.Size() + 8*len(b.weights)
}

func (b *bag) writeOut() (err error) {
	if b.spill == nil {
		if b.spill, err = scratch.NewTempFile(b.room.TempDir); err != nil {
			return err
		}
	}
	out := bufio.NewWriterSize(b.spill, record.BlockSize)
	var value [binary.MaxVarintLen64]byte
	written := 0
	for id, weight := range b.weights {
		n, _ := out.Write(record.AppendPair(out.AvailableBuffer(), b.table.Key(id), binary.AppendVarint(value[:0], weight)))
		written += n
	}
	b.room.Stats.Update(func(r *stats.Report) { r.SpilledBytes += int64(written) })
	b.table.Reset()
	b.weights = b.weights[:0]
	return out.Flush() // reports any failed Write
}

// drain calls use once for each item, and leaves the bag empty.
func (b *bag) drain(use func(item []byte, weight int64) error) error {
	if b.spill != nil {
		return b.drainSpilled(use)
	}
	for id, weight := range b.weights {
		if err := use(b.table.Key(id), weight); err != nil {
			return err
		}
	}
	if b.table.Len() > smallBag {
		b.table.Free()
	}
	b.table.Reset()
	b.weights = b.weights[:0]
	return nil
}

func (b *bag) drainSpilled(use func(item []byte, weight int64) error) error {
	defer b.free()
	if err := b.writeOut(); err != nil {
		return err
	}
	b.table.Free()
	var current []byte
	var total int64
	file := record.NewReader(io.NewSectionReader(b.spill, 0, math.MaxInt64), record.Pairs, record.Position{Name: "a temporary file"}, math.MaxInt32)
	config := b.room
	config.Framing = record.Pairs
	err := sorter.Sort(file, func(block record.Block) error {
		for data := block.Data; len(data) > 0; {
			item, value, rest := record.CutPair(data)
			if current == nil || !bytes.Equal(item, current) {
				if current != nil {
					if err := use(current, total); err != nil {
						return err
					}
				} else {
					current = []byte{}
				}
				current, total = append(current[:0], item...), 0
			}
			weight, _ := binary.Varint(value)
			total, data = total+weight, rest
		}
		return nil
	}, config)
	if err != nil {
		return err
	}
	return use(current, total)
}

func (b *bag) free() {
	b.table.Free()
	b.weights = nil
	if b.spill != nil {
		b.spill.Close()
		b.spill = nil
	}
}
