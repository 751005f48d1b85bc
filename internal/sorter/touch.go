package sorter

// Items lie all over the arena, and Go has no prefetch instruction. So a batch of
// them is read once in a loop so plain that the processor has many misses under
// way at once. The sums mean nothing, but keep the loads from being optimised away;
// inlined, the loops lose their registers and a third of their speed.

// touchBatch is how many items are fetched from memory together.
const touchBatch = 128

// touch starts loading the items' bytes at two offsets into the cache.
//
//go:noinline
func touch(data []byte, entries []entry, near, far int) (sum byte) { //nolint:unparam // see above
	for i := range entries {
		if at := int(entries[i].offset); at+far < len(data) {
			sum += data[at+near] + data[at+far]
		}
	}
	return sum
}

// touchWhole starts loading the start, the middle and the end of each item.
//
//go:noinline
func touchWhole(data []byte, entries []entry) (sum byte) { //nolint:unparam // see above
	for i := range entries {
		if at, size := uint(entries[i].offset), uint(entries[i].size&^countedFlag); at+size < uint(len(data)) {
			sum += data[at] + data[at+size/2] + data[at+size]
		}
	}
	return sum
}
