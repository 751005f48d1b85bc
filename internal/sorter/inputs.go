package sorter

import (
	"bytes"
	"math"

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
		return s.mergeInputs(inputs, 0, out)
	}
	for first := 0; first < len(inputs); first += fanIn {
		group := inputs[first:min(first+fanIn, len(inputs))]
		if err := s.write(0, func(out sink) error { return s.mergeInputs(group, first, out) }); err != nil {
			return err
		}
	}
	return s.mergeInto(out)
}

func (s *spills) mergeInputs(inputs []record.Opener, firstNumber int, out sink) error {
	// The blocks of all inputs together should stay in the cache.
	blockSize := min(max(2*limits.MiB/max(len(inputs), 1), 16*limits.KiB), record.BlockSize)
	feeds := make([]feed, len(inputs))
	for i, open := range inputs {
		src, closer, err := open()
		if err != nil {
			return err
		}
		defer closer.Close()
		in := &inputFeed{layout: &s.layout, src: src, position: uint64(firstNumber + i)}
		in.block.Data = make([]byte, 0, blockSize)
		feeds[i] = in.next
	}
	w := out.newWriter(record.BlockSize)
	w.begin(ordered.Turn{})
	return mergeBranched(feeds, s.Workers, s.layout.header, w)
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
	items, last := f.items[:0], uint64(exhausted)
	for _, e := range b.entries {
		it := e.item(b.data)
		// Sorted records often repeat, and then a merge plays one match for them all.
		if n := len(items) - 1; e.prefix == last && it.repeats == 1 && items[n].repeats < math.MaxUint32 && bytes.Equal(it.bytes, items[n].bytes) {
			items[n].repeats++
		} else {
			items, last = append(items, it), e.prefix
		}
	}
	f.items = items
	return items, nil
}
