package sorter

import (
	"bytes"
	"encoding/binary"
)

// entry stands for an item while it is sorted, so that most comparisons and all
// moves touch 16 bytes instead of the item.
type entry struct {
	// prefix caches prefixSize bytes of the item from the depth being sorted, padded
	// with zeros, and then how many bytes the item has left, up to 8. Prefixes thus
	// compare as the items do, and equal ones that end in less than 8 are equal items.
	prefix uint64
	offset uint32
	size   uint32 // with countedFlag
}

const (
	entrySize  = 16
	prefixSize = 7
	// countedFlag marks an item whose repeats stand in the four bytes before it.
	countedFlag = 1 << 31
)

// indexLines fills entries with the lines of data, which are items as they stand.
func indexLines(entries []entry, data []byte, terminator byte) {
	at := 0
	for i := range entries {
		size := bytes.IndexByte(data[at:], terminator)
		entries[i] = entry{prefixOf(data[at : at+size]), uint32(at), uint32(size)}
		at += size + 1
	}
}

func (e entry) bytes(data []byte) []byte {
	return data[e.offset : e.offset+e.size&^countedFlag]
}

func (e entry) item(data []byte) item {
	if e.size&countedFlag != 0 {
		return item{e.bytes(data), binary.LittleEndian.Uint32(data[e.offset-4:])}
	}
	return item{e.bytes(data), 1}
}

// prefixOf may read, but ignores, bytes between the length and the capacity of b.
func prefixOf(b []byte) uint64 {
	size := uint(min(len(b), 8))
	if cap(b) < 8 {
		b = append(make([]byte, 0, 8), b...)
	}
	return binary.BigEndian.Uint64(b[:8])&^(^uint64(0)>>(8*size)|0xff) | uint64(size)
}

// continues reports whether items with this prefix have more bytes after it.
func continues(prefix uint64) bool { return prefix&0xff > prefixSize }

// loadPrefixes caches each item's bytes from depth.
func loadPrefixes(data []byte, entries []entry, depth int) {
	for i := range entries {
		e := &entries[i]
		e.prefix = prefixOf(e.bytes(data)[depth:])
	}
}
