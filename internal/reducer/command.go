package reducer

import (
	"bytes"
	"context"
	"fmt"

	"pipemr/internal/child"
	"pipemr/internal/eof"
	"pipemr/internal/format"
	"pipemr/internal/limits"
	"pipemr/internal/record"
	"pipemr/internal/relay"
)

// Command gives the records to a user's program, which is not started if there are none.
type Command struct {
	Program *child.Program
	// Jobs, if not 0, runs one program for each batch of whole groups, so many at
	// a time. A batch ends with the group that brings it to BatchSize bytes.
	Jobs      int
	BatchSize int
	// PerKey makes each group a batch, and sets KEY. It needs Jobs.
	PerKey bool
}

const (
	// heldBytes is how much of a program's input, and of its output, may wait in memory.
	heldBytes = 8 * limits.MiB
	// longestKey is what Linux allows one variable.
	longestKey = 128*limits.KiB - len("KEY=\x00")
)

// Output implements Mode.
func (c Command) Output(format.Spec) format.Spec { return c.Program.Out }

func (c Command) reduce(ctx context.Context, r *reduction, emit Emit) error {
	src, err := r.groups()
	if src == nil || err != nil {
		return err
	}
	if c.Jobs == 0 {
		return c.Program.Transform(ctx, child.Call{Stats: r.Stats}, r.withHeader(src), r.Format, emit)
	}

	config := relay.Config{Jobs: c.Jobs, Memory: int64(min(r.Room.Memory/4, c.Jobs*heldBytes)), TempDir: r.Room.TempDir, Stats: r.Stats}
	return relay.Run(ctx, config, func(ctx context.Context, queue *relay.Queue) error {
		cutter := &cutter{ctx: ctx, src: src, groups: cursor{keys: r.keys}, size: c.BatchSize}
		if c.PerKey {
			cutter.size = 1
		}
		for {
			b, err := cutter.next()
			if eof.Clean(err) {
				return nil
			} else if err == nil {
				err = queue.Add(emit, func(emit Emit) error { return c.run(ctx, r, b, emit) })
			}
			if err != nil {
				return err
			}
		}
	})
}

func (c Command) run(ctx context.Context, r *reduction, b *batch, emit Emit) (err error) {
	defer func() { b.finish(err) }()
	call, what := child.Call{Stats: r.Stats}, "batch from key "
	if c.PerKey {
		name := r.keys.name(new([]byte), b.first)
		if len(name) > longestKey || bytes.IndexByte(name, 0) >= 0 {
			return fmt.Errorf("key %s holds a NUL or is over 128 KiB, so no variable KEY can hold it; use -j instead of --per-key", r.keys.quote(b.first))
		}
		call.Env, what = []string{"KEY=" + string(name)}, "key "
	}
	if err := c.Program.Transform(ctx, call, r.withHeader(b), r.Format, emit); err != nil {
		return fmt.Errorf("%s%s: %w", what, r.keys.quote(b.first), err)
	}
	return nil
}

// withHeader puts the title line, if there is one, before src.
func (r *reduction) withHeader(src record.Source) record.Source {
	title := r.titles.Block()
	title.Data = bytes.Clone(title.Data)
	return record.Prepend(title, src)
}
