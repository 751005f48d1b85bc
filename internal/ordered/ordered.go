// Package ordered spreads a sequence of tasks over workers whose results must
// come out in the sequence's order. A worker prepares its result in private,
// waits for its turn, and delivers it; so memory is one result for each worker.
// Tasks that have nothing to deliver need not wait.
package ordered

import (
	"errors"
	"io"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"pipemr/internal/eof"
	"pipemr/internal/record"
)

// sequence tracks which tasks have returned.
type sequence struct {
	mu       sync.Mutex
	advanced sync.Cond
	first    atomic.Int64 // the earliest task that has not returned
	returned map[int]bool // the tasks after it that have
	failedAt int
	err      error // of the earliest task that failed
}

func (s *sequence) finish(task int, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err != nil && (s.err == nil || task < s.failedAt) {
		s.err, s.failedAt = err, task
	}
	s.returned[task] = true
	for first := int(s.first.Load()); s.returned[first]; first = int(s.first.Add(1)) {
		delete(s.returned, first)
	}
	s.advanced.Broadcast()
}

func (s *sequence) failure() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.err
}

// Turn is a task's place in the sequence. It lasts until the task returns. The
// zero Turn is that of an only task.
type Turn struct {
	sequence *sequence
	task     int
}

// errAbandoned ends the tasks after a failed one; it is never what Run returns.
var errAbandoned = errors.New("an earlier task failed")

// Wait blocks until all earlier tasks have returned. If one of them failed it
// returns an error, which the task should return without delivering anything.
func (t Turn) Wait() error {
	s := t.sequence
	if s == nil {
		return nil
	}
	due := func() bool { return s.first.Load() == int64(t.task) }
	spinUntil(due)
	s.mu.Lock()
	defer s.mu.Unlock()
	for s.err == nil || s.failedAt > t.task {
		if due() {
			return nil
		}
		s.advanced.Wait()
	}
	return errAbandoned
}

// Run calls take, one call at a time, until that returns io.EOF, and gives each
// task to work on the worker that took it. Workers are numbered from 0. Run
// returns the error of the earliest task that failed.
func Run[T any](workers int, take func(worker int) (T, error), work func(worker int, task T, turn Turn) error) error {
	s := &sequence{returned: map[int]bool{}}
	s.advanced.L = &s.mu
	var (
		taking sync.Mutex
		taken  int
		ended  bool
	)
	next := func(worker int) (task T, turn Turn, err error) {
		if !spinUntil(taking.TryLock) {
			taking.Lock()
		}
		defer taking.Unlock()
		if ended || s.failure() != nil {
			return task, turn, io.EOF
		}
		task, err = take(worker)
		turn, ended = Turn{s, taken}, err != nil
		taken++
		return task, turn, err
	}
	loop := func(worker int) {
		for {
			task, turn, err := next(worker)
			if eof.Clean(err) {
				return
			}
			if err == nil {
				err = work(worker, task, turn)
			}
			s.finish(turn.task, err)
			// Workers that never block would starve the collector, and meanwhile pay for its barriers.
			runtime.Gosched()
		}
	}
	var group sync.WaitGroup
	for worker := 1; worker < workers; worker++ {
		group.Go(func() { loop(worker) })
	}
	loop(0)
	group.Wait()
	return s.err
}

// Each is Run over a slice of tasks.
func Each[T any](workers int, tasks []T, work func(worker int, task T, turn Turn) error) error {
	return Run(min(workers, len(tasks)), func(int) (task T, err error) {
		if len(tasks) == 0 {
			return task, io.EOF
		}
		task, tasks = tasks[0], tasks[1:]
		return task, nil
	}, work)
}

// Blocks is Run over the blocks of src. A block is valid only during work.
func Blocks(workers int, src record.Source, work func(worker int, block record.Block, turn Turn) error) error {
	buffers := make([][]byte, max(workers, 1))
	return Run(workers, func(worker int) (record.Block, error) {
		block, err := src.Next(buffers[worker])
		buffers[worker] = block.Data
		return block, err
	}, work)
}

// patience is about what it costs to put a thread to sleep and wake it again.
const patience = 50 * time.Microsecond

// spinUntil polls ready for a moment, since most waits for another worker are
// shorter than a sleep. It reports whether ready came true.
func spinUntil(ready func() bool) bool {
	if ready() {
		return true
	}
	for start := time.Now(); time.Since(start) < patience; {
		if runtime.Gosched(); ready() {
			return true
		}
	}
	return false
}
