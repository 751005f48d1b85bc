// Package cleanup lists what must be undone if the process ends early: children
// to kill and temporary files to remove. A signal can then end a filter at once,
// even while its goroutines are blocked on a pipe.
package cleanup

import (
	"maps"
	"slices"
	"sync"
)

var (
	mu      sync.Mutex
	pending = map[int]func(){}
	lastID  int
	ending  bool

	making sync.RWMutex
)

// Hold keeps the process from ending until release is called, so that no signal
// comes between making a thing and registering its undo, or undoes one that is being
// published. If the process is already ending it never returns. Calls must not nest.
func Hold() (release func()) {
	making.RLock()
	return making.RUnlock
}

// Add registers undo until forget is called. If the process is already ending,
// undo runs at once. It must not call Add or forget itself.
func Add(undo func()) (forget func()) {
	mu.Lock()
	defer mu.Unlock()
	if ending {
		undo()
		return func() {}
	}
	lastID++
	id := lastID
	pending[id] = undo
	return func() {
		mu.Lock()
		defer mu.Unlock()
		delete(pending, id)
	}
}

// Run undoes all that is registered, newest first. It is called just before exit.
func Run() {
	making.Lock() // for good
	mu.Lock()
	defer mu.Unlock()
	ending = true
	for _, id := range slices.Backward(slices.Sorted(maps.Keys(pending))) {
		pending[id]()
	}
	clear(pending)
}
