package filter

import (
	"io"

	"pipemr/internal/format"
	"pipemr/internal/record"
	"pipemr/internal/stats"
)

// Count makes the inputs add what is read from them to collector.
func (in *Inputs) Count(collector *stats.Collector) {
	if collector == nil {
		return
	}
	for i, open := range in.Openers {
		in.Openers[i] = func() (record.Source, io.Closer, error) {
			src, closer, err := open()
			return record.SourceFunc(func(buf []byte) (record.Block, error) {
				block, err := src.Next(buf)
				collector.AddInput(block.Total())
				return block, err
			}), closer, err
		}
	}
}

// WriteRecords writes the blocks that produce emits, converted from one form to
// the other, and commits the output if it succeeds.
func (o *Output) WriteRecords(from, to format.Spec, collector *stats.Collector, produce func(emit func(record.Block) error) error) error {
	if err := to.CheckWritable(); err != nil {
		return err
	}
	return o.Write(func(sink io.Writer) error {
		out := format.NewWriter(sink, from, to)
		err := produce(func(block record.Block) error {
			collector.AddOutput(block.Records, len(block.Data))
			return out.WriteBlock(block)
		})
		if err != nil {
			return err
		}
		return out.Close()
	})
}
