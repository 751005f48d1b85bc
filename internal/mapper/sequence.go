package mapper

import (
	"context"
	"io"
	"slices"
	"sync"

	"pipemr/internal/format"
	"pipemr/internal/record"
	"pipemr/internal/stats"
)

// A sequence decides when splits run and when their output may be written.
//
// Each split has a slot, and slots are in input order. The first slot writes
// straight to the output; the others spool until they are first. A split starts
// only while it is within window of the first, which bounds what is spooled.
// Slots can be inserted, because a compressed file's splits are found only as it
// is read, while later files are already at work.
type sequence struct {
	out          *output
	store        *store
	stats        *stats.Collector
	jobs, window int
	unordered    bool
	hold         bool // a split's output is written only once the split has succeeded

	mu        sync.Mutex
	changed   sync.Cond
	slots     []*slot
	running   int
	advancing bool // a goroutine is writing out slots
}

type slot struct {
	waiting, done bool // guarded by the sequence's lock

	mu     sync.Mutex
	direct bool
	held   *spool // nil if there is nothing
	form   format.Spec
}

// insert makes a slot that follows after, or a last one if that is nil.
func (q *sequence) insert(after *slot) *slot {
	q.mu.Lock()
	defer q.mu.Unlock()
	at := len(q.slots)
	if after != nil {
		at = slices.Index(q.slots, after) + 1
	}
	s := &slot{direct: !q.hold && (q.unordered || at == 0)}
	q.slots = slices.Insert(q.slots, at, s)
	return s
}

// start waits until s may run. Earlier slots go first.
func (q *sequence) start(ctx context.Context, s *slot) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	s.waiting = true
	for ; ctx.Err() == nil; q.changed.Wait() {
		first := slices.IndexFunc(q.slots, func(s *slot) bool { return s.waiting })
		if q.running < q.jobs && q.slots[first] == s && (first < q.window || q.unordered) {
			s.waiting = false
			q.running++
			q.changed.Broadcast()
			return nil
		}
	}
	return context.Cause(ctx)
}

// release counts a split as no longer running, and wakes all that wait.
func (q *sequence) release(splits int) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.running -= splits
	q.changed.Broadcast()
}

// emit writes or spools a block of s.
func (q *sequence) emit(s *slot, form format.Spec, block record.Block) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	// The disk is for getting past a slow split. If it is our reader that is slow,
	// running ahead gains nothing.
	for !s.direct && q.store.exhausted() {
		s.mu.Unlock()
		congested := q.out.congested()
		if s.mu.Lock(); !congested {
			break
		}
	}
	if s.direct {
		return q.out.write(form, block)
	}
	if s.held == nil {
		s.held, s.form = newSpool(q.store, false), form
	}
	return q.spool(s.held, block)
}

func (q *sequence) spool(to *spool, block record.Block) error {
	spilled, err := to.add(block)
	q.stats.Update(func(r *stats.Report) { r.SpilledBytes += int64(spilled) })
	return err
}

// discard forgets the held output of a failed attempt.
func (s *slot) discard() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.held != nil {
		s.held.drop()
		s.held = nil
	}
}

// finish marks s as complete, and writes all that may now be written.
func (q *sequence) finish(s *slot) error {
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
			q.slots = slices.DeleteFunc(q.slots, func(s *slot) bool { return s == next })
			q.changed.Broadcast()
		} else if !next.done {
			break
		}
	}
	q.advancing = false
	return nil
}

// next is a slot whose output is due, or nil.
func (q *sequence) next() *slot {
	for _, s := range q.slots {
		if s.done || !q.unordered && !q.hold {
			return s
		} else if !q.unordered {
			break
		}
	}
	return nil
}

// flush writes what s holds, and lets it write directly from then on.
func (q *sequence) flush(s *slot) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.direct = true; s.held == nil {
		return nil
	}
	held := s.held
	defer held.drop()
	s.held = nil
	held.finish(io.EOF)
	return record.Each(held.reader(), func(block record.Block) error { return q.out.write(s.form, block) })
}
