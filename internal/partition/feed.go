package partition

import (
	"context"
	"fmt"

	"pipemr/internal/child"
	"pipemr/internal/format"
	"pipemr/internal/ordered"
	"pipemr/internal/pack"
	"pipemr/internal/record"
)

// Feeding says how to run a command on each part.
type Feeding struct {
	Program *child.Program
	Call    child.Call
	From    format.Spec
	Jobs    int
	TempDir string
}

// Feed runs the program once for each part, empty ones too, and emits the outputs in part order.
func Feed(ctx context.Context, parts *pack.Indexed, emit func(record.Block) error, f Feeding) error {
	sizes, err := parts.Partitions()
	if err != nil {
		return err
	}
	numbers := make([]int, len(sizes))
	for i := range numbers {
		numbers[i] = i
	}
	return ordered.Each(f.Jobs, numbers, func(_, part int, turn ordered.Turn) error {
		src, err := parts.Part(part)
		if err != nil {
			return err
		}
		call := f.Call
		call.Env = []string{fmt.Sprintf("PART=%d", part)}
		return f.Program.Transform(ctx, call, src, f.From, func(block record.Block) error {
			if err := turn.Wait(); err != nil {
				return err
			}
			return emit(block)
		})
	})
}
