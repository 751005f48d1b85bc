package sorter

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"slices"
	"sort"

	"pipemr/internal/limits"
	"pipemr/internal/ordered"
	"pipemr/internal/scratch"
	"pipemr/internal/stats"
)

// A run is a sorted sequence of items in spill files. It is stored in pages, in
// which each item is a varint (twice its size, plus 1 if it repeats), its repeats
// as a varint if so, and its bytes. The index, with the checksums, stays in memory.
type run struct {
	pages       []page
	size        int64
	largestPage int
	released    int // pages that will not be read again
}

type page struct {
	file     *spillFile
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

// pagesBefore counts the pages that may hold items below bound.
func (r *run) pagesBefore(bound string) int {
	return sort.Search(len(r.pages), func(i int) bool { return r.pages[i].fence >= bound })
}

// releaseBelow gives up the pages that hold only items below bound.
func (r *run) releaseBelow(bound string) {
	for end := r.pagesBefore(bound) - 1; r.released < end; r.released++ {
		file := r.pages[r.released].file
		if file.pages--; file.pages == 0 {
			_ = file.Close() // nothing more is read from it
		}
	}
}

func (p *page) read(buf []byte) ([]byte, error) {
	buf = slices.Grow(buf[:0], int(p.size)+slack)[:p.size]
	_, err := p.file.ReadAt(buf, p.offset)
	if err == nil && crc32.ChecksumIEEE(buf) != p.checksum {
		err = fmt.Errorf("the checksum at byte %d differs", p.offset)
	}
	if err != nil {
		return nil, p.file.Damaged(err)
	}
	return buf, nil
}

// spillFile holds pages of many runs, so that their number costs no descriptors.
type spillFile struct {
	*scratch.TempFile
	size  int64
	pages int // that may still be read
}

// spillFiles are the files of one set of runs. The first holds the start of each
// run, the next what follows, and so on. So a merge is done with one file after
// another, and the output reuses their space on the disk and in the page cache.
type spillFiles []*spillFile

// mostSpillFiles is how many there are if descriptors are plenty.
const mostSpillFiles = 8

func newSpillFiles() spillFiles {
	return make(spillFiles, max(1, min(limits.OpenFiles()/32, mostSpillFiles)))
}

func (files spillFiles) close() {
	for _, file := range files {
		if file != nil {
			_ = file.Close() // nothing more is read from it
		}
	}
}

// spills is the runs of one sort, oldest first.
type spills struct {
	Config
	layout layout
	files  spillFiles // where new runs go
	runs   []*run
	// unsorted means that the runs come from inputs whose order nobody checked,
	// so they cannot be cut at keys.
	unsorted bool
}

func newSpills(cfg Config, l layout) *spills {
	return &spills{Config: cfg, layout: l, files: newSpillFiles()}
}

// write adds the run that fill delivers, which has about size bytes.
func (s *spills) write(size int64, fill func(sink) error) error {
	out := &runSink{spills: s, share: size/int64(len(s.files)) + 1}
	if err := fill(out); err != nil {
		return err
	}
	s.runs = append(s.runs, &out.run)
	s.Stats.Update(func(r *stats.Report) { r.SpilledBytes += out.size })
	return nil
}

func (s *spills) close() { s.files.close() }

type runSink struct {
	run
	spills *spills
	share  int64 // of the run's bytes, for each file
}

// add writes pages, whose offsets are into data.
func (s *runSink) add(pages []page, data []byte) error {
	files := s.spills.files
	n := 0
	if !s.spills.unsorted {
		n = int(min(s.size/s.share, int64(len(files)-1)))
	}
	if files[n] == nil {
		temp, err := scratch.NewTempFile(s.spills.TempDir)
		if err != nil {
			return err
		}
		files[n] = &spillFile{TempFile: temp}
	}
	file := files[n]
	for _, p := range pages {
		p.file, p.offset = file, p.offset+file.size
		s.pages = append(s.pages, p)
		s.largestPage = max(s.largestPage, int(p.size))
	}
	file.pages += len(pages)
	file.size += int64(len(data))
	s.size += int64(len(data))
	_, err := file.Write(data)
	return err
}

func (s *runSink) newWriter(limit int) writer {
	return &runWriter{sink: s, header: s.spills.layout.header, limit: limit, out: newOutput(limit)}
}

type runWriter struct {
	sink   *runSink
	header int
	limit  int
	turn   ordered.Turn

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
			w.beginPage(it.bytes[w.header:])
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
		fence = fence[:min(len(fence), commonPrefix(fence, w.previous[w.header:])+1)]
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
	return w.sink.add(pages, out)
}
