package slurm

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"time"

	"pipemr/internal/job"
	"pipemr/internal/job/runner"
	"pipemr/internal/limits"
	"pipemr/internal/scratch"
)

const (
	// newsInterval is how often a worker writes, if it has news, and reads the lease.
	newsInterval = 5 * time.Second
	// letterSize is how much stderr makes a letter go at once.
	letterSize = 1 << 20
	// signalLag is how long a worker waits for a signal that its task may have got
	// first. Slurm signals one process after another, and what a program does when
	// told to stop, even if it exits with 0, is no result.
	signalLag = 200 * time.Millisecond
)

// worker is one start of an element.
type worker struct {
	shared sharedFolder

	mu      sync.Mutex
	draft   letter
	hasNews bool
}

// Serve carries out the order at path, on a node. It returns nil once it has posted
// the result, even that of a failed task. When ctx ends it posts none: Slurm then
// knows why, and may start the element again.
func Serve(ctx context.Context, path string) error {
	w := &worker{shared: sharedFolder(filepath.Dir(filepath.Dir(path)))}
	if w.shared.abandoned() {
		return cancelAbandoned(ctx)
	}
	var o order
	if err := readGob(path, &o); err != nil {
		return err
	}
	place, err := os.MkdirTemp(w.shared.path(placesFolder), filepath.Base(path)+"-")
	if err != nil {
		return err
	}
	w.draft = letter{Order: filepath.Base(path), Place: filepath.Base(place), Node: os.Getenv("SLURMD_NODENAME")}

	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	go func() { stop(w.keepInTouch(ctx)) }()
	failure := w.work(ctx, o, place)
	if !sleep(ctx, signalLag) {
		return context.Cause(ctx)
	}
	if failure != nil {
		_ = scratch.RemoveAll(filepath.Join(place, outputName)) // on a full disk, the letter needs its room
	}

	w.mu.Lock()
	defer w.mu.Unlock()
	if w.draft.Done = true; failure != nil && !errors.As(failure, &w.draft.Failure) {
		w.draft.Error = failure.Error()
	}
	return w.send()
}

func (w *worker) work(ctx context.Context, o order, place string) error {
	if err := o.Input.Check(); err != nil {
		return fmt.Errorf("%w; the nodes must see the input at the same path as this machine", err)
	}
	temp, err := scratch.NewTempDir("")
	if err != nil {
		return err
	}
	defer temp.Remove()
	values := job.Allotment(allocation(os.Getenv, limits.Memory(), limits.CPUs()))
	values[placeVariable], values[tempVariable] = place, temp.Path
	if _, err := runner.Run(ctx, o.Task.Bind(values), runner.IO{Stderr: w, Progress: w.progress}); err != nil {
		return err
	}
	// The files must outlive this node once the caller has heard of them.
	return w.shared.explain(scratch.SyncTree(place))
}

// allocationVariables are those that allocation reads.
var allocationVariables = []string{"SLURM_CPUS_ON_NODE", "SLURM_MEM_PER_NODE", "SLURM_MEM_PER_CPU"}

// allocation is the part of a node's memory and cores that Slurm has given us.
// Not every cluster enforces it, so the kernel's limits may not tell.
func allocation(getenv func(string) string, nodeMemory limits.Size, nodeCores int) (memory limits.Size, cores int) {
	number := func(name string) int {
		n, _ := strconv.Atoi(getenv(name)) // 0 if it is not set
		return n
	}
	cores = max(1, min(number("SLURM_CPUS_ON_NODE"), nodeCores))
	memory = limits.Size(max(number("SLURM_MEM_PER_NODE"), number("SLURM_MEM_PER_CPU")*number("SLURM_CPUS_ON_NODE"))) * limits.MiB
	if memory <= 0 { // memory is not scheduled, and nodeCores may count only ours
		memory = min(nodeMemory/limits.Size(nodeCores), 2*limits.GiB) * limits.Size(cores)
	}
	return min(memory, nodeMemory), cores
}

// keepInTouch posts news until ctx ends or the caller is gone.
func (w *worker) keepInTouch(ctx context.Context) error {
	for sleep(ctx, newsInterval) {
		if w.shared.abandoned() {
			return cancelAbandoned(ctx)
		}
		w.mu.Lock()
		if w.hasNews && !w.draft.Done {
			_ = w.send() // the news stays for the next letter
		}
		w.mu.Unlock()
	}
	return nil
}

// cancelAbandoned ends all the elements of this worker's job, waiting ones too.
func cancelAbandoned(ctx context.Context) error {
	var err error
	if name := os.Getenv("SLURM_JOB_NAME"); isJobName(name) {
		err = client{name: name}.cancel(ctx)
	}
	return errors.Join(errors.New("the streamjob that submitted this task is gone"), err)
}

// Write takes the task's stderr.
func (w *worker) Write(lines []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.draft.Stderr, w.hasNews = append(w.draft.Stderr, lines...), true
	if len(w.draft.Stderr) >= letterSize && w.send() != nil {
		w.draft.Stderr = w.draft.Stderr[:0] // a lost log must not fail the work, nor fill the memory
	}
	return len(lines), nil
}

func (w *worker) progress(stats runner.Stats) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.draft.Stats, w.hasNews = stats, true
}

func (w *worker) send() error {
	err := w.shared.post(w.draft)
	if err == nil {
		w.draft.Number++
		w.draft.Stderr, w.hasNews = w.draft.Stderr[:0], false
	}
	return err
}

// sleep reports whether the time passed before ctx ended.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return ctx.Err() == nil
}
