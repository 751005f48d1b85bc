package partition

import (
	"cmp"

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
	assigners := make([]assigner, 2*limits.CPUs()) // so that a core has work while one waits for its turn
	work := func(worker int, block record.Block, turn ordered.Turn) error {
		a := &assigners[worker]
		if cfg.Convert != nil {
			var err error
			if a.converted, err = cfg.Convert.Append(a.converted[:0], block); err != nil {
				return err
			}
			block.Data, block.Framing = a.converted, record.Pairs
		}
		if cfg.Parts == 1 {
			out.count(0, block)
			return sink.WriteBlock(0, block)
		}
		if err := a.assign(cfg.Rule, block); err != nil {
			return err
		}
		if err := turn.Wait(); err != nil {
			return err
		}
		return out.add(block, a.ends, a.parts)
	}

	switch {
	case cfg.Count:
		err = counted(src, func(block record.Block) error { return work(0, block, ordered.Turn{}) })
	case cfg.Parts == 1:
		err = ordered.Blocks(1, src, work)
	default:
		err = ordered.Blocks(len(assigners), record.Renumber(src), work)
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

// assigner finds the end and the part of each record in a block.
type assigner struct {
	ends    []int
	parts   []uint32
	scratch []byte

	converted []byte
}

func (a *assigner) assign(rule Rule, block record.Block) error {
	a.ends, a.parts = a.ends[:0], a.parts[:0]
	var (
		texts [256][]byte
		parts [len(texts)]uint32
	)
	for rest := block.Data; len(rest) > 0; {
		n := 0
		for ; n < len(texts) && len(rest) > 0; n++ {
			texts[n], rest = block.Framing.CutKeyed(rest)
			a.ends = append(a.ends, len(block.Data)-len(rest))
		}
		if err := rule(texts[:n], block.Start.Record+int64(len(a.parts)), parts[:n], &a.scratch); err != nil {
			return err
		}
		a.parts = append(a.parts, parts[:n]...)
	}
	return nil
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

func (b *buffers) add(block record.Block, ends []int, parts []uint32) error {
	start := 0
	for i, part := range parts {
		for int(part) >= len(b.parts) {
			b.parts = append(b.parts, record.Block{})
		}
		p := &b.parts[part]
		p.Data, p.Framing = append(p.Data, block.Data[start:ends[i]]...), block.Framing
		if block.Repeats != nil || p.Repeats != nil {
			for len(p.Repeats) <= p.Records {
				p.Repeats = append(p.Repeats, 1)
			}
			if block.Repeats != nil {
				p.Repeats[p.Records] = block.Repeats[i]
			}
		}
		p.Records++
		b.held += ends[i] - start
		if start = ends[i]; len(p.Data) >= record.BlockSize {
			if err := b.flushPart(int(part)); err != nil {
				return err
			}
		}
	}
	if b.held > maxHeld {
		return b.flush()
	}
	return nil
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
	if b.parts[part] = (record.Block{}); len(block.Data) >= record.BlockSize && len(b.parts)*record.BlockSize <= 4*maxHeld {
		b.parts[part].Data = b.lanes.buffer()
	} else if cap(block.Data) <= 4*maxHeld/len(b.parts) {
		b.parts[part].Data = make([]byte, 0, cap(block.Data))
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
