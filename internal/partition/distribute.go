package partition

import (
	"cmp"
	"slices"

	"pipemr/internal/arena"
	"pipemr/internal/format"
	"pipemr/internal/limits"
	"pipemr/internal/ordered"
	"pipemr/internal/record"
	"pipemr/internal/stats"
	"pipemr/internal/tally"
)

// A Sink receives each part's records. A block is valid only during the call.
type Sink interface {
	WriteBlock(part int, block record.Block) error
}

// Config says how to distribute.
type Config struct {
	Rule  Rule
	Parts int // 0 if the rule makes as many as it needs
	// Count lets repeated records reach the sink once, with Repeats, in any order.
	Count bool
	// Convert, if set, turns lines into pairs before they are divided. It comes
	// after the counting, so a repeated line is converted once.
	Convert *format.Converter
	// Writers is how many parts the sink can take at once; 0 is 1.
	Writers int
	Stats   *stats.Collector
}

// Distribute passes each record of src to its part.
func Distribute(src record.Source, sink Sink, cfg Config) (err error) {
	out := &buffers{lanes: newLanes(sink, max(cfg.Writers, 1)), parts: make([]record.Block, cfg.Parts), stats: cfg.Stats}
	defer func() { err = cmp.Or(err, out.lanes.close()) }()
	out.stats.Update(func(r *stats.Report) { r.Partitions = make([]stats.Partition, cfg.Parts) })
	workers := make([]scatterer, 2*limits.CPUs()) // so that a core has work while one waits for its turn
	work := func(worker int, block record.Block, turn ordered.Turn) error {
		w := &workers[worker]
		if cfg.Convert != nil {
			var err error
			if w.converted, err = cfg.Convert.Append(w.converted[:0], block); err != nil {
				return err
			}
			block.Data, block.Framing = w.converted, record.Pairs
		}
		if cfg.Parts == 1 {
			out.count(0, block)
			return sink.WriteBlock(0, block)
		}
		pieces, err := w.scatter(cfg.Rule, block)
		if err != nil {
			return err
		}
		if err := turn.Wait(); err != nil {
			return err
		}
		return out.add(pieces)
	}

	switch {
	case cfg.Count:
		err = counted(src, func(block record.Block) error { return work(0, block, ordered.Turn{}) })
	case cfg.Parts == 1:
		err = ordered.Blocks(1, src, work)
	default:
		err = ordered.Blocks(len(workers), record.Renumber(src), work)
	}
	if err != nil {
		return err
	}
	return out.flush()
}

func counted(src record.Source, use func(record.Block) error) error {
	counter := tally.NewCounter(int(min(limits.Memory()/16/limits.Size(limits.CPUs()), 64*limits.MiB)), use)
	defer counter.Free()
	if err := record.Each(src, counter.Add); err != nil {
		return err
	}
	return counter.Flush()
}

// buffers collects each part's records into blocks.
type buffers struct {
	lanes *lanes
	parts []record.Block
	held  int // bytes, in all parts
	stats *stats.Collector
}

// maxHeld bounds the records that wait in buffers, however many parts there are.
const maxHeld = 16 * limits.MiB

func (b *buffers) add(pieces []piece) error {
	for _, piece := range pieces {
		for piece.part >= len(b.parts) {
			b.parts = append(b.parts, record.Block{})
		}
		p := &b.parts[piece.part]
		if piece.Repeats != nil || p.Repeats != nil {
			p.Repeats = append(repeatsOf(*p), repeatsOf(piece.Block)...)
		}
		p.Data = append(arena.Grow(p.Data, len(piece.Data)), piece.Data...)
		p.Framing, p.Records = piece.Framing, p.Records+piece.Records
		if b.held += len(piece.Data); len(p.Data) >= record.BlockSize {
			if err := b.flushPart(piece.part); err != nil {
				return err
			}
		}
	}
	if b.held > maxHeld {
		return b.flush()
	}
	return nil
}

func repeatsOf(block record.Block) []uint32 {
	if block.Repeats == nil {
		return slices.Repeat([]uint32{1}, block.Records)
	}
	return block.Repeats
}

func (b *buffers) flush() error {
	for part := range b.parts {
		if err := b.flushPart(part); err != nil {
			return err
		}
	}
	return nil
}

func (b *buffers) flushPart(part int) error {
	block := b.parts[part]
	if block.Records == 0 {
		b.parts[part].Data = nil // or sorted input would leave a large buffer in every part
		return nil
	}
	b.held -= len(block.Data)
	b.parts[part] = record.Block{}
	// Among many parts, a large buffer would mostly lie idle.
	if spare := b.lanes.buffer(); cap(spare) <= 4*maxHeld/len(b.parts) || len(b.parts)*record.BlockSize <= 4*maxHeld {
		b.parts[part].Data = spare
	}
	b.count(part, block)
	return b.lanes.send(part, block)
}

func (b *buffers) count(part int, block record.Block) {
	b.stats.Update(func(r *stats.Report) {
		records, bytes := block.Total()
		r.OutputRecords += int64(records)
		r.OutputBytes += int64(bytes)
		if part < len(r.Partitions) {
			r.Partitions[part].Records += int64(records)
			r.Partitions[part].Bytes += int64(bytes)
		}
	})
}
