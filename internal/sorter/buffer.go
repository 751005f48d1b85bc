package sorter

import (
	"sync"

	"pipemr/internal/arena"
	"pipemr/internal/limits"
)

// buffer holds the items of one run in one arena: their bytes grow from the
// bottom and their entries from the top, and room for a second array of entries
// is kept between them. So any mix of record sizes fills it without passing its limit.
type buffer struct {
	memory  *arena.Arena
	entries []entry // the same memory

	mu          sync.Mutex
	dataSize    int
	entriesUsed int
	depth       int // the least depth of a batch
	stale       int // the first so many entries may cache bytes from another depth
}

// maxBuffer is what an entry's offset can reach.
const maxBuffer = 4*limits.GiB - 4*limits.MiB

func newBuffer(size int) (*buffer, error) {
	for size = min(size, maxBuffer); ; size /= 2 {
		memory, err := arena.NewWithMargins(size/entrySize*entrySize, 256*limits.KiB)
		if err == nil {
			return &buffer{memory: memory, entries: arena.View[entry](memory.Bytes)}, nil
		}
		if size < minMemory { // else try less, as ulimit -v may demand
			return nil, err
		}
	}
}

// slack lets prefixOf read past the last item without touching an entry.
const slack = 8

func (b *buffer) capacity() int { return len(b.memory.Bytes) - slack }
func (b *buffer) room() int     { return b.capacity() - b.dataSize - 2*entrySize*b.entriesUsed }

// add copies a batch in if there is room. Several goroutines may add at once.
func (b *buffer) add(items batch) bool {
	offset, entries, ok := b.reserve(items)
	if !ok {
		return false
	}
	copy(b.memory.Bytes[offset:], items.data)
	for i, e := range items.entries {
		e.offset += uint32(offset)
		entries[i] = e
	}
	return true
}

func (b *buffer) reserve(items batch) (offset int, entries []entry, ok bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if items.footprint() > b.room() {
		return 0, nil, false
	}
	switch {
	case b.entriesUsed == 0 || items.depth < b.depth:
		b.depth, b.stale = items.depth, b.entriesUsed
	case items.depth > b.depth:
		b.stale = b.entriesUsed + len(items.entries)
	}
	offset = b.dataSize
	b.dataSize += len(items.data)
	b.entriesUsed += len(items.entries)
	return offset, b.entries[len(b.entries)-b.entriesUsed:][:len(items.entries)], true
}

// contents returns all items, with their prefixes loaded from one depth.
func (b *buffer) contents(c crew) span {
	top := len(b.entries) - b.entriesUsed
	all := span{data: b.memory.Bytes[:b.dataSize], entries: b.entries[top:], spare: b.entries[top-b.entriesUsed : top], depth: b.depth}
	shares(c, all.entries[b.entriesUsed-b.stale:], func(_ int, share []entry) (_ struct{}) {
		loadPrefixes(all.data, share, all.depth)
		return
	})
	return all
}

func (b *buffer) reset() { b.dataSize, b.entriesUsed, b.stale = 0, 0, 0 }
func (b *buffer) free()  { b.memory.Free() }
