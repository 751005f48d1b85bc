package sorter

import (
	"encoding/binary"
	"slices"
	"sort"

	"pipemr/internal/limits"
	"pipemr/internal/ordered"
)

// mergeInto merges all runs. While they are too many for a page of each to fit in
// memory, it merges neighbours into fewer and longer runs in new files.
func (s *spills) mergeInto(out sink) error {
	for {
		groups := s.groups()
		if len(groups) == 1 {
			return s.mergeRuns(s.runs, out)
		}
		if err := s.mergePass(groups); err != nil {
			return err
		}
	}
}

func (s *spills) mergePass(groups [][]*run) error {
	defer s.files.close()
	s.files, s.runs = newSpillFiles(), nil
	for _, group := range groups {
		var size int64
		for _, r := range group {
			size += r.size
		}
		if err := s.write(size, func(out sink) error { return s.mergeRuns(group, out) }); err != nil {
			return err
		}
	}
	return nil
}

// cursorMemory is what a runCursor may hold.
func (r *run) cursorMemory() int { return r.largestPage + cursorBatch*32 }

// groups cuts the runs into sets of at least two that can be merged within half of the memory.
func (s *spills) groups() (groups [][]*run) {
	start, memory := 0, 0
	for i, r := range s.runs {
		if memory += r.cursorMemory(); memory > s.Memory/2 && i-start >= 2 {
			groups = append(groups, s.runs[start:i])
			start, memory = i, r.cursorMemory()
		}
	}
	return append(groups, s.runs[start:])
}

// keyRange is the items from low up to, but not including, high.
type keyRange struct {
	low, high string
	last      bool // there is no high
}

// mergeRuns cuts the runs at the same keys, and lets each worker merge a range by itself.
func (s *spills) mergeRuns(runs []*run, out sink) error {
	memory, pages := 0, 0
	for _, r := range runs {
		memory, pages = memory+r.cursorMemory(), pages+len(r.pages)
	}
	workers := max(1, min(s.Workers, s.Memory/2/memory))
	// A range reads one page too many of each run, so it should hold several of each.
	limit := max(pageSize, min(s.Memory/3/workers, max(2*limits.MiB, 12*pageSize*len(runs))))
	ranges := []keyRange{{last: true}}
	switch {
	case s.unsorted:
		limit = min(limit, limits.MiB)
	case workers == 1: // ranges serve only to release files
		limit = min(limit, limits.MiB)
		ranges = cutRanges(runs, max(pages/(4*mostSpillFiles), 8*len(runs)))
	default:
		ranges = cutRanges(runs, max(limit*2/3/pageSize, 2*len(runs)))
	}

	type worker struct {
		writer
		cursors []runCursor
		tree    loserTree
	}
	crew := make([]worker, workers)
	return ordered.Each(workers, ranges, func(n int, keys keyRange, turn ordered.Turn) error {
		w := &crew[n]
		if w.writer == nil {
			*w = worker{writer: out.newWriter(limit), cursors: make([]runCursor, len(runs))}
		}
		feeds := make([]feed, len(runs))
		for i, r := range runs {
			w.cursors[i].seek(r, keys, s.layout.header)
			feeds[i] = w.cursors[i].next
		}
		w.begin(turn)
		depth := s.layout.header + commonPrefix([]byte(keys.low), []byte(keys.high))
		if err := w.tree.merge(feeds, depth, w.writer); err != nil {
			return err
		} else if err := turn.Wait(); err != nil || keys.last {
			return err
		}
		for _, r := range runs {
			r.releaseBelow(keys.high)
		}
		return nil
	})
}

// cutRanges picks page fences as bounds, so that a range holds about that many pages.
func cutRanges(runs []*run, pages int) (ranges []keyRange) {
	var fences []string
	for _, r := range runs {
		for _, p := range r.pages {
			fences = append(fences, p.fence)
		}
	}
	slices.Sort(fences)
	low := ""
	for i := pages; i < len(fences); i += pages {
		if fences[i] != low {
			ranges = append(ranges, keyRange{low: low, high: fences[i]})
			low = fences[i]
		}
	}
	return append(ranges, keyRange{low: low, last: true})
}

const cursorBatch = 128

// runCursor is a feed of the items that one run has in one key range.
type runCursor struct {
	pages  []page
	keys   keyRange
	header int

	buf   []byte
	rest  []byte // of the page in buf
	items []item
}

func (c *runCursor) seek(r *run, keys keyRange, header int) {
	c.pages, c.keys, c.header, c.rest = r.pages, keys, header, nil
	if !keys.last {
		c.pages = c.pages[:r.pagesBefore(keys.high)]
	}
	if keys.low != "" {
		c.pages = c.pages[max(0, r.pagesBefore(keys.low)-1):]
	}
}

func (c *runCursor) next() (items []item, err error) {
	for len(items) == 0 && (len(c.rest) > 0 || len(c.pages) > 0) {
		if len(c.rest) == 0 {
			if c.buf, err = c.pages[0].read(c.buf); err != nil {
				return nil, err
			}
			c.rest, c.pages = c.buf, c.pages[1:]
		}
		items = c.decode()
		if c.keys.low != "" {
			if items = items[c.countBelow(items, c.keys.low):]; len(items) > 0 {
				c.keys.low = ""
			}
		}
		if !c.keys.last && len(c.pages) == 0 {
			if below := c.countBelow(items, c.keys.high); below < len(items) {
				items, c.rest = items[:below], nil
			}
		}
	}
	return items, nil
}

func (c *runCursor) countBelow(items []item, bound string) int {
	return sort.Search(len(items), func(i int) bool { return string(items[i].bytes[c.header:]) >= bound })
}

func (c *runCursor) decode() []item {
	items, rest := c.items[:0], c.rest
	for len(rest) > 0 && len(items) < cursorBatch {
		head, n := binary.Uvarint(rest)
		repeats := uint64(1)
		if rest = rest[n:]; head&1 != 0 {
			repeats, n = binary.Uvarint(rest)
			rest = rest[n:]
		}
		items, rest = append(items, item{rest[:head/2], uint32(repeats)}), rest[head/2:]
	}
	c.items, c.rest = items, rest
	return items
}
