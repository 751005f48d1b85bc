// Package sorter sorts more records than fit in memory.
//
// Each record first becomes an item: one byte string that compares, as plain
// bytes, the way the record should (item.go). Everything after that knows only
// items. They are collected in an arena and sorted by radix (radix.go); when the
// arena is full it is written to a temporary file as a sorted run (spill.go), and
// the runs are merged at the end (merge.go). Sorting and merging are both cut
// into key ranges that workers deliver in turn, so output starts with the first.
//
// The output is the same whatever the memory limit or the number of workers.
// Temporary files have no names, so none is left however the process ends.
package sorter

import (
	"cmp"
	"sync"

	"pipemr/internal/limits"
	"pipemr/internal/ordered"
	"pipemr/internal/record"
	"pipemr/internal/stats"
	"pipemr/internal/tally"
)

// Config says how to sort, and with what.
type Config struct {
	Framing record.Framing

	// Key, if set, appends to dst the encoded key of a line (without its
	// terminator) or of a pair's key. Encoded keys must be prefix-free. Ties are
	// broken by the whole line, or by the pair's key and then its value.
	Key func(dst, lineOrKey []byte) []byte
	// PrefixFree promises that the records are pairs, and that no key is the start of another.
	PrefixFree bool
	// Reverse reverses that last comparison; Key has its own direction.
	Reverse bool
	// ReverseValues reverses the order of the values among pairs with the same key.
	ReverseValues bool
	// Stable keeps records with equal keys in input order instead.
	Stable bool
	// Unique keeps only the first of the records with equal keys.
	Unique bool

	Memory  int // in bytes; 0 means DefaultMemory
	TempDir string
	Workers int // 0 means one for each core
	Stats   *stats.Collector
}

// DefaultMemory leaves room for the other steps of a pipeline.
func DefaultMemory() int { return int(limits.Memory() / 4) }

const (
	minMemory = 64 * limits.KiB
	// workerMemory is what a worker needs to be worth having: its blocks, its batch and its output.
	workerMemory = 4 * limits.MiB
)

func (c Config) withDefaults() Config {
	if c.Memory == 0 {
		c.Memory = DefaultMemory()
	}
	c.Memory = max(c.Memory, minMemory)
	c.Workers = min(cmp.Or(c.Workers, limits.CPUs()), max(2, c.Memory/workerMemory/4))
	return c
}

// deliverers is the number of workers where they wait for their turns. If all
// cores may be used, a few more than those keep them busy meanwhile.
func (c Config) deliverers() int {
	if c.Workers > 1 && c.Workers == limits.CPUs() {
		return c.Workers + (c.Workers+3)/4
	}
	return c.Workers
}

// Sort passes the records of src to emit in order, one call at a time. It honours
// Block.Repeats. A block is valid only during the call. Nothing is emitted until
// all of src has been read.
func Sort(src record.Source, emit func(record.Block) error, cfg Config) error {
	cfg = cfg.withDefaults()
	s := &sorting{Config: cfg, layout: newLayout(cfg)}
	s.spills = newSpills(cfg, s.layout)
	defer s.spills.close()
	var err error
	if s.buffer, err = newBuffer(cfg.Memory / 4 * 3); err != nil {
		return err
	}
	defer s.buffer.free()

	if err := s.read(src); err != nil {
		return err
	}
	out := &recordSink{layout: s.layout, emit: emit}
	if len(s.spills.runs) == 0 {
		return s.sortInto(out, s.buffer.contents(crew(s.Workers)))
	}
	if err := s.spillBuffer(); err != nil {
		return err
	}
	s.buffer.free()
	return s.spills.mergeInto(out)
}

// sorting is the state of one call of Sort.
type sorting struct {
	Config
	layout layout
	spills *spills
	stem   stem

	filling sync.RWMutex // shared while copying into buffer, exclusive while spilling it
	buffer  *buffer
}

func (s *sorting) read(src record.Source) error {
	type reader struct {
		batch   batch
		counter *tally.Counter
	}
	readers := make([]reader, s.Workers)
	for i := range readers {
		r := &readers[i]
		r.counter = tally.NewCounter(min(s.Memory/8/s.Workers, 64*limits.MiB), func(block record.Block) error {
			return s.add(s.layout.encode(&r.batch, block, 0, 0))
		})
		defer r.counter.Free()
	}

	err := ordered.Blocks(s.Workers, record.Renumber(src), func(worker int, block record.Block, _ ordered.Turn) error {
		r := &readers[worker]
		if s.layout.numbered {
			return s.add(s.layout.encode(&r.batch, block, uint64(block.Start.Record), 1))
		}
		return r.counter.Add(block)
	})
	if err != nil {
		return err
	}
	return ordered.Each(s.Workers, readers, func(_ int, r reader, _ ordered.Turn) error { return r.counter.Flush() })
}

// add copies a batch into the buffer, spilling that as often as it is full.
func (s *sorting) add(b batch) error {
	s.stem.skip(&b)
	for {
		s.filling.RLock()
		added := s.buffer.add(b)
		s.filling.RUnlock()
		if added {
			return nil
		}
		if spilled, err := s.makeRoom(b); spilled || err != nil {
			return err
		}
	}
}

// makeRoom spills the buffer, or else b itself if no empty buffer could hold it.
func (s *sorting) makeRoom(b batch) (spilledBatch bool, err error) {
	s.filling.Lock()
	defer s.filling.Unlock()
	switch {
	case b.footprint() > s.buffer.capacity():
		return true, s.spill(span{data: b.data, entries: b.entries, spare: make([]entry, len(b.entries)), depth: b.depth})
	case b.footprint() > s.buffer.room(): // unless another worker got here first
		return false, s.spillBuffer()
	}
	return false, nil
}

func (s *sorting) spillBuffer() error {
	defer s.buffer.reset()
	return s.spill(s.buffer.contents(crew(s.Workers)))
}

func (s *sorting) spill(all span) error {
	return s.spills.write(int64(len(all.data)), func(out sink) error { return s.sortInto(out, all) })
}

// sortInto sorts the items of all and delivers them to out.
func (s *sorting) sortInto(out sink, all span) error {
	if len(all.entries) == 0 {
		return nil
	}
	type worker struct {
		radix
		writer
	}
	workers := make([]worker, s.deliverers())
	// A range should fit a core's cache from its sorting until it is written.
	rangeBytes := min(max(s.Memory/128, 32*limits.KiB), limits.MiB)
	ranges := divide(all, max(1, rangeBytes/(len(all.data)/len(all.entries)+entrySize)), s.Workers)
	return ordered.Each(len(workers), ranges, func(n int, r span, turn ordered.Turn) error {
		w := &workers[n]
		if w.writer == nil {
			w.writer = out.newWriter(2 * rangeBytes)
		}
		w.begin(turn)
		if err := w.sortInto(w.writer, r); err != nil {
			return err
		}
		return w.flush()
	})
}
