package mapper

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"

	"pipemr/internal/eof"
	"pipemr/internal/input"
	"pipemr/internal/record"
	"pipemr/internal/relay"
)

// mapRanges starts the splits of a plain file, each of which reads its own range.
func (r *run) mapRanges(file input.File) error {
	splits, err := input.BySize(file, r.Input, r.SplitSize, 0)
	if err != nil {
		return err
	}
	var header *record.Block
	if r.Header && len(splits) > 1 {
		if header, err = r.readHeader(file); err != nil {
			return err
		}
	}
	for i, split := range splits {
		slot := r.queue.Insert(nil)
		if err := r.queue.Start(slot); err != nil {
			return err
		}
		t := task{slot: slot, file: file, where: split.String(), open: func() (*feed, error) {
			reader, err := input.Open(split, r.Input)
			switch {
			case err != nil:
				return nil, err
			case i == 0:
				return readerFeed(reader, nil), nil
			case reader.Empty(): // the range lies inside one long record
				return nil, reader.Close()
			}
			return readerFeed(reader, header), nil
		}}
		r.queue.Go(func() error { return r.perform(t) })
	}
	return nil
}

// readHeader returns the first record of file, or nil if it has none.
func (r *run) readHeader(file input.File) (*record.Block, error) {
	reader, err := input.Open(input.Split{File: file}, r.Input)
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	block, err := reader.Next(nil)
	if eof.Clean(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return firstRecord(block), nil
}

func firstRecord(block record.Block) *record.Block {
	block.Data, block.Records = bytes.Clone(block.Data[:block.Framing.Len(block.Data)]), 1
	return &block
}

// rangeHeader is the header that a Range which starts later in file must be given.
func (r *run) rangeHeader(file input.File) (*record.Block, error) {
	if !r.Header || r.Range == nil || r.Range.Start == 0 {
		return nil, nil
	}
	return r.readHeader(file)
}

// mapStream cuts an input that must be read in order. While one split is mapped,
// it reads on to find the next, so that one stream keeps all jobs busy.
func (r *run) mapStream(file input.File, slot *relay.Slot) error {
	header, err := r.rangeHeader(file)
	if err != nil {
		return err
	}
	reader, err := input.Open(input.Split{File: file, Range: r.Range}, r.Input)
	if err != nil {
		return err
	}
	defer reader.Close()
	cutter := input.NewCutter(reader, r.SplitSize, r.Lines, r.Header && header == nil)
	src := record.SourceFunc(func(buf []byte) (record.Block, error) {
		block, err := cutter.Next(buf)
		if err == nil && r.Header && header == nil {
			header = firstRecord(block)
		}
		return block, err
	})
	for first := true; ; first = false {
		at, err := cutter.Begin()
		if atEnd := eof.Clean(err); atEnd && !first {
			return r.queue.Finish(slot)
		} else if err != nil && !atEnd { // an empty input is one split
			return err
		}
		if err := r.queue.Start(slot); err != nil {
			return err
		}
		t := task{slot: slot, file: file, where: file.Name()}
		if !first {
			t.where = describe(at)
		}
		slot = r.queue.Insert(slot)
		if err := r.mapCut(t, feed{src: src, form: reader.Format, header: header}); err != nil {
			return err
		}
	}
}

func describe(start record.Position) string {
	switch {
	case start.Record == 0:
		return fmt.Sprintf("%s, from byte %d", start.Name, start.Offset)
	case start.Binary:
		return fmt.Sprintf("%s, from record %d", start.Name, start.Record)
	}
	return fmt.Sprintf("%s, from line %d", start.Name, start.Record)
}

// mapCut starts t on one split of a stream, and returns once that has been read.
func (r *run) mapCut(t task, split feed) error {
	if r.Jobs == 1 && r.Retries == 0 { // nothing is gained by reading ahead
		split.drain = true
		t.open = func() (*feed, error) { return &split, nil }
		return r.perform(t)
	}
	ahead := r.queue.NewSpool(r.Retries > 0)
	t.open = func() (*feed, error) { return &feed{src: ahead.Reader(), form: split.form, header: split.header}, nil }
	r.queue.Go(func() error {
		err := r.perform(t)
		if err == nil {
			ahead.Drop()
		}
		return err
	})
	err := record.Each(split.src, func(block record.Block) error {
		if err := r.ctx.Err(); err != nil {
			return err
		}
		return ahead.Add(block)
	})
	ahead.Finish(cmp.Or(err, io.EOF))
	return err
}

func skipRest(src record.Source) error {
	return record.Each(src, func(record.Block) error { return nil })
}

// mapWhole maps all inputs as one split.
func (r *run) mapWhole() error {
	t := task{slot: r.queue.Insert(nil), where: "no input"}
	if err := r.queue.Start(t.slot); err != nil {
		return err
	}
	if len(r.Files) > 0 {
		t.file, t.where = r.Files[0], input.Split{File: r.Files[0], Range: r.Range}.String()
	}
	if len(r.Files) > 1 {
		t.where += fmt.Sprintf(" and %d more", len(r.Files)-1)
	}
	piped := slices.ContainsFunc(r.Files, func(file input.File) bool { return !file.Regular })
	if piped && r.Retries > 0 {
		return errors.New("--whole can be retried only on regular files, which can be read again")
	}
	t.open = func() (*feed, error) {
		header, err := r.rangeHeader(t.file)
		if err != nil {
			return nil, err
		}
		chain, err := input.OpenChain(r.Files, r.Range, r.Input)
		if err != nil {
			return nil, err
		}
		all := &feed{src: chain, form: chain.Format, header: header, closer: chain, drain: piped}
		if r.Header && len(r.Files) > 1 {
			all.src = withOneHeader(chain)
		}
		return all, nil
	}
	return r.perform(t)
}

// withOneHeader drops the first record of each file but the first.
func withOneHeader(src record.Source) record.Source {
	seen := false
	return record.SourceFunc(func(buf []byte) (record.Block, error) {
		for {
			block, err := src.Next(buf)
			if err != nil || block.Start.Record != 1 || !seen {
				seen = true
				return block, err
			}
			if size := block.Framing.Len(block.Data); block.Records > 1 {
				block.Start = block.At(size)
				block.Data = block.Data[:copy(block.Data, block.Data[size:])]
				block.Records--
				return block, nil
			}
		}
	})
}
