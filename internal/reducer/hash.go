package reducer

import (
	"cmp"

	"pipemr/internal/aggregate"
	"pipemr/internal/limits"
	"pipemr/internal/ordered"
	"pipemr/internal/record"
	"pipemr/internal/sorter"
	"pipemr/internal/tally"
)

const (
	// A hasher needs leastTable to be worth having, and a table past mostTable gains little.
	leastTable = 2 * limits.MiB
	mostTable  = 512 * limits.MiB
	// trialKeys is how many keys a table takes before it judges whether they repeat.
	trialKeys = 1 << 15
)

// partials aggregates unsorted records in a hash table for each worker. A table
// that is full, or has no use, is emptied into the sorter as pairs of a key and a
// partial result. It returns those, sorted, and how they fall into groups.
func (r *reduction) partials(src record.Source, plan aggregate.Plan) (record.Source, *keys) {
	memory := r.Room.Memory / 6 // growing slices and tables hold up to three times what they use
	workers := min(cmp.Or(r.Room.Workers, limits.CPUs()), max(1, memory/leastTable))
	unsorted := r.pull(func(emit Emit) error {
		hashers := make([]*hasher, workers)
		for i := range hashers {
			hashers[i] = &hasher{batcher: newBatcher(r, plan), out: newOutput(record.Pairs, emit), memory: min(memory/workers, mostTable)}
			defer hashers[i].free()
		}
		err := ordered.Blocks(workers, src, func(worker int, block record.Block, _ ordered.Turn) error {
			return hashers[worker].add(block)
		})
		if err != nil {
			return err
		}
		return ordered.Each(workers, hashers, func(_ int, h *hasher, _ ordered.Turn) error { return h.flush() })
	})

	config := r.Room
	config.Framing, config.Memory = record.Pairs, r.Room.Memory/2
	if plan.HasDistinct() {
		config.Memory /= 2 // a group's distinct values may need a sorter of their own
	}
	if r.keys.framing == record.Pairs {
		config.Key, config.Reverse = r.keys.encode, r.Keys.Reverse
	}
	sorted := r.pull(func(emit Emit) error { return sorter.Sort(unsorted, emit, config) })
	k := &keys{framing: record.Pairs, selector: r.keys.selector, separator: r.keys.separator, firstField: r.keys.lineOrder}
	if k.firstField {
		return r.inOrder(sorted, k), k
	}
	return sorted, k
}

// hasher is one worker's table.
type hasher struct {
	*batcher
	index  tally.Table
	out    *output
	memory int
	seen   int // records in the table

	identities [batchSize][]byte
	encodings  []byte
}

func (h *hasher) add(block record.Block) error {
	for data := block.Data; len(data) > 0; {
		data = h.fill(data)
		if err := h.index.Lookup(h.identify(), h.ids[:]); err != nil {
			return err
		}
		if err := h.commit(block); err != nil {
			return err
		}
		h.seen += len(h.framed)
		size := h.index.Size() + h.table.Size()
		if size > h.memory || h.index.Len() > trialKeys && !tally.Promising(h.seen, h.index.Len(), size, h.memory) {
			if err := h.flush(); err != nil {
				return err
			}
		}
	}
	return nil
}

// identify returns, for each record of the batch, bytes that sort as its group must.
func (h *hasher) identify() [][]byte {
	identities := h.identities[:len(h.framed)]
	switch {
	case h.keys.lineOrder: // with their separators, keys sort as their lines do
		for i := range identities {
			name := h.names[uint8(i)]
			if h.rests[uint8(i)] != nil {
				name = name[:len(name)+1]
			}
			identities[i] = name
		}
	case h.keys.encoded():
		h.encodings = h.encodings[:0]
		for i := range identities {
			start := len(h.encodings)
			h.encodings = h.keys.encode(h.encodings, h.rests[i])
			identities[i] = h.encodings[start:]
		}
	default:
		return h.names[:len(h.framed)]
	}
	return identities
}

func (h *hasher) flush() error {
	err := h.table.Finish(0, 0, func(id int, partial []byte) error { return h.out.pair(h.index.Key(id), partial) })
	if err != nil {
		return err
	}
	h.table.Reset()
	h.index.Reset()
	h.seen = 0
	return h.out.flush()
}

func (h *hasher) free() {
	h.index.Free()
	h.table.Free()
}
