package tally

import (
	"math"

	"pipemr/internal/arena"
	"pipemr/internal/record"
)

// Counter replaces repeated records by one record and its count, where that pays.
// It changes the order of records, and a record may still come out several times.
type Counter struct {
	table   Table
	counts  []uint32
	framing record.Framing
	memory  int
	emit    func(record.Block) error

	seen    int // records since the last flush
	rest    int // blocks still to pass on uncounted
	backoff int
}

// NewCounter returns a Counter that holds about memory bytes. It passes blocks to
// emit, with Repeats set if it has counted them; they are valid only during the call.
func NewCounter(memory int, emit func(record.Block) error) *Counter {
	return &Counter{memory: min(memory, 1<<30), emit: emit}
}

// Add takes one block.
func (c *Counter) Add(block record.Block) error {
	if block.Repeats != nil || len(block.Data) > c.memory/2 {
		return c.emit(block)
	}
	if c.rest > 0 {
		c.rest--
		return c.emit(block)
	}
	if err := c.count(block); err != nil {
		return err
	}
	if !Promising(c.seen, c.table.Len(), c.table.Size(), c.memory) {
		c.backoff = min(4*c.backoff+4, 256)
		c.rest = c.backoff
		return c.Flush()
	}
	if c.table.Size() > c.memory || c.seen > math.MaxInt32 {
		c.backoff = 0
		return c.Flush()
	}
	return nil
}

func (c *Counter) count(block record.Block) error {
	c.framing = block.Framing
	c.seen += block.Records
	var (
		records [batchSize][]byte
		ids     [len(records)]uint32
	)
	for data := block.Data; len(data) > 0; {
		var n int
		n, data = block.Framing.Split(data, records[:])
		if err := c.table.Lookup(records[:n], ids[:n]); err != nil {
			return err
		}
		counts := append(arena.Grow(c.counts, n), make([]uint32, c.table.Len()-len(c.counts))...)
		for _, id := range ids[:n] {
			counts[id]++
		}
		c.counts = counts
	}
	return nil
}

// Promising guesses whether all distinct keys will fit in memory, given how many
// have been seen, how many of them differ and the size of those. Among n draws from
// v equally likely values about n²/2v are repeats, and skewed data has more.
func Promising(seen, distinct, size, memory int) bool {
	n := float64(distinct)
	capacity := n * float64(memory) / float64(size)
	return float64(seen)-n+1 >= n*n/(2*capacity)
}

// Flush emits all that is held.
func (c *Counter) Flush() error {
	table := &c.table
	for first := 0; first < table.Len(); {
		start, last := table.start(first), first
		for last+1 < table.Len() && table.ends[last+1]-start <= record.BlockSize {
			last++
		}
		block := record.Block{Data: table.keys[start:table.ends[last]], Framing: c.framing, Records: last + 1 - first}
		if c.seen > table.Len() {
			block.Repeats = c.counts[first : last+1]
		}
		if err := c.emit(block); err != nil {
			return err
		}
		first = last + 1
	}
	table.Reset()
	c.counts, c.seen = c.counts[:0], 0
	return nil
}

// Free returns the memory.
func (c *Counter) Free() {
	c.table.Free()
	c.counts = nil
}
