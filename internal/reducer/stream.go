package reducer

import (
	"errors"
	"io"

	"pipemr/internal/eof"
	"pipemr/internal/record"
)

// pulled is a Source of the blocks that a goroutine emits.
type pulled struct {
	blocks chan record.Block
	spare  chan []byte
	closed chan struct{}
	err    error // set before blocks is closed
}

var errClosed = errors.New("no more records are wanted")

// pull runs produce ahead of the returned source. Its emit is safe for concurrent use.
func pull(produce func(Emit) error) *pulled {
	p := &pulled{blocks: make(chan record.Block, 2), spare: make(chan []byte, 4), closed: make(chan struct{}), err: io.EOF}
	go func() {
		defer close(p.blocks)
		if err := produce(p.emit); err != nil {
			p.err = err
		}
	}()
	return p
}

// pull is the function pull, for a producer that must end with the reduction.
func (r *reduction) pull(produce func(Emit) error) record.Source {
	p := pull(produce)
	r.closers = append(r.closers, p)
	return p
}

func (p *pulled) emit(block record.Block) error {
	var buf []byte
	select {
	case buf = <-p.spare:
	default:
	}
	block.Data = append(buf[:0], block.Data...)
	select {
	case p.blocks <- block:
		return nil
	case <-p.closed:
		return errClosed
	}
}

func (p *pulled) Next(buf []byte) (record.Block, error) {
	block, ok := <-p.blocks
	if !ok {
		return block, p.err
	}
	ours := block.Data
	block.Data = append(buf[:0], ours...)
	select {
	case p.spare <- ours:
	default:
	}
	return block, nil
}

// Close makes the producer's next emit fail. It does not wait for that.
func (p *pulled) Close() error {
	close(p.closed)
	return nil
}

// inspect passes on the blocks of src that check accepts.
func inspect(src record.Source, check func(record.Block) error) record.Source {
	return record.SourceFunc(func(buf []byte) (record.Block, error) {
		block, err := src.Next(buf)
		if err == nil {
			err = check(block)
		}
		return block, err
	})
}

// peek waits for the first block of src. It returns nil if there is none.
func peek(src record.Source) (record.Source, error) {
	first, err := src.Next(nil)
	if eof.Clean(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return record.Prepend(first, src), nil
}

// output gathers records into blocks.
type output struct {
	record.Block
	emit Emit
}

func newOutput(framing record.Framing, emit Emit) *output {
	return &output{record.Block{Framing: framing, Start: record.Position{Name: "output", Record: 1}}, emit}
}

// added notes that one more record has been appended to Data.
func (o *output) added() error {
	if o.Records++; len(o.Data) < record.BlockSize {
		return nil
	}
	return o.flush()
}

func (o *output) pair(key, value []byte) error {
	o.Data = record.AppendPair(o.Data, key, value)
	return o.added()
}

func (o *output) flush() error {
	if len(o.Data) == 0 {
		return nil
	}
	err := o.emit(o.Block)
	o.Start.Record += int64(o.Records)
	o.Data, o.Records = o.Data[:0], 0
	return err
}
