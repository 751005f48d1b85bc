package partition

import (
	"slices"

	"pipemr/internal/arena"
	"pipemr/internal/record"
)

// scatterer is one worker's space for rearranging a block by part. It does all
// that takes time for each record, so that what is left to do in turn is to copy
// one piece for each part.
type scatterer struct {
	ends    []int    // of each record
	parts   []uint32 // of each record
	scratch []byte

	places  []place // by part; all zero between blocks
	pieces  []piece
	data    []byte
	repeats []uint32

	converted []byte
}

// piece is the records of one block that belong to one part.
type piece struct {
	part int
	record.Block
}

// place counts a part's bytes and records, and then says where its next record goes.
type place struct{ bytes, records int }

// scatter returns the pieces of block, which are valid until the next call.
func (s *scatterer) scatter(rule Rule, block record.Block) ([]piece, error) {
	if err := s.assign(rule, block); err != nil {
		return nil, err
	}
	s.pieces = s.pieces[:0]
	start := 0
	for i, part := range s.parts {
		for int(part) >= len(s.places) {
			s.places = append(arena.Grow(s.places, 1), place{})
		}
		p := &s.places[part]
		if p.records == 0 {
			s.pieces = append(s.pieces, piece{part: int(part)})
		}
		p.bytes, p.records, start = p.bytes+s.ends[i]-start, p.records+1, s.ends[i]
	}

	s.data = slices.Grow(s.data[:0], len(block.Data))[:len(block.Data)]
	s.repeats = slices.Grow(s.repeats[:0], len(block.Repeats))[:len(block.Repeats)]
	var next place
	for i := range s.pieces {
		piece := &s.pieces[i]
		size := s.places[piece.part]
		piece.Block = record.Block{Data: s.data[next.bytes:][:size.bytes], Framing: block.Framing, Records: size.records}
		if block.Repeats != nil {
			piece.Repeats = s.repeats[next.records:][:size.records]
		}
		s.places[piece.part], next = next, place{next.bytes + size.bytes, next.records + size.records}
	}

	start = 0
	for i, part := range s.parts {
		p := &s.places[part]
		p.bytes += copy(s.data[p.bytes:], block.Data[start:s.ends[i]])
		if start = s.ends[i]; block.Repeats != nil {
			s.repeats[p.records] = block.Repeats[i]
			p.records++
		}
	}
	for _, piece := range s.pieces {
		s.places[piece.part] = place{}
	}
	return s.pieces, nil
}

// assign finds the end and the part of each record.
func (s *scatterer) assign(rule Rule, block record.Block) error {
	s.ends = slices.Grow(s.ends[:0], block.Records)[:block.Records]
	s.parts = slices.Grow(s.parts[:0], block.Records)[:block.Records]
	var texts [256][]byte
	for done, end := 0, 0; end < len(block.Data); {
		n, _ := block.Framing.Split(block.Data[end:], texts[:])
		for i, framed := range texts[:n] {
			end += len(framed)
			if s.ends[done+i], texts[i] = end, framed[:len(framed)-1]; block.Framing == record.Pairs {
				texts[i], _, _ = record.CutPair(framed)
			}
		}
		if err := rule(texts[:n], block.Start.Record+int64(done), s.parts[done:done+n], &s.scratch); err != nil {
			return err
		}
		done += n
	}
	return nil
}
