// Package ordered spreads a sequence of tasks over workers whose results must
// come out in the sequence's order. A worker prepares its result in private,
// waits for its turn, and delivers it; so memory is one result for each worker.
package ordered

import (
	"errors"
	"io"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"pipemr/internal/record"
)

// Turn is a task's place in the sequence. It lasts until the task returns. The
// zero Turn is that of an only task.
type Turn struct {
	previous <-chan struct{} // closed when all earlier tasks have returned
	failure  *atomic.Pointer[error]
}

// errAbandoned ends the tasks after a failed one; it is never what Run returns.
var errAbandoned = errors.New("an earlier task failed")

// Wait blocks until all earlier tasks have returned. If one of them failed it
// returns an error, which the task should return without delivering anything.
func (t Turn) Wait() error {
	if t.previous == nil {
		return nil
	}
	if <-t.previous; t.failure.Load() != nil {
		return errAbandoned
	}
	return nil
}

// Run calls take, one call at a time, until that returns io.EOF, and gives each
// task to work on the worker that took it. Workers are numbered from 0. Run
// returns the error of the earliest task that failed.
func Run[T any](workers int, take func(worker int) (T, error), work func(worker int, task T, turn Turn) error) error {
	var (
		taking  sync.Mutex
		last    = make(chan struct{})
		ended   atomic.Bool
		failure atomic.Pointer[error]
		group   sync.WaitGroup
	)
	close(last)
	loop := func(worker int) {
		for {
			taking.Lock()
			if ended.Load() {
				taking.Unlock()
				return
			}
			task, err := take(worker)
			exhausted := err == io.EOF //nolint:errorlint // only a bare io.EOF is a clean end
			if err != nil {
				ended.Store(true)
			}
			turn, done := Turn{last, &failure}, make(chan struct{})
			last = done
			taking.Unlock()
			if exhausted {
				return
			}

			if err == nil {
				err = work(worker, task, turn)
			}
			if err != nil {
				ended.Store(true)
			}
			if turn.Wait() == nil && err != nil {
				failure.Store(&err)
			}
			close(done)
		}
	}
	for worker := 1; worker < workers; worker++ {
		group.Go(func() { loop(worker) })
	}
	loop(0)
	group.Wait()
	if err := failure.Load(); err != nil {
		return *err
	}
	return nil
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

// Any calls work for each task in no particular order, and returns the first error.
func Any[T any](workers int, tasks []T, work func(worker int, task T) error) error {
	var (
		next  atomic.Int64
		group errgroup.Group
	)
	for worker := range min(workers, len(tasks)) {
		group.Go(func() error {
			for i := int(next.Add(1)) - 1; i < len(tasks); i = int(next.Add(1)) - 1 {
				if err := work(worker, tasks[i]); err != nil {
					next.Store(int64(len(tasks)))
					return err
				}
			}
			return nil
		})
	}
	return group.Wait()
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
