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

	probes   [batchSize]slot
	hashes   [batchSize]uint64
	doubtful [batchSize]uint8
	padded   [inlineSize]byte // for a key at the end of its array
	warmth   uint32           // keeps the loads that warm the cache from being optimised away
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
	batchSize  = 256 // so that a uint8 indexes a batch without a check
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

// differs is 0 if the slots hold the same short key, or long keys with the same hash.
func (s *slot) differs(other *slot) uint64 {
	return (s.a ^ other.a) | (s.b ^ other.b) | (s.c ^ other.c) | uint64(s.size^other.size)
}

func hash(a, b, c uint64, size uint32) uint64 {
	return fold(fold(a^seeds[0], b^seeds[1])^seeds[2], c^seeds[3]+uint64(size))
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
		var a, b, c uint64
		if len(key) > inlineSize {
			a = maphash.Bytes(longSeed, key)
		} else {
			words, mask := &t.padded, &masks[len(key)]
			if cap(key) >= inlineSize {
				words = (*[inlineSize]byte)(key[:inlineSize])
			} else {
				copy(words[:], key)
			}
			a = binary.LittleEndian.Uint64(words[:]) & mask[0]
			b = binary.LittleEndian.Uint64(words[8:]) & mask[1]
			c = binary.LittleEndian.Uint64(words[16:]) & mask[2]
		}
		probe, size := &t.probes[uint8(i)], uint32(len(key)+1)
		probe.a, probe.b, probe.c, probe.size = a, b, c, size
		t.hashes[uint8(i)] = hash(a, b, c, size)
	}
}

// guess gives each key the id in its first slot, and returns the keys for which that
// may be wrong. Its loops have no unpredictable branch, so the processor waits for
// all their misses together.
func (t *Table) guess(ids []uint32) (doubtful []uint8) {
	slots, warmth := t.slots, uint32(0)
	mask := uint64(len(slots) - 1)
	for _, at := range t.hashes[:len(ids)] {
		warmth += slots[at&mask].size
	}
	t.warmth = warmth
	var doubts [batchSize]uint8 // 0 or 1
	for i := range ids {
		s := &slots[t.hashes[uint8(i)]&mask]
		doubt := s.differs(&t.probes[uint8(i)]) | uint64(inlineSize+1-s.size)>>31
		ids[i], doubts[uint8(i)] = s.id, uint8((doubt|-doubt)>>63)
	}
	n := 0
	for i, doubt := range doubts[:len(ids)] {
		t.doubtful[uint8(n)] = uint8(i)
		n += int(doubt)
	}
	return t.doubtful[:n]
}

func (t *Table) find(keys [][]byte, ids []uint32) {
	slots := t.slots
	for _, i := range t.guess(ids) {
		probe := &t.probes[i]
		for at := t.hashes[i]; ; at++ {
			s := &slots[at&uint64(len(slots)-1)]
			if s.differs(probe) == 0 && (s.size <= inlineSize+1 || bytes.Equal(t.Key(int(s.id)), keys[i])) {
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
	// Whether a slot is in use cannot be predicted, so those that are move together first.
	used := 0
	for _, s := range t.slots {
		t.slots[used] = s
		used += int(min(s.size, 1))
	}
	for i := range t.slots[:used] {
		old := &t.slots[i]
		at := hash(old.a, old.b, old.c, old.size)
		for slots[at&uint64(len(slots)-1)].size != 0 {
			at++
		}
		slots[at&uint64(len(slots)-1)] = *old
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
