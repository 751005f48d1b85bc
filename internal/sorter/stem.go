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
	shared := skipShared(b.data, b.entries, b.depth, model)
	b.depth += shared
	s.mu.Lock()
	s.bytes = s.bytes[:min(len(s.bytes), shared)]
	s.mu.Unlock()
}
