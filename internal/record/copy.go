package record

import (
	"sync"

	"pipemr/internal/eof"
)

var buffers = sync.Pool{New: func() any { return new([BlockSize]byte) }}

// Each calls use with every block of src. A block is valid only during the call.
func Each(src Source, use func(Block) error) error {
	pooled := buffers.Get().(*[BlockSize]byte)
	defer buffers.Put(pooled)
	buf := pooled[:0]
	for {
		block, err := src.Next(buf)
		if eof.Clean(err) {
			return nil
		} else if err != nil {
			return err
		}
		if err := use(block); err != nil {
			return err
		}
		buf = block.Data
	}
}

// Prepend gives away first, unless it is empty, and then the blocks of src.
func Prepend(first Block, src Source) Source {
	return SourceFunc(func(buf []byte) (Block, error) {
		if first.Records == 0 {
			return src.Next(buf)
		}
		block := first
		first = Block{}
		return block, nil
	})
}

// Renumber makes each block's Start.Record its first record's number, from 0,
// across all of src's inputs.
func Renumber(src Source) Source {
	var records int64
	return SourceFunc(func(buf []byte) (Block, error) {
		block, err := src.Next(buf)
		block.Start.Record = records
		records += int64(block.Records)
		return block, err
	})
}
