// Package mapper cuts inputs into splits, runs a Mapper on each, several at a
// time, and writes what they yield as whole records in input order.
//
// Splits depend only on the input's bytes and the split size, so the output is the
// same for any number of jobs. Memory is bounded: what must wait goes to temporary
// files once Config.Memory is used.
package mapper

import (
	"cmp"
	"context"
	"io"
	"sync"

	"pipemr/internal/child"
	"pipemr/internal/format"
	"pipemr/internal/input"
	"pipemr/internal/limits"
	"pipemr/internal/progress"
	"pipemr/internal/stats"
)

// DefaultSplitSize is the size of a split unless Config says otherwise.
const DefaultSplitSize = 32 * limits.MiB

// Config describes a run. The zero value of each number is its default.
type Config struct {
	Files  []input.File
	Range  *input.Range // of the one file
	Input  input.Options
	Mapper Mapper
	To     format.Spec

	Whole     bool // all inputs are one split
	SplitSize int64
	Lines     int  // splits end only after a multiple of this many lines
	Header    bool // each split starts with its file's first line

	Jobs      int
	Unordered bool
	Retries   int
	Memory    int64
	TempDir   string
	Stats     *stats.Collector
}

// descriptorsPerJob counts a running command's, its input, a spool on each side of
// it, and a later input that is waiting its turn.
const descriptorsPerJob = child.Descriptors + 4

type run struct {
	Config
	ctx   context.Context
	fail  func(error) // ends the run, unless the error is nil
	queue *sequence
	tasks sync.WaitGroup
}

// Run maps the inputs to w. After a failure it returns at once, with its commands
// being killed, since goroutines may be stuck on the input or on w.
func Run(ctx context.Context, w io.Writer, config Config) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	r := &run{Config: config.withDefaults(), ctx: ctx, fail: func(err error) {
		if err != nil {
			cancel(err)
		}
	}}
	r.queue = &sequence{
		out:       &output{stream: w, to: r.To},
		store:     &store{tempDir: r.TempDir, unused: r.Memory},
		stats:     r.Stats,
		jobs:      r.Jobs,
		window:    r.Jobs + min(3*r.Jobs+8, max(1, limits.OpenFiles()-r.Jobs*descriptorsPerJob)),
		unordered: r.Unordered,
		hold:      r.Retries > 0 || r.Unordered && r.Lines > 1, // blocks could part a record's lines
	}
	r.queue.changed.L = &r.queue.mu
	defer context.AfterFunc(ctx, func() { r.queue.release(0) })()
	r.expectProgress()

	done := make(chan struct{})
	go func() {
		defer close(done)
		r.fail(r.dispatch())
		r.tasks.Wait()
	}()
	select {
	case <-done:
	case <-ctx.Done():
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return r.queue.out.close(r.Mapper.Form(r.Input.Format))
}

func (c Config) withDefaults() Config {
	c.SplitSize = cmp.Or(c.SplitSize, DefaultSplitSize)
	c.Lines = max(c.Lines, 1)
	c.Jobs = max(1, min(cmp.Or(c.Jobs, limits.CPUs()), limits.OpenFiles()/descriptorsPerJob))
	if c.Memory == 0 {
		// Enough for each busy core to keep a split, and half as much again.
		c.Memory = min(int64(limits.CPUs())*DefaultSplitSize*3/2, int64(limits.Memory())/4)
	}
	return c
}

func (r *run) expectProgress() {
	for _, file := range r.Files {
		if r.Range != nil {
			file.Size = min(file.Size, r.Range.Length)
		}
		progress.Expect(file.Size)
	}
}

// dispatch starts the work on each input in turn.
func (r *run) dispatch() error {
	if r.Whole {
		return r.mapWhole()
	}
	streams := make(chan struct{}, r.Jobs)
	sawStdin := false
	for _, file := range r.Files {
		if file.Path == input.Stdin {
			if sawStdin {
				continue
			}
			sawStdin = true
		}
		ranged, err := r.readsByRange(file)
		if err != nil {
			return err
		} else if ranged {
			if err := r.mapRanges(file); err != nil {
				return err
			}
			continue
		}
		select {
		case streams <- struct{}{}:
		case <-r.ctx.Done():
			return nil
		}
		first := r.queue.insert(nil)
		r.tasks.Go(func() {
			r.fail(r.mapStream(file, first))
			<-streams
		})
	}
	return nil
}

// readsByRange reports whether each of file's splits can be found without reading
// the ones before, and is then the split that a stream of its bytes would give.
func (r *run) readsByRange(file input.File) (bool, error) {
	spec := r.Input.Format
	if r.Range != nil || r.Lines > 1 || spec.CR || spec.SkipLonger > 0 || spec.Delimiter != "" || !spec.Name.IsLines() {
		return false, nil
	}
	return input.Splittable(file, r.Input)
}
