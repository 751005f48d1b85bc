package task

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
)

// Queue hands tasks to hosts in the order in which they were added. Its methods
// are safe for concurrent use, also from a task.
type Queue struct {
	mu      sync.Mutex
	changed sync.Cond // wakes Run
	hosts   []hostState
	stages  map[int]*stage // those with unfinished tasks
	givenUp []failure      // for Run to report, outside the lock
	running int
	holds   int
	turn    int // the host that is offered work first
}

type hostState struct {
	Host
	busy   int
	lost   error
	ctx    context.Context // of its attempts, once Run has begun
	cancel context.CancelCauseFunc
}

// stage keeps its waiting tasks in lines, so that finding work for a host costs
// the same however many tasks only other hosts can run.
type stage struct {
	anywhere   []*ticket
	onHost     map[int][]*ticket
	unfinished int
}

// ticket is a task's place in one or more lines. It is empty once taken.
type ticket struct{ entry *entry }

type entry struct {
	Task
	started  int
	failures int
	failedOn map[int]int
}

type failure struct {
	entry *entry
	err   *Error
}

// NewQueue makes an empty queue. A host has at least one slot.
func NewQueue(hosts ...Host) *Queue {
	q := &Queue{stages: map[int]*stage{}}
	q.changed.L = &q.mu
	for _, host := range hosts {
		host.Slots = max(host.Slots, 1)
		q.hosts = append(q.hosts, hostState{Host: host})
	}
	return q
}

// Add queues tasks, before or during Run.
func (q *Queue) Add(tasks ...Task) {
	q.change(func() {
		for _, task := range tasks {
			if q.stages[task.Stage] == nil {
				q.stages[task.Stage] = &stage{onHost: map[int][]*ticket{}}
			}
			q.stages[task.Stage].unfinished++
			q.place(&entry{Task: task})
		}
	})
}

// Hold keeps Run waiting for more tasks until release is called.
func (q *Queue) Hold() (release func()) {
	q.change(func() { q.holds++ })
	return sync.OnceFunc(func() { q.change(func() { q.holds-- }) })
}

// Lose is Retire that also cancels the host's attempts, with cause.
func (q *Queue) Lose(host int, cause error) (first bool) {
	first = q.Retire(host, cause)
	q.change(func() {
		if cancel := q.hosts[host].cancel; cancel != nil {
			cancel(cause)
		}
	})
	return first
}

// Retire starts nothing more on a host. It reports whether the host was in use until now.
func (q *Queue) Retire(host int, cause error) (first bool) {
	q.change(func() {
		state := &q.hosts[host]
		if first = state.lost == nil; !first {
			return
		}
		state.lost = cause
		noneLeft := !slices.ContainsFunc(q.hosts, func(h hostState) bool { return h.lost == nil })
		for _, s := range q.stages {
			line := s.onHost[host]
			delete(s.onHost, host)
			if noneLeft {
				line, s.anywhere = append(line, s.anywhere...), nil
			}
			for e := take(&line); e != nil; e = take(&line) {
				q.place(e)
			}
		}
	})
	return first
}

func (q *Queue) change(apply func()) {
	q.mu.Lock()
	defer q.mu.Unlock()
	apply()
	q.changed.Signal()
}

// Run works until no task is left, ctx ends, or a task without GiveUp is given
// up, which returns an *Error. No attempt is running when it returns. After a
// nil result it may be called again, for more tasks.
func (q *Queue) Run(ctx context.Context) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	defer context.AfterFunc(ctx, func() { q.change(func() {}) })()

	q.mu.Lock()
	defer q.mu.Unlock()
	for i := range q.hosts {
		q.hosts[i].ctx, q.hosts[i].cancel = context.WithCancelCause(ctx)
	}
	for {
		for len(q.givenUp) > 0 && ctx.Err() == nil {
			failed := q.givenUp[0]
			q.givenUp = q.givenUp[1:]
			if failed.entry.GiveUp == nil {
				stop(failed.err)
				break
			}
			q.mu.Unlock()
			failed.entry.GiveUp(failed.err)
			q.mu.Lock()
			q.finish(failed.entry)
		}
		if ctx.Err() == nil {
			q.dispatch()
		}
		if q.running == 0 && (ctx.Err() != nil || len(q.stages) == 0 && q.holds == 0) {
			return context.Cause(ctx)
		}
		q.changed.Wait()
	}
}

// dispatch fills the free slots, one host after another so that work spreads.
func (q *Queue) dispatch() {
	if len(q.stages) == 0 {
		return
	}
	s := q.stages[slices.Min(slices.Collect(maps.Keys(q.stages)))]
	for idle := 0; idle < len(q.hosts); q.turn = (q.turn + 1) % len(q.hosts) {
		idle++
		if host := &q.hosts[q.turn]; host.lost != nil || host.busy == host.Slots {
			continue
		}
		var next *entry
		if line := s.onHost[q.turn]; len(line) > 0 {
			next = take(&line)
			s.onHost[q.turn] = line
		}
		if next == nil {
			next = take(&s.anywhere)
		}
		if next != nil {
			q.start(next, q.turn)
			idle = 0
		}
	}
}

func take(line *[]*ticket) *entry {
	for len(*line) > 0 {
		first := (*line)[0]
		*line = (*line)[1:]
		if e := first.entry; e != nil {
			first.entry = nil
			return e
		}
	}
	return nil
}

func (q *Queue) start(e *entry, host int) {
	ctx, attempt := q.hosts[host].ctx, Attempt{Number: e.started, Host: host}
	e.started++
	q.hosts[host].busy++
	q.running++
	go func() {
		err := e.Run(ctx, attempt)
		q.change(func() {
			q.hosts[host].busy--
			q.running--
			q.settle(e, host, err)
		})
	}()
}

// settle decides what follows an attempt.
func (q *Queue) settle(e *entry, host int, err error) {
	if err == nil {
		q.finish(e)
		return
	}
	if _, free := errors.AsType[uncounted](err); !free {
		e.failures++
		if _, final := errors.AsType[permanent](err); final || e.failures >= e.Attempts {
			q.giveUp(e, err)
			return
		}
		if e.failedOn == nil {
			e.failedOn = map[int]int{}
		}
		e.failedOn[host]++
	}
	q.place(e)
}

func (q *Queue) finish(e *entry) {
	s := q.stages[e.Stage]
	if s.unfinished--; s.unfinished == 0 {
		delete(q.stages, e.Stage)
	}
}

func (q *Queue) giveUp(e *entry, cause error) {
	q.givenUp = append(q.givenUp, failure{e, &Error{Task: e.Name, Failures: e.failures, Cause: cause}})
}

// place puts a task in line at the living hosts where it has failed least.
func (q *Queue) place(e *entry) {
	s, waiting := q.stages[e.Stage], &ticket{e}
	var best []int
	cause := ErrNoHost
	for i := range q.hosts {
		switch host := &q.hosts[i]; {
		case e.Hosts != nil && !slices.Contains(e.Hosts, i):
		case host.lost != nil:
			cause = fmt.Errorf("%w: %w", ErrNoHost, host.lost)
		case e.Hosts == nil && e.started == 0:
			s.anywhere = append(s.anywhere, waiting)
			return
		case best == nil || e.failedOn[i] < e.failedOn[best[0]]:
			best = append(best[:0], i)
		case e.failedOn[i] == e.failedOn[best[0]]:
			best = append(best, i)
		}
	}
	if best == nil {
		q.giveUp(e, cause)
	}
	for _, host := range best {
		s.onHost[host] = append(s.onHost[host], waiting)
	}
}
