// Package arena provides large blocks of memory outside the Go heap. The garbage
// collector neither scans them nor doubles its target for them, they are backed
// by huge pages where the system offers those, and Free returns them at once.
// This is the only package that uses unsafe.
package arena

import (
	"fmt"
	"unsafe"

	"golang.org/x/sys/unix"
)

const hugePage = 2 << 20

// Arena is zeroed memory that costs nothing until it is touched.
type Arena struct {
	Bytes []byte
}

// New reserves size bytes, all in huge pages.
func New(size int) (*Arena, error) { return NewWithMargins(size, 0) }

// NewWithMargins reserves size bytes, of which margin at each end are left in
// small pages, so that a small job does not pay for clearing huge ones.
func NewWithMargins(size, margin int) (*Arena, error) {
	memory, err := unix.Mmap(-1, 0, max(size, 1), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON|unix.MAP_NORESERVE)
	if err != nil {
		return nil, fmt.Errorf("reserve %d MiB of memory: %w; set a lower limit with -S", size>>20, err)
	}
	if size >= 2*margin+hugePage {
		adviseHugePages(memory[margin : size-margin])
	}
	return &Arena{Bytes: memory}, nil
}

// Free returns the memory, after which no slice of it may be used. It is safe on
// a nil Arena, and to call twice.
func (a *Arena) Free() {
	if a != nil && a.Bytes != nil {
		_ = unix.Munmap(a.Bytes) // fails only for a slice that Mmap did not return
		a.Bytes = nil
	}
}

// View returns memory as a slice of T. T must hold no pointers, and memory must
// be aligned for it.
func View[T any](memory []byte) []T {
	var element T
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(memory))), len(memory)/int(unsafe.Sizeof(element)))
}

// Grow is slices.Grow for large tables on the Go heap. It at least doubles, where
// append adds a quarter and so touches five times the final size, and it asks for
// huge pages, which spare lookups their misses in the page tables.
func Grow[T any](list []T, n int) []T {
	if len(list)+n <= cap(list) {
		return list
	}
	return regrow(list, n)
}

func regrow[T any](list []T, n int) []T {
	grown := make([]T, len(list), max(len(list)+n, 2*cap(list)))
	start := unsafe.Pointer(unsafe.SliceData(grown))
	size, unaligned := cap(grown)*int(unsafe.Sizeof(*new(T))), int(-uintptr(start)%hugePage)
	if size >= unaligned+hugePage {
		adviseHugePages(unsafe.Slice((*byte)(start), size)[unaligned : size-(size-unaligned)%hugePage])
	}
	copy(grown, list)
	return grown
}
