package sorter

import (
	"bytes"
	"fmt"
	"slices"

	"pipemr/internal/eof"
	"pipemr/internal/limits"
	"pipemr/internal/ordered"
	"pipemr/internal/record"
)

// inputMemory is what a merge allows for each open input.
const inputMemory = 128 * limits.KiB

// Merge passes the records of sorted inputs to emit in order. It does not check
// that they are sorted. Inputs beyond what memory and ulimit -n allow at once are
// merged in groups, through a temporary file.
func Merge(inputs []record.Opener, emit func(record.Block) error, cfg Config) error {
	cfg = cfg.withDefaults()
	s := newSpills(cfg, newLayout(cfg))
	defer s.close()
	s.unsorted = true
	out := &recordSink{layout: s.layout, emit: emit}
	fanIn := max(2, min(limits.OpenFiles(), cfg.Memory/inputMemory))
	if len(inputs) <= fanIn {
		return s.layout.mergeInputs(inputs, 0, out)
	}
	for first := 0; first < len(inputs); first += fanIn {
		group := inputs[first:min(first+fanIn, len(inputs))]
		if err := s.write(0, func(out sink) error { return s.layout.mergeInputs(group, first, out) }); err != nil {
			return err
		}
	}
	return s.mergeInto(out)
}

func (l *layout) mergeInputs(inputs []record.Opener, firstNumber int, out sink) error {
	// The blocks of all inputs together should stay in the cache.
	blockSize := min(max(2*limits.MiB/max(len(inputs), 1), 16*limits.KiB), record.BlockSize)
	feeds := make([]feed, len(inputs))
	for i, open := range inputs {
		src, closer, err := open()
		if err != nil {
			return err
		}
		defer closer.Close()
		in := &inputFeed{layout: l, src: src, position: uint64(firstNumber + i)}
		in.block.Data = make([]byte, 0, blockSize)
		feeds[i] = in.next
	}
	w := out.newWriter(record.BlockSize)
	w.begin(ordered.Turn{})
	return new(loserTree).merge(feeds, l.header, w)
}

// inputFeed is a feed of the items of a Source, a block at a time.
type inputFeed struct {
	layout   *layout
	src      record.Source
	position uint64 // of all its items, so that a stable merge prefers the earlier input

	block record.Block
	space batch
	items []item
}

func (f *inputFeed) next() (_ []item, err error) {
	if f.block, err = f.src.Next(f.block.Data); eof.Clean(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	b := f.layout.encode(&f.space, f.block, f.position, 0)
	f.items = slices.Grow(f.items[:0], len(b.entries))[:len(b.entries)]
	for i, e := range b.entries {
		f.items[i] = e.item(b.data)
	}
	return f.items, nil
}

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
	l := newLayout(cfg)
	in := inputFeed{layout: &l, src: src}
	var previous, kept []byte
	for started := false; ; {
		items, err := in.next()
		if len(items) == 0 {
			return err
		}
		for i, it := range items {
			identity := l.identity(it.bytes)
			if order := bytes.Compare(previous, identity); started && (order > 0 || order == 0 && l.unique) {
				return disorderAt(in.block, i)
			}
			previous, started = identity, true
		}
		kept = append(kept[:0], previous...)
		previous = kept
	}
}

func disorderAt(block record.Block, index int) *Disorder {
	offset := 0
	for range index {
		offset += block.Framing.Len(block.Data[offset:])
	}
	text, _ := block.Framing.CutKeyed(block.Data[offset:])
	return &Disorder{block.At(offset), text}
}
