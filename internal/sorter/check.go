package sorter

import (
	"bytes"
	"fmt"

	"pipemr/internal/ordered"
	"pipemr/internal/record"
)

// Disorder is the first record that Check found out of order.
type Disorder struct {
	At     record.Position
	Record []byte // a line without its terminator, or a pair's key
}

func (d *Disorder) Error() string { return fmt.Sprintf("%v: disorder: %s", d.At, d.Record) }

// ExitStatus is sort's status for input that is not sorted.
func (*Disorder) ExitStatus() int { return 1 }

// Check returns a *Disorder unless src is sorted, and under Unique free of equal keys.
func Check(src record.Source, cfg Config) error {
	cfg = cfg.withDefaults()
	l := newLayout(cfg)
	batches := make([]batch, cfg.Workers)
	var last []byte // the item that ended the previous block
	started := false
	return ordered.Blocks(cfg.Workers, src, func(worker int, block record.Block, turn ordered.Turn) error {
		b := l.encode(&batches[worker], block, 0, 0)
		if len(b.entries) == 0 {
			return nil
		}
		inOrder := l.countInOrder(b)
		if err := turn.Wait(); err != nil {
			return err
		}
		if started && !l.mayFollow(last, b.entries[0].bytes(b.data)) {
			inOrder = 0
		}
		if inOrder < len(b.entries) {
			return disorderAt(block, inOrder)
		}
		last, started = append(last[:0], b.entries[inOrder-1].bytes(b.data)...), true
		return nil
	})
}

// countInOrder returns how many items at the start of b are in order.
func (l *layout) countInOrder(b batch) int {
	for i := 1; i < len(b.entries); i++ {
		before, now := b.entries[i-1], b.entries[i]
		// A numbered item's prefix may reach past its identity.
		if (l.numbered || before.prefix >= now.prefix) && !l.mayFollow(before.bytes(b.data), now.bytes(b.data)) {
			return i
		}
	}
	return len(b.entries)
}

func (l *layout) mayFollow(before, now []byte) bool {
	order := bytes.Compare(l.identity(before), l.identity(now))
	return order < 0 || order == 0 && !l.unique
}

func disorderAt(block record.Block, index int) *Disorder {
	offset := 0
	for range index {
		offset += block.Framing.Len(block.Data[offset:])
	}
	text, _ := block.Framing.CutKeyed(block.Data[offset:])
	return &Disorder{block.At(offset), text}
}
