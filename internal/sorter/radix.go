package sorter

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"slices"
)

// span is a set of items that agree in their first depth bytes, and whose entries
// cache the bytes from there.
type span struct {
	data    []byte
	entries []entry
	spare   []entry // as long as entries, and free to overwrite
	depth   int
}

// digit picks the bits of a prefix that one pass distributes by: the highest ones
// in which the prefixes differ, from up to three stretches. Text varies in only
// some bits of each byte, and skipping the others saves a third of the passes.
type digit struct {
	shift0, shift1, shift2 uint8
	mask0, mask1, mask2    uint64
}

const (
	maxDigitBits = 11
	// insertionLimit is the size below which a pass costs more than it saves.
	insertionLimit = 24
)

func newDigit(differing uint64, width int) (d digit, buckets int) {
	var lows, sizes [3]int
	total := 0
	for i := 0; i < 3 && differing != 0 && total < width; i++ {
		high := bits.Len64(differing)
		sizes[i] = min(bits.LeadingZeros64(^(differing << (64 - high))), width-total)
		lows[i] = high - sizes[i]
		differing &= 1<<lows[i] - 1
		total += sizes[i]
	}
	place := func(i, below int) (uint8, uint64) { return uint8(lows[i] - below), (1<<sizes[i] - 1) << below }
	d.shift0, d.mask0 = place(0, sizes[1]+sizes[2])
	d.shift1, d.mask1 = place(1, sizes[2])
	d.shift2, d.mask2 = place(2, 0)
	return d, 1 << total
}

// count adds the number of entries with each digit to sizes.
func (d digit) count(entries []entry, sizes []uint32) {
	s0, s1, s2, m0, m1, m2 := d.shift0&63, d.shift1&63, d.shift2&63, d.mask0, d.mask1, d.mask2
	for i := range entries {
		p := entries[i].prefix
		sizes[p>>s0&m0|p>>s1&m1|p>>s2&m2]++
	}
}

// scatter moves each entry to the next place for its digit.
func (d digit) scatter(dst, entries []entry, next []uint32) {
	s0, s1, s2, m0, m1, m2 := d.shift0&63, d.shift1&63, d.shift2&63, d.mask0, d.mask1, d.mask2
	for _, e := range entries {
		place := &next[e.prefix>>s0&m0|e.prefix>>s1&m1|e.prefix>>s2&m2]
		dst[*place] = e
		*place++
	}
}

// differingBits has a 1 where the prefixes do not all equal model.
func differingBits(entries []entry, model uint64) (differing uint64) {
	for i := range entries {
		differing |= entries[i].prefix ^ model
	}
	return differing
}

// skipShared returns how many bytes from depth all the items share with model,
// and loads the prefixes that follow those. That number is usually known after the
// first batch, so most items are fetched from memory once.
func skipShared(data []byte, entries []entry, depth int, model []byte) (shared int) {
	stale := 0 // entries loaded before the last drop of the number
	for done := 0; done < len(entries); done += touchBatch {
		some := entries[done:min(len(entries), done+touchBatch)]
		if before := len(model); before > 0 {
			touch(data, some, depth, depth+before+prefixSize)
			for _, e := range some {
				model = model[:commonPrefix(e.bytes(data)[depth:], model)]
			}
			if len(model) < before {
				stale = done
			}
		}
		loadPrefixes(data, some, depth+len(model))
	}
	loadPrefixes(data, entries[:stale], depth+len(model))
	return len(model)
}

func commonPrefix(a, b []byte) int {
	n, limit := 0, min(len(a), len(b))
	for ; n+8 <= limit; n += 8 {
		if x := binary.LittleEndian.Uint64(a[n:]) ^ binary.LittleEndian.Uint64(b[n:]); x != 0 {
			return n + bits.TrailingZeros64(x)/8
		}
	}
	for n < limit && a[n] == b[n] {
		n++
	}
	return n
}

// descend moves a span whose prefixes are all equal to the depth at which they
// differ. It returns the differing bits, or 0 if the items are all equal.
//
// Shared bytes are skipped in windows that double, so that a long common prefix
// takes few passes and a short one wastes little.
func (s *span) descend(crew crew) (differing uint64) {
	for window := 64; continues(s.entries[0].prefix); window *= 2 {
		s.depth += prefixSize
		model := s.entries[0].bytes(s.data)[s.depth:]
		s.depth += crew.skipShared(*s, model[:min(len(model), window)])
		if differing = crew.differingBits(s.entries); differing != 0 {
			break
		}
	}
	return differing
}

// radix is one worker's most-significant-digit radix sort.
type radix struct {
	spare  []entry
	bounds []uint32 // a stack of the bucket ends of the passes under way
	items  [touchBatch]item
}

// cachedItems is how many items stay in the cache from their sorting until they are written.
const cachedItems = 4 << 10

// sortInto passes the items of s to w in order. After one pass it finishes a few
// buckets at a time, so that breaking ties and writing share one fetch of each item.
func (r *radix) sortInto(w writer, s span) error {
	r.spare = slices.Grow(r.spare[:0], len(s.entries)) // unlike the span's own, this is in the cache
	r.bounds = r.bounds[:0]
	ends, depth := r.distribute(s.data, s.entries, s.depth)
	if ends == nil {
		return r.gather(w, s.data, s.entries, false)
	}
	for start := uint32(0); len(ends) > 0; {
		buckets := 1
		for buckets < len(ends) && ends[buckets-1]-start < touchBatch {
			buckets++
		}
		group := s.entries[start:ends[buckets-1]]
		cached := len(group) <= cachedItems
		if cached {
			touchWhole(s.data, group)
		}
		for _, end := range ends[:buckets] {
			if end-start > 1 {
				r.sortEntries(s.data, s.entries[start:end], depth)
			}
			start = end
		}
		if err := r.gather(w, s.data, group, cached); err != nil {
			return err
		}
		ends = ends[buckets:]
	}
	return nil
}

// distribute makes one pass, and pushes the ends of its buckets onto bounds. It
// returns them, or nil if the items are all equal, and the depth of the prefixes.
func (r *radix) distribute(data []byte, entries []entry, depth int) (ends []uint32, _ int) {
	differing := differingBits(entries, entries[0].prefix)
	if differing == 0 {
		s := span{data: data, entries: entries, depth: depth}
		if differing = s.descend(alone); differing == 0 {
			return nil, 0
		}
		depth = s.depth
	}
	d, buckets := newDigit(differing, min(bits.Len(uint(len(entries)))-1, maxDigitBits))
	r.bounds = append(r.bounds, make([]uint32, buckets)...)
	ends = r.bounds[len(r.bounds)-buckets:]
	d.count(entries, ends)
	var start uint32
	for i, size := range ends {
		ends[i], start = start, start+size
	}
	spare := r.spare[:len(entries)]
	d.scatter(spare, entries, ends)
	copy(entries, spare)
	return ends, depth
}

// sortEntries recurses into all buckets but one that holds most entries, so its
// depth is logarithmic.
func (r *radix) sortEntries(data []byte, entries []entry, depth int) {
	for len(entries) > insertionLimit {
		var (
			ends  []uint32
			start uint32
			most  []entry
		)
		ends, depth = r.distribute(data, entries, depth)
		for _, end := range ends {
			if size := int(end - start); size > len(entries)/2 {
				most = entries[start:end]
			} else if size > 1 {
				r.sortEntries(data, entries[start:end], depth)
			}
			start = end
		}
		r.bounds, entries = r.bounds[:len(r.bounds)-len(ends)], most
	}
	sortFew(data, entries, depth)
}

// sortFew is an insertion sort by prefix, repeated deeper within each run of ties.
func sortFew(data []byte, entries []entry, depth int) {
	tied := false
	for i := 1; i < len(entries); i++ {
		e, j := entries[i], i
		for ; j > 0 && entries[j-1].prefix >= e.prefix; j-- {
			if entries[j-1].prefix == e.prefix {
				tied = true
				break
			}
			entries[j] = entries[j-1]
		}
		entries[j] = e
	}
	for start, end := 0, 1; tied && start < len(entries); start, end = end, end+1 {
		for end < len(entries) && entries[end].prefix == entries[start].prefix {
			end++
		}
		switch ties := entries[start:end]; {
		case len(ties) == 1 || !continues(ties[0].prefix):
		case len(ties) == 2:
			if bytes.Compare(ties[0].bytes(data)[depth:], ties[1].bytes(data)[depth:]) > 0 {
				ties[0], ties[1] = ties[1], ties[0]
			}
		default:
			if s := (span{data: data, entries: ties, depth: depth}); s.descend(alone) != 0 {
				sortFew(data, ties, s.depth)
			}
		}
	}
}

// gather passes the items of sorted entries to w.
func (r *radix) gather(w writer, data []byte, sorted []entry, cached bool) error {
	for entries := range slices.Chunk(sorted, len(r.items)) {
		if !cached {
			touchWhole(data, entries)
		}
		for i, e := range entries {
			r.items[i] = e.item(data)
		}
		if err := w.add(r.items[:len(entries)]); err != nil {
			return err
		}
	}
	return nil
}
