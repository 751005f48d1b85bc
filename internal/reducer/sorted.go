package reducer

import (
	"bytes"
	"cmp"

	"pipemr/internal/aggregate"
	"pipemr/internal/limits"
	"pipemr/internal/ordered"
	"pipemr/internal/record"
)

// workerMemory is the most that the groups of an ordinary block need.
const workerMemory = 16 * limits.MiB

// aggregateGroups aggregates grouped records, a block on each worker. The first
// and last group of a block may go on in its neighbours, so they go to edges as
// partial results. The worker prints those in between. With partialKeys, src itself
// holds partial results, which fall into groups by those keys.
func (r *reduction) aggregateGroups(src record.Source, partialKeys *keys, plan aggregate.Plan, edges *merger) error {
	workers := make([]*blockWorker, min(cmp.Or(r.Room.Workers, limits.CPUs()), max(1, r.Room.Memory/workerMemory)))
	defer func() {
		for _, w := range workers {
			if w != nil {
				w.table.Free()
			}
		}
	}()
	return ordered.Blocks(len(workers), src, func(n int, block record.Block, turn ordered.Turn) error {
		if workers[n] == nil {
			workers[n] = newBlockWorker(r, partialKeys, plan)
		}
		w := workers[n]
		if err := w.aggregate(block); err != nil {
			return err
		} else if err := turn.Wait(); err != nil {
			return err
		}
		return w.deliver(edges)
	})
}

// blockWorker aggregates one block at a time.
type blockWorker struct {
	*batcher
	inner       printer
	groups      cursor
	merges      bool         // its records are partial results
	first, last record.Block // partial results
}

func newBlockWorker(r *reduction, partialKeys *keys, plan aggregate.Plan) *blockWorker {
	plan.Room.Memory = max(plan.Room.Memory, workerMemory) // one block's values need no file
	b := newBatcher(r, plan)
	w := &blockWorker{batcher: b, groups: cursor{keys: r.keys},
		inner: printer{keys: r.keys, table: b.table, out: newOutput(r.keys.framing, nil)}}
	if w.merges = partialKeys != nil; w.merges {
		w.groups.keys, w.inner.census = partialKeys, r
	}
	return w
}

func (w *blockWorker) aggregate(block record.Block) error {
	w.groups.now, w.groups.before = nil, nil
	for data := block.Data; len(data) > 0; {
		var err error
		if w.merges {
			data, err = w.merge(data)
		} else {
			data = w.fillGrouped(data)
			err = w.commit(block)
		}
		if err != nil {
			return err
		}
	}

	w.first.Data, w.last.Data = w.first.Data[:0], w.last.Data[:0]
	last := w.table.Len() - 1
	err := w.table.Finish(1, last, func(id int, partial []byte) error {
		edge := &w.first
		if id > 0 {
			edge = &w.last
		}
		edge.Data = record.AppendPair(edge.Data, w.inner.identity(id), partial)
		return nil
	})
	w.inner.printRange(1, last)
	w.inner.reset()
	return err
}

// merge takes one partial result off a block's data.
func (w *blockWorker) merge(data []byte) (rest []byte, err error) {
	if !w.groups.continues(data) && w.groups.advance(data) {
		w.inner.begin(w.groups.now.identity)
	}
	_, partial, rest := record.CutPair(data)
	return rest, w.table.Merge(len(w.inner.ends)-1, partial)
}

// fillGrouped is fill that also sets the ids, and finds each key only once.
func (w *blockWorker) fillGrouped(data []byte) (rest []byte) {
	k, n := w.keys, 0
	w.repeats = w.repeats[:0]
	for n < batchSize && len(data) > 0 {
		if k.isBlank(data) {
			data = data[k.framing.Len(data):]
			continue
		}
		if !w.groups.continues(data) && w.groups.advance(data) {
			w.inner.begin(w.groups.now.identity)
		}
		head, keySize, id := w.groups.now.head, len(w.groups.now.identity), uint32(len(w.inner.ends)-1)
		terminator := k.framing.Terminator()
		hasFields := k.firstField && head[len(head)-1] != terminator
		for first := n; n < batchSize && bytes.HasPrefix(data, head) && !k.isBlank(data); n++ {
			size := len(head)
			switch {
			case hasFields:
				size += record.FieldEnd(data[size:], terminator) + 1
				w.names[n], w.rests[n] = data[:keySize], k.trim(data[len(head):size-1])
			case k.firstField:
				w.names[n], w.rests[n] = data[:keySize], nil
			case k.framing == record.Pairs:
				size = record.Pairs.Len(data)
				w.names[n], w.rests[n], _ = record.CutPair(data)
			default:
				w.rests[n] = k.trim(data[:size-1])
			}
			w.space[n], w.ids[n] = data[:size], id
			if (n-first)%repeatCheck == 1 {
				if more := record.Copies(data, size); more > 0 {
					w.repeats = append(w.repeats, aggregate.Repeat{Index: n, More: more})
					size += more * size
				}
			}
			data = data[size:]
		}
	}
	w.framed = w.space[:n]
	return data
}

func (w *blockWorker) deliver(edges *merger) error {
	if err := edges.add(w.first); err != nil {
		return err
	}
	if inner := w.inner.out; inner.Records > 0 {
		if err := edges.printAll(); err != nil {
			return err
		}
		edges.groups.now = nil // under --grouped its key may come again
		edges.out.Data, edges.out.Records = append(edges.out.Data, inner.Data...), edges.out.Records+inner.Records
		inner.Data, inner.Records = inner.Data[:0], 0
		if err := edges.out.flush(); err != nil {
			return err
		}
	}
	return edges.add(w.last)
}
