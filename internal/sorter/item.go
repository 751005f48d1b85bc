package sorter

import (
	"encoding/binary"
	"slices"

	"pipemr/internal/key"
	"pipemr/internal/record"
)

// item is a record in sortable form, and how often it occurs.
type item struct {
	bytes   []byte
	repeats uint32
}

// layout turns records into items and back. An item is
//
//	[header] [encoded key] [position] body
//
// The header is never compared; it says where the body starts. The position is
// there for a stable sort. The body is the line, or the pair's escaped key and
// then its value. A reversed body is escaped and inverted, so that the rest of
// the sorter only ever sorts upward. A plain line is its own item.
type layout struct {
	framing  record.Framing
	key      func(dst, lineOrKey []byte) []byte
	header   int // its size: 0 without a key
	numbered bool
	reversed bool
	unique   bool
	// valuesReversed is like reversed, for a pair's value alone.
	valuesReversed bool
	// verbatim pairs need no escapes, as their keys are prefix-free. The header is the key's length.
	verbatim bool
}

const (
	headerSize   = 4
	positionSize = 6
)

func newLayout(cfg Config) layout {
	l := layout{framing: cfg.Framing, key: cfg.Key, unique: cfg.Unique, valuesReversed: cfg.ReverseValues}
	keepsOrder := cfg.Stable || cfg.Unique
	if l.key == nil && l.framing == record.Pairs && keepsOrder {
		l.key = key.AppendBytes
		if cfg.Reverse {
			l.key = key.AppendReversed
		}
	}
	if l.key != nil {
		l.header, l.numbered = headerSize, keepsOrder
	}
	l.reversed = cfg.Reverse && !l.numbered
	if cfg.PrefixFree && l.key == nil && !l.reversed && !l.valuesReversed {
		l.verbatim, l.header = true, headerSize
	}
	return l
}

// plain reports whether a line is its own item.
func (l *layout) plain() bool { return l.key == nil && !l.reversed && l.framing != record.Pairs }

// plainPairs reports whether an item is just a pair's key and value.
func (l *layout) plainPairs() bool {
	return l.key == nil && !l.reversed && !l.valuesReversed && l.framing == record.Pairs
}

// identity is the part of an item that decides whether two records count as equal.
func (l *layout) identity(item []byte) []byte {
	if l.numbered {
		return item[headerSize : binary.LittleEndian.Uint32(item)-positionSize]
	}
	return item[l.header:]
}

// batch holds the items of one block.
type batch struct {
	data    []byte
	entries []entry
	depth   int    // from which the entries cache bytes
	body    []byte // scratch space
}

// footprint is the room that the batch takes in a buffer.
func (b batch) footprint() int { return len(b.data) + 2*entrySize*len(b.entries) }

// encode returns block's items, using the space of reuse. The result may point
// into block. The first record has the given position, and each next one step more.
func (l *layout) encode(reuse *batch, block record.Block, position, step uint64) batch {
	reuse.entries = slices.Grow(reuse.entries[:0], block.Records)[:block.Records]
	if l.plain() && block.Repeats == nil {
		indexLines(reuse.entries, block.Data, l.framing.Terminator())
		return batch{data: block.Data, entries: reuse.entries}
	}

	data, rest := slices.Grow(reuse.data[:0], len(block.Data)+len(block.Data)/2), block.Data
	if l.plainPairs() && block.Repeats == nil {
		reuse.data, reuse.depth = l.encodePairs(data, rest, reuse.entries), l.header
		return *reuse
	}
	for i := range reuse.entries {
		counted := block.Repeats != nil && block.Repeats[i] > 1
		if counted {
			data = binary.LittleEndian.AppendUint32(data, block.Repeats[i])
		}
		start := len(data)
		data, rest = l.appendItem(data, rest, position, &reuse.body)
		reuse.entries[i] = entry{offset: uint32(start), size: uint32(len(data) - start)}
		if counted {
			reuse.entries[i].size |= countedFlag
		}
		position += step
	}
	loadPrefixes(data, reuse.entries, l.header)
	reuse.data, reuse.depth = data, l.header
	return *reuse
}

// encodePairs is the loop of encode for plainPairs, which is how most of a job's data arrives.
func (l *layout) encodePairs(dst, pairs []byte, entries []entry) []byte {
	for i := range entries {
		start := len(dst)
		text, value, rest := record.CutPair(pairs)
		if l.verbatim {
			dst = append(dst, pairs[:headerSize+len(text)]...)
		} else {
			dst = key.AppendBytes(dst, text)
		}
		dst, pairs = append(dst, value...), rest
		entries[i] = entry{offset: uint32(start), size: uint32(len(dst) - start)}
	}
	loadPrefixes(dst, entries, l.header)
	return dst
}

// appendItem appends the item of the first of records, and returns the other records.
func (l *layout) appendItem(dst, records []byte, position uint64, scratch *[]byte) (_, rest []byte) {
	var text, value []byte
	if l.framing == record.Pairs {
		text, value, rest = record.CutPair(records)
	} else {
		text, rest = l.framing.CutKeyed(records)
	}
	if l.key != nil {
		start := len(dst)
		dst = l.key(append(dst, 0, 0, 0, 0), text)
		if l.numbered {
			dst = binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint16(dst, uint16(position>>32)), uint32(position))
		}
		binary.LittleEndian.PutUint32(dst[start:], uint32(len(dst)-start))
	}
	switch {
	case l.verbatim:
		return append(append(append(dst, records[:headerSize]...), text...), value...), rest
	case l.framing == record.Pairs && l.reversed:
		if *scratch = key.AppendBytes((*scratch)[:0], text); l.valuesReversed {
			*scratch = key.AppendReversed(*scratch, value)
		} else {
			*scratch = append(*scratch, value...)
		}
		return key.AppendReversed(dst, *scratch), rest
	case l.framing == record.Pairs && l.valuesReversed:
		return key.AppendReversed(key.AppendBytes(dst, text), value), rest
	case l.framing == record.Pairs:
		return append(key.AppendBytes(dst, text), value...), rest
	case l.reversed:
		return key.AppendReversed(dst, text), rest
	}
	return append(dst, text...), rest
}

// appendRecord appends the record that item was made from.
func (l *layout) appendRecord(dst, item []byte, scratch *[2][]byte) []byte {
	if l.verbatim {
		keyEnd := headerSize + binary.BigEndian.Uint32(item)
		return append(binary.BigEndian.AppendUint32(append(dst, item[:keyEnd]...), uint32(len(item))-keyEnd), item[keyEnd:]...)
	}
	if l.key != nil {
		item = item[binary.LittleEndian.Uint32(item):]
	}
	if l.reversed {
		item = unreverse(item, scratch)
	}
	if l.framing != record.Pairs {
		return append(append(dst, item...), l.framing.Terminator())
	}
	start := len(dst)
	dst, value := key.CutBytes(append(dst, 0, 0, 0, 0), item)
	binary.BigEndian.PutUint32(dst[start:], uint32(len(dst)-start-4))
	if l.valuesReversed {
		value = unreverse(value, scratch)
	}
	return append(binary.BigEndian.AppendUint32(dst, uint32(len(value))), value...)
}

// unreverse undoes key.AppendReversed. The result is scratch[1], which b may be part of.
func unreverse(b []byte, scratch *[2][]byte) []byte {
	scratch[0] = append(scratch[0][:0], b...)
	key.Invert(scratch[0])
	scratch[1], _ = key.CutBytes(scratch[1][:0], scratch[0])
	return scratch[1]
}
