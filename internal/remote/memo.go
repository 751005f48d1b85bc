package remote

import "sync"

// memo computes a value once for each key, while other keys go ahead.
type memo[V any] struct{ entries sync.Map }

func (m *memo[V]) get(key string, compute func() (V, error)) (V, error) {
	entry, _ := m.entries.LoadOrStore(key, sync.OnceValues(compute))
	return entry.(func() (V, error))()
}
