// Package tally recognises byte strings that it has seen before, so that a step
// can count repeated records or keys instead of storing and sorting them all.
package tally

import (
	"bytes"
	"encoding/binary"
	"hash/maphash"
	"math/bits"
	"math/rand/v2"

	"pipemr/internal/arena"
)

// Table numbers distinct keys 0, 1, 2... in the order it first sees them. It is
// an open-addressed hash table whose slots hold short keys themselves, so that
// a lookup costs one cache miss. The zero Table is ready; the keys together must
// stay under 4 GiB.
type Table struct {
	slots  []slot
	memory *arena.Arena
	keys   []byte   // end to end
	ends   []uint32 // of each key in keys

	probes [batchSize]slot
	hashes [batchSize]uint64
	warmth uint32 // keeps the loads that warm the cache from being optimised away
}

// slot holds a key of up to inlineSize bytes padded with zeros, or a longer key's hash.
type slot struct {
	a, b, c uint64
	size    uint32 // the key's length plus 1; 0 marks an empty slot
	id      uint32
}

const (
	inlineSize = 24
	slotSize   = 32
	batchSize  = 256
	firstSlots = 1 << 10
)

// seeds differ from run to run, so that no input is slow every time. Ids do not depend on them.
var (
	seeds    = [4]uint64{rand.Uint64(), rand.Uint64(), rand.Uint64(), rand.Uint64()}
	longSeed = maphash.MakeSeed()
)

// masks[n] keeps the first n bytes of three little-endian words.
var masks = func() (masks [inlineSize + 1][3]uint64) {
	for n := range masks {
		for i := range n {
			masks[n][i/8] |= 0xff << (8 * (i % 8))
		}
	}
	return masks
}()

func fold(x, y uint64) uint64 {
	high, low := bits.Mul64(x, y)
	return high ^ low
}

func (s *slot) hash() uint64 {
	return fold(fold(s.a^seeds[0], s.b^seeds[1])^seeds[2], s.c^seeds[3]+uint64(s.size))
}

// Lookup sets ids[i] to the number of keys[i], adding the keys that are new. It
// fetches the slots of many keys at once, so give it a few dozen or more. It may
// read, but never uses, the bytes between a key's length and its capacity.
func (t *Table) Lookup(keys [][]byte, ids []uint32) error {
	for len(keys) > 0 {
		n := min(len(keys), batchSize)
		if 2*(t.Len()+n) > len(t.slots) {
			if err := t.grow(); err != nil {
				return err
			}
		}
		t.prepare(keys[:n])
		t.find(keys[:n], ids[:n])
		keys, ids = keys[n:], ids[n:]
	}
	return nil
}

func (t *Table) prepare(keys [][]byte) {
	for i, key := range keys {
		probe := &t.probes[i%batchSize]
		probe.size = uint32(len(key) + 1)
		if len(key) > inlineSize {
			probe.a, probe.b, probe.c = maphash.Bytes(longSeed, key), 0, 0
		} else {
			mask := &masks[len(key)]
			if cap(key) < inlineSize {
				var padded [inlineSize]byte
				copy(padded[:], key)
				key = padded[:]
			}
			key = key[:inlineSize]
			probe.a = binary.LittleEndian.Uint64(key) & mask[0]
			probe.b = binary.LittleEndian.Uint64(key[8:]) & mask[1]
			probe.c = binary.LittleEndian.Uint64(key[16:]) & mask[2]
		}
		t.hashes[i%batchSize] = probe.hash()
	}
	// A loop with no unpredictable branch lets the processor wait for all its misses together.
	slots, warmth := t.slots, uint32(0)
	for _, hash := range t.hashes[:len(keys)] {
		warmth += slots[hash&uint64(len(slots)-1)].size
	}
	t.warmth = warmth
}

func (t *Table) find(keys [][]byte, ids []uint32) {
	slots := t.slots
	for i := range ids {
		probe := &t.probes[i%batchSize]
		for at := t.hashes[i%batchSize]; ; at++ {
			s := &slots[at&uint64(len(slots)-1)]
			if (s.a^probe.a)|(s.b^probe.b)|(s.c^probe.c)|uint64(s.size^probe.size) == 0 &&
				(s.size <= inlineSize+1 || bytes.Equal(t.Key(int(s.id)), keys[i])) {
				ids[i] = s.id
				break
			}
			if s.size == 0 {
				*s = *probe
				s.id = uint32(len(t.ends))
				t.keys = append(arena.Grow(t.keys, len(keys[i])), keys[i]...)
				t.ends = append(arena.Grow(t.ends, 1), uint32(len(t.keys)))
				ids[i] = s.id
				break
			}
		}
	}
}

// nextSize takes long steps while memory hardly matters.
func nextSize(slots int) int {
	if slots < 1<<16 {
		return max(4*slots, firstSlots)
	}
	return 2 * slots
}

func (t *Table) grow() error {
	memory, err := arena.New(nextSize(len(t.slots)) * slotSize)
	if err != nil {
		return err
	}
	slots := arena.View[slot](memory.Bytes)
	clear(slots) // a page that is read before it is written faults twice
	for i := range t.slots {
		if old := &t.slots[i]; old.size != 0 {
			at := old.hash()
			for slots[at&uint64(len(slots)-1)].size != 0 {
				at++
			}
			slots[at&uint64(len(slots)-1)] = *old
		}
	}
	t.memory.Free()
	t.slots, t.memory = slots, memory
	return nil
}

// Len is the number of distinct keys.
func (t *Table) Len() int { return len(t.ends) }

// Key returns the key with this number. It is valid until Reset.
func (t *Table) Key(id int) []byte { return t.keys[t.start(id):t.ends[id]] }

func (t *Table) start(id int) uint32 {
	if id == 0 {
		return 0
	}
	return t.ends[id-1]
}

// Size is the memory, in bytes, that the present keys need. Slots come in powers
// of two, so the table may hold up to twice as much.
func (t *Table) Size() int { return len(t.keys) + t.Len()*(2*slotSize+4) }

// Reset forgets all keys, and keeps the memory for the next ones.
func (t *Table) Reset() {
	if t.Len() > 0 {
		clear(t.slots)
	}
	t.keys, t.ends = t.keys[:0], t.ends[:0]
}

// Free forgets all keys and returns the memory.
func (t *Table) Free() {
	t.memory.Free()
	*t = Table{}
}
