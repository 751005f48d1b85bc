package sorter

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"slices"

	"pipemr/internal/limits"
	"pipemr/internal/ordered"
	"pipemr/internal/scratch"
	"pipemr/internal/stats"
)

// A run is a sorted sequence of items in a spill file. It is stored in pages, in
// which each item is a varint (twice its size, plus 1 if it repeats), its repeats
// as a varint if so, and its bytes. The index, with the checksums, stays in memory.
type run struct {
	file        *spillFile
	pages       []page
	largestPage int
}

type page struct {
	offset   int64
	size     uint32
	checksum uint32
	// fence is at most the page's first item. Any string of up to maxFence bytes
	// that is above the fence is above all items of earlier pages.
	fence string
}

const (
	pageSize = 32 * limits.KiB
	maxFence = 128
)

// spillFile holds many runs, so that their number costs no descriptors.
type spillFile struct {
	*scratch.TempFile
	size int64
}

func (f *spillFile) read(buf []byte, p page) ([]byte, error) {
	buf = slices.Grow(buf[:0], int(p.size)+slack)[:p.size]
	_, err := f.ReadAt(buf, p.offset)
	if err == nil && crc32.ChecksumIEEE(buf) != p.checksum {
		err = fmt.Errorf("the checksum at byte %d differs", p.offset)
	}
	if err != nil {
		return nil, f.Damaged(err)
	}
	return buf, nil
}

// spills is the runs of one sort, oldest first.
type spills struct {
	Config
	layout layout
	file   *spillFile // where new runs go
	runs   []*run
	// unsorted means that the runs come from inputs whose order nobody checked,
	// so they cannot be cut at keys.
	unsorted bool
}

func newSpills(cfg Config, l layout) *spills { return &spills{Config: cfg, layout: l} }

// write adds the run that fill delivers.
func (s *spills) write(fill func(sink) error) error {
	if s.file == nil {
		file, err := scratch.NewTempFile(s.TempDir)
		if err != nil {
			return err
		}
		s.file = &spillFile{TempFile: file}
	}
	out, before := &runSink{run: run{file: s.file}, header: s.layout.header}, s.file.size
	if err := fill(out); err != nil {
		return err
	}
	s.runs = append(s.runs, &out.run)
	s.Stats.Update(func(r *stats.Report) { r.SpilledBytes += s.file.size - before })
	return nil
}

func (s *spills) close() {
	if s.file != nil {
		_ = s.file.Close() // nothing more is read from it
	}
}

type runSink struct {
	run
	header int
}

func (s *runSink) newWriter(limit int) writer {
	return &runWriter{sink: s, limit: limit, out: newOutput(limit)}
}

type runWriter struct {
	sink  *runSink
	limit int
	turn  ordered.Turn

	out      []byte
	pages    []page // with offsets into out
	pageEnd  int    // a page ends with the item that passes this
	previous []byte // the last item in out
}

func (w *runWriter) begin(turn ordered.Turn) { w.turn = turn }

func (w *runWriter) add(items []item) error {
	for _, it := range items {
		if len(w.out) >= w.pageEnd {
			if len(w.out) >= w.limit {
				if err := w.flush(); err != nil {
					return err
				}
			}
			w.beginPage(it.bytes[w.sink.header:])
		}
		out := w.out
		if it.repeats > 1 {
			out = binary.AppendUvarint(binary.AppendUvarint(out, uint64(2*len(it.bytes)+1)), uint64(it.repeats))
		} else {
			out = binary.AppendUvarint(out, uint64(2*len(it.bytes)))
		}
		w.out = append(out, it.bytes...)
		w.previous = w.out[len(out):]
	}
	return nil
}

func (w *runWriter) beginPage(first []byte) {
	fence := first[:min(len(first), maxFence)]
	if len(w.pages) > 0 {
		fence = fence[:min(len(fence), commonPrefix(fence, w.previous[w.sink.header:])+1)]
	}
	w.pages = append(w.pages, page{offset: int64(len(w.out)), fence: string(fence)})
	w.pageEnd = len(w.out) + pageSize
}

func (w *runWriter) flush() error {
	out, pages := w.out, w.pages
	w.out, w.pages, w.pageEnd = out[:0], pages[:0], 0
	end := int64(len(out))
	for i := range slices.Backward(pages) {
		p := &pages[i]
		p.size, p.checksum = uint32(end-p.offset), crc32.ChecksumIEEE(out[p.offset:end])
		end = p.offset
	}
	if err := w.turn.Wait(); err != nil {
		return err
	}
	r := &w.sink.run
	for _, p := range pages {
		p.offset += r.file.size
		r.pages = append(r.pages, p)
		r.largestPage = max(r.largestPage, int(p.size))
	}
	r.file.size += int64(len(out))
	_, err := r.file.Write(out)
	return err
}
