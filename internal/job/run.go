package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"pipemr/internal/hadoopconf"
	"pipemr/internal/job/outdir"
	"pipemr/internal/limits"
	"pipemr/internal/scratch"
	"pipemr/internal/stats"
	"pipemr/internal/task"
)

// run is a job in progress.
type run struct {
	*Plan
	options Options
	scratch *scratch.Dir
	private string // holds the attempts' folders
	hosts   []task.Host
	queue   *task.Queue
	memo    *memo // nil without a cache
	// replayed is the task of a replay. It is never reused, and only its stderr is shown.
	replayed *hadoopconf.TaskID

	mu            sync.Mutex // guards the rest, and the calls to observers
	maps, reduces []state
	packs         *packSet // nil unless it is up to date
	lost          []bool   // by host
	summary       Summary
}

func newRun(plan *Plan, options Options) *run {
	r := &run{Plan: plan, options: options, maps: make([]state, len(plan.Splits)), reduces: make([]state, plan.Reducers)}
	r.summary = Summary{Start: time.Now(), Counters: plan.NewCounters(), Partitions: make([]stats.Partition, plan.Reducers)}
	return r
}

// Run runs the job and publishes its output. The Summary is valid even if it fails.
func (p *Plan) Run(ctx context.Context, options Options) (*Summary, error) {
	r := newRun(p, options)
	err := r.publishing(ctx)
	r.summary.End = time.Now()
	return &r.summary, err
}

func (r *run) publishing(ctx context.Context) error {
	output, err := outdir.Create(r.OutputPath, r.options.Overwrite, r.InputFiles())
	if err != nil {
		return ioError{err}
	}
	defer output.Discard()
	r.private = output.Private()
	if err := r.execute(ctx, r.allTasks(), nil); err != nil {
		return err
	}
	// In task order, so that the same task wins a name that several have used.
	for _, done := range slices.Concat(r.maps, r.reduces) {
		if done.folder != "" {
			if err := output.Add(done.folder); err != nil {
				return ioError{err}
			}
		}
	}
	if names := slices.Compact(slices.Sorted(slices.Values(output.Replaced))); len(names) > 0 {
		r.warn("several tasks wrote %s to the output, and only the last one's is kept; put the task's number in the name",
			strings.Join(names[:min(len(names), 3)], ", "))
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if err := output.Publish(r.Output.Marker); err != nil {
		return ioError{err}
	}
	_ = scratch.RemoveAll(r.resumeFolder()) // there may be none
	r.warnOfSkew()
	return nil
}

// execute runs some tasks, and then use, while their packs are still there.
func (r *run) execute(ctx context.Context, ids []hadoopconf.TaskID, use func() error) (err error) {
	if r.scratch, err = r.newScratch(); err != nil {
		return ioError{errors.New(WithoutTempFlag(err.Error()))}
	}
	defer r.scratch.Remove()
	if r.private == "" {
		r.private = r.scratch.Path
	}
	// The fingerprints come before the executor copies any file, so that a change
	// between the two is noticed.
	if r.memo, err = r.openMemo(ctx); err != nil {
		return ioError{err}
	}
	defer r.memo.close()

	defer r.options.Executor.Close()
	if r.hosts, err = r.options.Executor.Start(ctx, &Session{Plan: r.Plan, Scratch: r.scratch.Path, Warn: r.warn, Lose: r.lose}); err != nil {
		return r.explainStart(err)
	}
	r.queue, r.lost = task.NewQueue(r.hosts...), make([]bool, len(r.hosts))
	for _, observer := range r.options.Observers {
		observer.Began(r.Plan)
	}
	for _, id := range r.longestFirst(ids) {
		r.queue.Add(r.queued(id))
	}
	if err := r.queue.Run(ctx); err != nil {
		return r.explain(err)
	} else if use != nil {
		return use()
	}
	return nil
}

// longestFirst moves the maps of large files that cannot be split to the front, so
// that the job does not end with one core busy.
func (p *Plan) longestFirst(ids []hadoopconf.TaskID) []hadoopconf.TaskID {
	const large = 64 * limits.MiB
	weight := func(id hadoopconf.TaskID) int64 {
		if id.Reduce {
			return 0
		}
		return p.Splits[id.Number].Size() / large
	}
	return slices.SortedStableFunc(slices.Values(ids), func(a, b hadoopconf.TaskID) int { return cmp.Compare(weight(b), weight(a)) })
}

func (r *run) newScratch() (*scratch.Dir, error) {
	if maker, ok := r.options.Executor.(ScratchMaker); ok {
		return maker.NewScratch(r.Plan)
	}
	return scratch.NewTempDir("")
}

func (r *run) queued(id hadoopconf.TaskID) task.Task {
	queued := task.Task{Name: taskName(id), Stage: 1, Attempts: r.ReduceAttempts}
	if !id.Reduce {
		queued.Stage, queued.Attempts, queued.Hosts = 0, r.MapAttempts, r.Splits[id.Number].Hosts
	}
	queued.Run = func(ctx context.Context, attempt task.Attempt) error { return r.attempt(ctx, id, attempt.Host) }
	return queued
}

func taskName(id hadoopconf.TaskID) string {
	if id.Reduce {
		return fmt.Sprintf("reduce task %d", id.Number)
	}
	return fmt.Sprintf("map task %d", id.Number)
}

// lose implements Session.Lose.
func (r *run) lose(host int, cause error) {
	r.mu.Lock()
	if r.lost[host] {
		r.mu.Unlock()
		return
	}
	r.lost[host] = true
	redone := 0
	if slices.ContainsFunc(r.reduces, func(reduce state) bool { return !reduce.done }) {
		for n := range r.maps {
			if s := &r.maps[n]; s.done && s.pack.Host == host {
				r.retract(s)
				r.queue.Add(r.queued(hadoopconf.TaskID{Number: n}))
				redone++
			}
		}
	}
	r.queue.Lose(host, cause)
	r.mu.Unlock()
	r.warn("lost %s: %v; %d finished map tasks must run again", r.hosts[host].Name, cause, redone)
}

func (r *run) warn(format string, args ...any) {
	message := fmt.Sprintf(format, args...)
	r.mu.Lock()
	defer r.mu.Unlock()
	if !slices.Contains(r.summary.Warnings, message) {
		r.summary.Warnings = append(r.summary.Warnings, message)
		r.options.Warn(message)
	}
}
