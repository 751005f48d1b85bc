package aggregate

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"math"
	"slices"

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
	peak    int // the most items that the table has held
	spill   *scratch.Spill

	// Items wait here, end to end, since the table is quicker with many at once.
	queue  []byte
	queued []queuedItem
}

// smallBag is the most items whose slots are worth clearing for each of many tiny groups.
const smallBag = 1 << 9

type queuedItem struct {
	end    int
	weight int64
}

const queueLength = 64

// add adds to the weight of the item that is prefix and then rest.
func (b *bag) add(prefix, rest []byte, weight int64) error {
	b.queue = append(append(b.queue, prefix...), rest...)
	if b.queued = append(b.queued, queuedItem{len(b.queue), weight}); len(b.queued) < queueLength && len(b.queue) < record.BlockSize {
		return nil
	}
	return b.settle()
}

// settle empties the queue into the table.
func (b *bag) settle() error {
	var items [queueLength][]byte
	var ids [queueLength]uint32
	start := 0
	for i, item := range b.queued {
		items[i], start = b.queue[start:item.end], item.end
	}
	if err := b.table.Lookup(items[:len(b.queued)], ids[:]); err != nil {
		return err
	}
	b.weights = append(b.weights, make([]int64, b.table.Len()-len(b.weights))...)
	for i, item := range b.queued {
		b.weights[ids[i]] += item.weight
	}
	b.queue, b.queued = b.queue[:0], b.queued[:0]
	if b.table.Size() > min(b.room.Memory/2, 1<<30) {
		return b.writeOut()
	}
	return nil
}

func (b *bag) size() int {
	if b.spill != nil {
		return math.MaxInt32
	}
	return b.table.Size() + 8*len(b.weights) + len(b.queue)
}

func (b *bag) writeOut() (err error) {
	if b.spill == nil {
		if b.spill, err = scratch.NewSpill(b.room.TempDir); err != nil {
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
	if len(b.queued) <= fewItems && b.table.Len() == 0 && b.spill == nil {
		return b.drainFew(use)
	} else if err := b.settle(); err != nil {
		return err
	} else if b.spill != nil {
		return b.drainSpilled(use)
	}
	for id, weight := range b.weights {
		if err := use(b.table.Key(id), weight); err != nil {
			return err
		}
	}
	if b.peak = max(b.peak, b.table.Len()); b.peak > smallBag && b.table.Len() < b.peak/8 {
		b.table.Free()
		b.peak = 0
	}
	b.table.Reset()
	b.weights = b.weights[:0]
	return nil
}

// fewItems is the most that are quicker to compare with each other than to clear a table for.
const fewItems = 8

func (b *bag) drainFew(use func(item []byte, weight int64) error) error {
	var weights [fewItems]int64
	items, start := make([][]byte, 0, fewItems), 0
	for _, queued := range b.queued {
		item := b.queue[start:queued.end]
		i := slices.IndexFunc(items, func(known []byte) bool { return bytes.Equal(known, item) })
		if i < 0 {
			i, items = len(items), append(items, item)
		}
		weights[i], start = weights[i]+queued.weight, queued.end
	}
	b.queue, b.queued = b.queue[:0], b.queued[:0]
	for i, item := range items {
		if err := use(item, weights[i]); err != nil {
			return err
		}
	}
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
	started := false
	file := record.NewReader(b.spill.Reader(), record.Pairs, record.Position{Name: "a temporary file"}, math.MaxInt32)
	config := b.room
	config.Framing = record.Pairs
	err := sorter.Sort(file, func(block record.Block) error {
		for data := block.Data; len(data) > 0; {
			item, value, rest := record.CutPair(data)
			if started && !bytes.Equal(item, current) {
				if err := use(current, total); err != nil {
					return err
				}
				total = 0
			}
			current, started = append(current[:0], item...), true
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
