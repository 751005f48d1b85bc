// Package relay runs tasks at once and passes their output on in order, as it comes.
//
// Each task has a Slot. The first slot writes straight through; the others spool,
// in bounded memory and then on disk, until they are first. A task starts only
// while it is near the first, which bounds what is spooled. Slots can be inserted,
// because a compressed file's splits are found only as it is read, while later
// files are already at work.
package relay

import (
	"cmp"
	"context"
	"sync"

	"pipemr/internal/limits"
	"pipemr/internal/record"
	"pipemr/internal/stats"
)

const (
	// memoryPerCPU lets each busy core keep a usual split, and half as much again.
	memoryPerCPU = 48 * limits.MiB
	// descriptorsPerJob counts a running command's, its input, a spool on each side
	// of it, and a later input that is waiting its turn.
	descriptorsPerJob = 10
)

// Config describes a Queue. The zero value of each field is its default.
type Config struct {
	Jobs      int // lowered to what ulimit -n allows
	Unordered bool
	Hold      bool // a task's output is written only once the task has finished
	Memory    int64
	TempDir   string
	Stats     *stats.Collector
}

// Queue decides when tasks run and when their output is written.
type Queue struct {
	Config
	ctx    context.Context
	fail   context.CancelCauseFunc
	tasks  sync.WaitGroup
	store  *store
	window int        // how many slots may hold output
	output sync.Mutex // held during each write

	mu        sync.Mutex
	changed   sync.Cond
	slots     []*Slot
	running   int
	advancing bool // a goroutine is writing out slots
}

// Run calls dispatch and waits for the tasks that it starts with Go. The first
// failure cancels their context and is returned at once, since goroutines may be
// stuck on the input or the output.
func Run(ctx context.Context, config Config, dispatch func(context.Context, *Queue) error) error {
	q := &Queue{Config: config}
	q.ctx, q.fail = context.WithCancelCause(ctx)
	defer q.fail(nil)
	q.changed.L = &q.mu
	q.Jobs = max(1, min(cmp.Or(q.Jobs, limits.CPUs()), limits.OpenFiles()/descriptorsPerJob))
	q.window = q.Jobs + min(3*q.Jobs+8, max(1, limits.OpenFiles()-q.Jobs*descriptorsPerJob))
	q.store = &store{tempDir: q.TempDir, unused: cmp.Or(q.Memory, min(int64(limits.CPUs())*memoryPerCPU, int64(limits.Memory())/4))}
	defer context.AfterFunc(q.ctx, func() { q.release(0) })()

	done := make(chan struct{})
	q.Go(func() error { return dispatch(q.ctx, q) })
	go func() {
		q.tasks.Wait()
		close(done)
	}()
	select {
	case <-done:
	case <-q.ctx.Done():
	}
	if q.ctx.Err() == nil { // otherwise a goroutine may still be using the memory
		for _, memory := range q.store.arenas {
			memory.Free()
		}
	}
	return context.Cause(q.ctx)
}

// Go runs work in a goroutine that Run waits for.
func (q *Queue) Go(work func() error) {
	q.tasks.Go(func() {
		if err := work(); err != nil {
			q.fail(err)
		}
	})
}

// Add waits until another task may run, and starts it. What the task emits goes to
// write, one call at a time, after the output of the tasks added before it.
func (q *Queue) Add(write func(record.Block) error, task func(emit func(record.Block) error) error) error {
	s := q.Insert(nil)
	if err := q.Start(s); err != nil {
		return err
	}
	q.Go(func() error {
		if err := task(func(block record.Block) error { return q.Emit(s, write, block) }); err != nil {
			return err
		}
		return q.Finish(s)
	})
	return nil
}
