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

	"pipemr/internal/format"
	"pipemr/internal/input"
	"pipemr/internal/limits"
	"pipemr/internal/progress"
	"pipemr/internal/relay"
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

type run struct {
	Config
	ctx   context.Context
	queue *relay.Queue
	out   output
}

// Run maps the inputs to w. After a failure it returns at once, with its commands
// being killed, since goroutines may be stuck on the input or on w.
func Run(ctx context.Context, w io.Writer, config Config) error {
	r := &run{Config: config, out: output{stream: w, to: config.To}}
	r.SplitSize, r.Lines = cmp.Or(r.SplitSize, DefaultSplitSize), max(r.Lines, 1)
	r.expectProgress()
	err := relay.Run(ctx, relay.Config{
		Jobs: r.Jobs, Unordered: r.Unordered, Memory: r.Memory, TempDir: r.TempDir, Stats: r.Stats,
		Hold: r.Retries > 0 || r.Unordered && r.Lines > 1, // blocks could part a record's lines
	}, func(ctx context.Context, queue *relay.Queue) error {
		r.ctx, r.queue, r.Jobs = ctx, queue, queue.Jobs
		return r.dispatch()
	})
	if err != nil {
		return err
	}
	return r.out.close(r.Mapper.Form(r.Input.Format))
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
		first := r.queue.Insert(nil)
		r.queue.Go(func() error {
			defer func() { <-streams }()
			return r.mapStream(file, first)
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
