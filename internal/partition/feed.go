package partition

import (
	"bytes"
	"context"
	"fmt"

	"pipemr/internal/child"
	"pipemr/internal/format"
	"pipemr/internal/pack"
	"pipemr/internal/record"
	"pipemr/internal/relay"
)

// Feeding says how to run a command on each part.
type Feeding struct {
	Program *child.Program
	Call    child.Call
	From    format.Spec
	Title   record.Block // holds the record that each part starts with, or none
	Jobs    int
	TempDir string
}

// Feed runs the program once for each part, empty ones too, and emits the outputs in part order.
func Feed(ctx context.Context, parts *pack.Indexed, emit func(record.Block) error, f Feeding) error {
	sizes, err := parts.Partitions()
	if err != nil {
		return err
	}
	config := relay.Config{Jobs: f.Jobs, TempDir: f.TempDir, Stats: f.Call.Stats}
	return relay.Run(ctx, config, func(ctx context.Context, queue *relay.Queue) error {
		for part := range sizes {
			src, err := parts.Part(part)
			if err != nil {
				return err
			}
			call := f.Call
			call.Env = []string{fmt.Sprintf("PART=%d", part)}
			err = queue.Add(emit, func(emit func(record.Block) error) error {
				title := f.Title
				title.Data = bytes.Clone(title.Data)
				if err := f.Program.Transform(ctx, call, record.Prepend(title, src), f.From, emit); err != nil {
					return fmt.Errorf("part %d: %w", part, err)
				}
				return nil
			})
			if err != nil {
				return err
			}
		}
		return nil
	})
}
