package sorter

import (
	"slices"
	"sync"

	"pipemr/internal/ordered"
)

// crew is the number of workers that share each pass over a span.
type crew int

const alone crew = 1

// shares calls work on an equal share of entries for each worker, and returns the results.
func shares[T any](c crew, entries []entry, work func(worker int, share []entry) T) []T {
	results := make([]T, c)
	var group sync.WaitGroup
	for worker := range results {
		run := func() {
			results[worker] = work(worker, entries[len(entries)*worker/int(c):len(entries)*(worker+1)/int(c)])
		}
		if worker == len(results)-1 {
			run()
		} else {
			group.Go(run)
		}
	}
	group.Wait()
	return results
}

func (c crew) differingBits(entries []entry) (differing uint64) {
	model := entries[0].prefix
	if c == alone {
		return differingBits(entries, model)
	}
	for _, bits := range shares(c, entries, func(_ int, share []entry) uint64 { return differingBits(share, model) }) {
		differing |= bits
	}
	return differing
}

func (c crew) skipShared(s span, model []byte) int {
	data, depth := s.data, s.depth
	if c == alone {
		return skipShared(data, s.entries, depth, model)
	}
	skipped := shares(c, s.entries, func(_ int, share []entry) int { return skipShared(data, share, depth, model) })
	shared := slices.Min(skipped)
	shares(c, s.entries, func(worker int, share []entry) (_ struct{}) {
		if skipped[worker] > shared {
			loadPrefixes(data, share, depth+shared)
		}
		return
	})
	return shared
}

// minShare is the fewest entries that are worth a goroutine.
const minShare = 8 << 10

// divide cuts a span into spans of at most limit entries, in key order but not
// yet sorted within. All workers share the passes over a span that holds much of
// the data; smaller ones are divided side by side, one worker each.
func divide(all span, limit, workers int) []span {
	large := max(limit, len(all.entries)/(4*workers), 2*minShare)
	coarse := divideUntil(all, large, limit, workers)
	fine := make([][]span, len(coarse))
	indexes := make([]int, len(coarse))
	for i := range indexes {
		indexes[i] = i
	}
	slices.SortFunc(indexes, func(a, b int) int { return len(coarse[b].entries) - len(coarse[a].entries) })
	_ = ordered.Each(workers, indexes, func(_, i int, _ ordered.Turn) error {
		fine[i] = divideUntil(coarse[i], limit, limit, 1)
		return nil
	})
	return slices.Concat(fine...)
}

// divideUntil distributes spans until none has over largest entries, and joins
// neighbouring buckets up to limit entries.
func divideUntil(all span, largest, limit, workers int) (done []span) {
	for pending := []span{all}; len(pending) > 0; {
		s := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		if len(s.entries) <= largest {
			done = append(done, s)
			continue
		}
		first := len(pending)
		pending = s.distribute(pending, limit, crew(max(1, min(workers, len(s.entries)/minShare))))
		slices.Reverse(pending[first:])
	}
	return done
}

// distribute makes one radix pass from entries to spare, and appends the buckets to dst.
func (s span) distribute(dst []span, limit int, c crew) []span {
	differing := c.differingBits(s.entries)
	if differing == 0 {
		differing = s.descend(c)
	}
	if differing == 0 { // all equal, so any cut will do
		for start := 0; start < len(s.entries); start += limit {
			dst = append(dst, s.slice(start, min(start+limit, len(s.entries))))
		}
		return dst
	}

	d, buckets := newDigit(differing, maxDigitBits)
	next := shares(c, s.entries, func(_ int, share []entry) []uint32 {
		sizes := make([]uint32, buckets)
		d.count(share, sizes)
		return sizes
	})
	moved := span{data: s.data, entries: s.spare, spare: s.entries, depth: s.depth}
	start, end := 0, 0
	for bucket := range buckets {
		bucketStart := end
		for _, places := range next {
			places[bucket], end = uint32(end), end+int(places[bucket])
		}
		if end-start > limit && start < bucketStart {
			dst = append(dst, moved.slice(start, bucketStart))
			start = bucketStart
		}
	}
	shares(c, s.entries, func(worker int, share []entry) (_ struct{}) {
		d.scatter(moved.entries, share, next[worker])
		return
	})
	if start < end {
		dst = append(dst, moved.slice(start, end))
	}
	return dst
}

func (s span) slice(start, end int) span {
	s.entries, s.spare = s.entries[start:end], s.spare[start:end]
	return s
}
