package relay

import (
	"context"
	"io"
	"slices"
	"sync"
	"time"

	"pipemr/internal/record"
)

// Slot is a task's place in the output.
type Slot struct {
	waiting, started, done bool // guarded by the queue's lock

	mu     sync.Mutex
	direct bool
	held   *Spool // nil if there is nothing
	write  func(record.Block) error
}

// Insert makes a slot that follows after, or a last one if that is nil.
func (q *Queue) Insert(after *Slot) *Slot {
	q.mu.Lock()
	defer q.mu.Unlock()
	at := len(q.slots)
	if after != nil {
		at = slices.Index(q.slots, after) + 1
	}
	s := &Slot{direct: !q.Hold && (q.Unordered || at == 0)}
	q.slots = slices.Insert(q.slots, at, s)
	return s
}

// Start waits until s may run. Earlier slots go first.
func (q *Queue) Start(s *Slot) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	s.waiting = true
	for ; q.ctx.Err() == nil; q.changed.Wait() {
		first := slices.IndexFunc(q.slots, func(s *Slot) bool { return s.waiting })
		if q.running < q.Jobs && q.slots[first] == s && (first < q.window || q.Unordered) {
			s.waiting, s.started = false, true
			q.running++
			q.changed.Broadcast()
			return nil
		}
	}
	return context.Cause(q.ctx)
}

// release counts tasks as no longer running, and wakes all that wait.
func (q *Queue) release(tasks int) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.running -= tasks
	q.changed.Broadcast()
}

// Emit passes a block of s to write, now or when its turn comes.
func (q *Queue) Emit(s *Slot, write func(record.Block) error, block record.Block) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	// The disk is for getting past a slow task. If it is our reader that is slow,
	// running ahead gains nothing.
	for !s.direct && q.store.exhausted() {
		s.mu.Unlock()
		congested := q.congested()
		if s.mu.Lock(); !congested {
			break
		}
	}
	if s.direct {
		return q.pass(write, block)
	}
	if s.held == nil {
		s.held, s.write = q.NewSpool(false), write
	}
	return s.held.Add(block)
}

// Discard forgets the held output of a failed attempt.
func (s *Slot) Discard() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.held != nil {
		s.held.Drop()
		s.held = nil
	}
}

// Finish marks s as complete, and writes all that may now be written.
func (q *Queue) Finish(s *Slot) error {
	if s.started {
		q.release(1)
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	if s.done = true; q.advancing {
		return nil
	}
	q.advancing = true
	for next := q.next(); next != nil; next = q.next() {
		done := next.done
		q.mu.Unlock()
		err := q.flush(next)
		if q.mu.Lock(); err != nil {
			return err
		}
		if done {
			q.slots = slices.DeleteFunc(q.slots, func(s *Slot) bool { return s == next })
			q.changed.Broadcast()
		} else if !next.done {
			break
		}
	}
	q.advancing = false
	return nil
}

// next is a slot whose output is due, or nil.
func (q *Queue) next() *Slot {
	for _, s := range q.slots {
		if s.done || !q.Unordered && !q.Hold {
			return s
		} else if !q.Unordered {
			break
		}
	}
	return nil
}

// flush writes what s holds, and lets it write directly from then on.
func (q *Queue) flush(s *Slot) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.direct = true; s.held == nil {
		return nil
	}
	held := s.held
	defer held.Drop()
	s.held = nil
	held.Finish(io.EOF)
	return record.Each(held.Reader(), func(block record.Block) error { return q.pass(s.write, block) })
}

func (q *Queue) pass(write func(record.Block) error, block record.Block) error {
	q.output.Lock()
	defer q.output.Unlock()
	if q.ctx.Err() != nil {
		return context.Cause(q.ctx)
	}
	return write(block)
}

// congested reports whether a write is under way, and if so waits a moment.
func (q *Queue) congested() bool {
	idle := q.output.TryLock()
	if !idle {
		time.Sleep(2 * time.Millisecond)
		q.output.Lock()
	}
	defer q.output.Unlock()
	return !idle
}
