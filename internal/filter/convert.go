package filter

import (
	"pipemr/internal/format"
	"pipemr/internal/input"
	"pipemr/internal/limits"
	"pipemr/internal/ordered"
	"pipemr/internal/record"
	"pipemr/internal/stats"
)

// mostConverters is enough to keep up with the writing, which one core does.
const mostConverters = 8

// Convert writes all records of in, which reads file, to out.
func Convert(out *format.Writer, in *input.Reader, file input.File, collector *stats.Collector) error {
	count := func(block record.Block) {
		collector.AddInput(block.Total())
		collector.AddOutput(block.Total())
	}
	// A pipe has no size. A worker that waited on it would hold up another's refusal.
	if file.Size < limits.MiB || in.Format.Locate {
		return record.Each(in, func(block record.Block) error {
			count(block)
			return out.WriteBlock(block)
		})
	}
	spaces := make([][]byte, min(limits.CPUs(), mostConverters))
	return ordered.Blocks(len(spaces), in, func(worker int, block record.Block, turn ordered.Turn) error {
		count(block)
		data, err := out.Convert(&spaces[worker], block)
		if err == nil {
			err = turn.Wait()
		}
		if err != nil {
			return err
		}
		return out.WriteConverted(block, data)
	})
}
