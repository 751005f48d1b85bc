package reducer

import (
	"bytes"
	"fmt"

	"pipemr/internal/format"
	"pipemr/internal/record"
	"pipemr/internal/writable"
)

// pairs is groups, as pairs of these kinds, which are the input's or both Text.
func (r *reduction) pairs(key, value writable.Kind) (record.Source, error) {
	src, err := r.groups()
	to := format.Pairs(key, value)
	// Hadoop's classes see a binary payload by its rendering, not by its encoding.
	fromKey, fromValue := r.Format.Kinds()
	to.Render = fromKey != key || fromValue != value
	converter := format.NewConverter(r.Format, to)
	if src == nil || err != nil || converter.Identity() {
		return src, err
	}
	var from record.Block
	return record.SourceFunc(func(buf []byte) (block record.Block, err error) {
		if from, err = src.Next(from.Data); err != nil {
			return from, err
		}
		block = from
		block.Framing = record.Pairs
		block.Data, err = converter.Append(buf[:0], from)
		return block, err
	}), nil
}

// fold is what to do with the groups of a stream of pairs.
type fold struct {
	begin func(key []byte) error // key is valid until end has returned
	add   func(value []byte, times int64) error
	end   func() error
}

// foldPairs calls f for each group of src, and flushes out.
func foldPairs(src record.Source, out *output, f fold) error {
	var current []byte
	open := false
	err := record.Each(src, func(block record.Block) (err error) {
		for data := block.Data; len(data) > 0; {
			key, value, rest := record.CutPair(data)
			if !open || !bytes.Equal(key, current) {
				if open {
					if err := f.end(); err != nil {
						return err
					}
				}
				current, open = append(current[:0], key...), true
				err = f.begin(current)
			}
			// Sorted pairs repeat a lot, and comparing costs less than parsing.
			size := len(data) - len(rest)
			times := 1 + record.Copies(data, size)
			if err == nil {
				if err = f.add(value, int64(times)); err != nil {
					err = fmt.Errorf("key %.100q: %w", key, err)
				}
			}
			if err != nil {
				return located(block, len(block.Data)-len(data), err)
			}
			data = data[times*size:]
		}
		return nil
	})
	if err != nil {
		return err
	} else if err := f.end(); err != nil {
		return err
	}
	return out.flush()
}

// located adds the place of a record to err, unless a sort or a merge has lost it.
func located(block record.Block, offset int, err error) error {
	if block.Start.Record == 0 {
		return err
	}
	return fmt.Errorf("%v: %w", block.At(offset), err)
}
