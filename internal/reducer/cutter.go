package reducer

import (
	"context"
	"io"
	"slices"

	"pipemr/internal/eof"
	"pipemr/internal/record"
)

// cutter cuts grouped records into batches.
type cutter struct {
	ctx    context.Context
	src    record.Source
	groups cursor
	size   int

	block  record.Block
	at     int  // in block
	taken  int  // bytes of the present batch
	ended  bool // the present batch has no more
	failed error
	// unread is set while a batch that was too large to hold reads from the cutter itself.
	unread chan struct{}
}

// batch is the input of one program.
type batch struct {
	first []byte // the text of its first record
	held  []record.Block
	rest  *cutter // nil if all is held
	done  chan struct{}
}

func (c *cutter) next() (*batch, error) {
	if c.unread != nil {
		select {
		case <-c.unread:
		case <-c.ctx.Done():
			return nil, c.ctx.Err()
		}
		// The program may have stopped reading.
		if err := record.Each(c, func(record.Block) error { return nil }); err != nil {
			return nil, err
		}
	}
	c.unread, c.taken, c.ended = nil, 0, false
	b := new(batch)
	for c.taken <= heldBytes {
		block, err := c.Next(nil)
		if eof.Clean(err) && c.taken > 0 {
			return b, nil
		} else if err != nil {
			return nil, err
		}
		if b.held = append(b.held, block); len(b.held) == 1 {
			b.first, _ = block.Framing.CutKeyed(block.Data)
			b.first = slices.Clone(b.first)
		}
	}
	c.unread = make(chan struct{})
	b.rest, b.done = c, c.unread
	return b, nil
}

// Next yields the blocks of the present batch.
func (c *cutter) Next(buf []byte) (record.Block, error) {
	for !c.ended && c.failed == nil && c.at == len(c.block.Data) {
		c.block, c.failed = c.src.Next(c.block.Data)
		c.at = 0
	}
	if c.ended {
		return record.Block{}, io.EOF
	} else if c.failed != nil {
		return record.Block{}, c.failed
	}
	part := record.Block{Framing: c.block.Framing, Start: c.block.Start}
	start := c.at
	for c.at < len(c.block.Data) {
		size, records, fresh := c.groups.run(c.block.Data[c.at:])
		if c.ended = fresh && c.taken >= c.size; c.ended {
			break
		}
		c.at, c.taken, part.Records = c.at+size, c.taken+size, part.Records+records
	}
	if part.Records == 0 {
		return record.Block{}, io.EOF
	}
	if c.block.Start.Offset += int64(c.at - start); c.block.Start.Record > 0 {
		c.block.Start.Record += int64(part.Records)
	}
	part.Data = append(buf[:0], c.block.Data[start:c.at]...)
	return part, nil
}

// Next implements record.Source.
func (b *batch) Next(buf []byte) (record.Block, error) {
	if len(b.held) > 0 {
		block := b.held[0]
		b.held = b.held[1:]
		return block, nil
	} else if b.rest == nil {
		return record.Block{}, io.EOF
	}
	return b.rest.Next(buf)
}

// finish lets the cutter go on. A program that failed may still be reading from it.
func (b *batch) finish(err error) {
	if b.done != nil && err == nil {
		close(b.done)
	}
}
