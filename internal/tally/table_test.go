package tally

import (
	"math/rand/v2"
	"testing"
)

func TestTableNumbersKeysAsAMapDoes(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	var table Table
	defer table.Free()
	for range 2 {
		want := map[string]uint32{}
		for range 200 {
			keys := make([][]byte, r.IntN(3*batchSize))
			for i := range keys {
				// Few values at any length, so that keys differ in one byte, in trailing zeros or in length alone.
				key := make([]byte, r.IntN(2*inlineSize), 2*inlineSize)
				for j := len(key); j < cap(key); j++ {
					key[:cap(key)][j] = byte(r.Uint32())
				}
				for range min(len(key), r.IntN(3)) {
					key[r.IntN(len(key))] = 1
				}
				if keys[i] = key; r.IntN(2) == 0 {
					keys[i] = key[:len(key):len(key)]
				}
			}
			ids := make([]uint32, len(keys))
			if err := table.Lookup(keys, ids); err != nil {
				t.Fatal(err)
			}
			for i, key := range keys {
				if _, seen := want[string(key)]; !seen {
					want[string(key)] = uint32(len(want))
				}
				if ids[i] != want[string(key)] || string(table.Key(int(ids[i]))) != string(key) {
					t.Fatalf("%q has the number %d, not %d", key, ids[i], want[string(key)])
				}
			}
		}
		table.Reset()
	}
}
