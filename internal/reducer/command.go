package reducer

import (
	"bytes"
	"context"
	"fmt"

	"pipemr/internal/child"
	"pipemr/internal/format"
	"pipemr/internal/limits"
	"pipemr/internal/ordered"
	"pipemr/internal/record"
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

	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	cutter := &cutter{ctx: ctx, src: src, groups: cursor{keys: r.keys}, size: c.BatchSize}
	if c.PerKey {
		cutter.size = 1
	}
	// There are more workers than programs, so that one that is slow does not idle the others.
	running := make(chan struct{}, c.Jobs)
	take := func(int) (*batch, error) {
		b, err := cutter.next()
		if err == nil {
			running <- struct{}{}
		}
		return b, err
	}
	return ordered.Run(2*cap(running), take, func(_ int, b *batch, turn ordered.Turn) error {
		out := heldOutput{turn: turn, emit: emit}
		err := c.run(ctx, r, b, out.add)
		<-running
		if err == nil {
			err = out.release()
		}
		if err != nil && turn.Wait() == nil {
			cancel() // only later batches are left
		}
		return err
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
	return prepend(title, src)
}

// heldOutput keeps a batch's output until its turn, and makes the program wait if that is much.
type heldOutput struct {
	turn   ordered.Turn
	emit   Emit
	held   record.Block
	direct bool
}

func (h *heldOutput) add(block record.Block) error {
	if !h.direct && (h.turn.Ready() || len(h.held.Data)+len(block.Data) > heldBytes) {
		if err := h.release(); err != nil {
			return err
		}
	}
	if h.direct {
		return h.emit(block)
	}
	if h.held.Records == 0 {
		h.held.Framing, h.held.Start = block.Framing, block.Start
	}
	h.held.Data, h.held.Records = append(h.held.Data, block.Data...), h.held.Records+block.Records
	return nil
}

func (h *heldOutput) release() error {
	held := h.held
	h.held, h.direct = record.Block{}, true
	if err := h.turn.Wait(); err != nil || held.Records == 0 {
		return err
	}
	return h.emit(held)
}
