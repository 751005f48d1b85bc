package reducer

import (
	"context"
	"io"

	"pipemr/internal/format"
	"pipemr/internal/pack"
	"pipemr/internal/record"
	"pipemr/internal/stats"
)

// Combine reduces each partition of the pack at path by itself, into the same
// partition of a new pack whose records have the form to. A partition of fewer
// than skipBelow bytes is copied, and counts only in the report's Partitions.
func (r *Reducer) Combine(ctx context.Context, path string, skipBelow int64, out io.Writer, to format.Spec) error {
	partitions, err := pack.Partitions(path)
	if err != nil {
		return err
	}
	writer := pack.NewWriter(out, len(partitions), to.Framing())
	var converted []byte
	into := func(part int, from format.Spec) Emit {
		converter := format.NewConverter(from, to)
		return func(block record.Block) (err error) {
			if !converter.Identity() {
				if converted, err = converter.Append(converted[:0], block); err != nil {
					return err
				}
				block.Data, block.Framing = converted, to.Framing()
			}
			return writer.WriteBlock(part, block)
		}
	}

	for part, size := range partitions {
		open := pack.OpenPart
		if _, hashed := r.mode.(Aggregate); r.Sort && !hashed {
			open = pack.OpenCounted // the sorter takes counts as they are
		}
		switch {
		case size.Records == 0:
		case size.Bytes < skipBelow:
			err = copyPart(path, part, into(part, r.Format))
		default:
			input := func() (record.Source, io.Closer, error) { return open(path, part) }
			emit := into(part, r.mode.Output(r.Format))
			r.Stats.AddInput(int(size.Records), int(size.Bytes))
			err = r.Run(ctx, []record.Opener{input}, func(block record.Block) error {
				r.Stats.AddOutput(block.Records, len(block.Data))
				return emit(block)
			})
		}
		if err != nil {
			return err
		}
	}
	r.Stats.Update(func(report *stats.Report) { report.Partitions = writer.Partitions() })
	return writer.Close()
}

func copyPart(path string, part int, emit Emit) error {
	src, closer, err := pack.OpenCounted(path, part)
	if err != nil {
		return err
	}
	defer closer.Close()
	return record.Each(src, emit)
}
