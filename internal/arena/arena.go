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
