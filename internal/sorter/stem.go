package sorter

import (
	"bytes"
	"sync"
)

// stem is the bytes that all items so far start with, such as a date, the scheme
// of a URL or the type code of a key. Passing over them while a batch is in the
// cache saves fetching every item from memory again.
type stem struct {
	mu      sync.Mutex
	bytes   []byte
	started bool
}

const maxStem = 256

// skip shortens the stem to fit b, and loads b's prefixes from its end.
func (s *stem) skip(b *batch) {
	s.mu.Lock()
	if !s.started && len(b.entries) > 0 {
		first := b.entries[0].bytes(b.data)[b.depth:]
		s.bytes, s.started = bytes.Clone(first[:min(len(first), maxStem)]), true
	}
	model := s.bytes
	s.mu.Unlock()
	if len(model) == 0 {
		return
	}
	if len(model) <= prefixSize && allStartWith(b.entries, model) {
		b.depth += len(model)
		loadPrefixes(b.data, b.entries, b.depth)
		return
	}
	shared := skipShared(b.data, b.entries, b.depth, model)
	b.depth += shared
	s.mu.Lock()
	s.bytes = s.bytes[:min(len(s.bytes), shared)]
	s.mu.Unlock()
}

// allStartWith tells from the cached prefixes alone, so start must fit one.
func allStartWith(entries []entry, start []byte) bool {
	model, differing, shortest := prefixOf(start), uint64(0), uint8(prefixSize)
	for _, e := range entries {
		differing, shortest = differing|(e.prefix^model), min(shortest, uint8(e.prefix))
	}
	return differing>>(64-8*len(start)) == 0 && int(shortest) >= len(start)
}
