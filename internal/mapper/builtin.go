package mapper

import (
	"bytes"
	"context"

	"pipemr/internal/child"
	"pipemr/internal/fieldsel"
	"pipemr/internal/format"
	"pipemr/internal/record"
	"pipemr/internal/writable"
)

// A Mapper turns the records of one split into others. It is used by many
// goroutines at once.
type Mapper interface {
	// Form is that of the output, given that of the input.
	Form(from format.Spec) format.Spec
	// Transform is as that of child.Program.
	Transform(ctx context.Context, call child.Call, src record.Source, from format.Spec, emit func(record.Block) error) error
}

// Command is a user's program as a Mapper.
type Command struct{ *child.Program }

// Form implements Mapper.
func (c Command) Form(format.Spec) format.Spec { return c.Out }

// Identity passes records on unchanged.
type Identity struct{}

// Form implements Mapper.
func (Identity) Form(from format.Spec) format.Spec { return from }

// Transform implements Mapper.
func (Identity) Transform(_ context.Context, _ child.Call, src record.Source, _ format.Spec, emit func(record.Block) error) error {
	return record.Each(src, emit)
}

// lineMapper makes pairs from the lines that a command would be given.
type lineMapper struct {
	in, out format.Spec
	// newStep returns a function that appends the pairs for a line and counts them.
	newStep func() func(dst, line []byte) ([]byte, int)
}

// Tokens gives the pair (word, 1) for each word. It sees records as the lines of
// the form in.
func Tokens(in format.Spec) Mapper {
	one := writable.Long.AppendInteger(nil, 1)
	step := func(dst, line []byte) (_ []byte, words int) {
		for start, i := 0, 0; i <= len(line); i++ {
			if i == len(line) || isSpace(line[i]) {
				if i > start {
					dst = record.AppendPair(dst, line[start:i], one)
					words++
				}
				start = i + 1
			}
		}
		return dst, words
	}
	return lineMapper{in, format.Pairs(writable.Text, writable.Long), func() func(dst, line []byte) ([]byte, int) { return step }}
}

func isSpace(b byte) bool {
	return b <= ' ' && (b == ' ' || b == '\t' || b == '\n' || b == '\r' || b == '\f')
}

// Fields picks a key and a value from the fields of each record. It sees records
// as the lines of the form in.
func Fields(in format.Spec, spec fieldsel.Spec, sep string) Mapper {
	return lineMapper{in, format.Pairs(writable.Text, writable.Text), func() func(dst, line []byte) ([]byte, int) {
		selector := fieldsel.NewSelector(spec, sep)
		return func(dst, line []byte) ([]byte, int) {
			key, value := selector.Select(line)
			return record.AppendPair(dst, key, value), 1
		}
	}}
}

func (m lineMapper) Form(format.Spec) format.Spec { return m.out }

func (m lineMapper) Transform(_ context.Context, _ child.Call, src record.Source, from format.Spec, emit func(record.Block) error) error {
	in := m.in
	if !in.Name.IsLines() {
		in = format.Spec{}
	}
	converter, step, end := format.NewConverter(from, in), m.newStep(), []byte(in.LineEnd())
	var converted, pairs []byte
	return record.Each(src, func(block record.Block) (err error) {
		lines := block.Data
		if !converter.Identity() {
			if converted, err = converter.Append(converted[:0], block); err != nil {
				return err
			}
			lines = converted
		}
		out := record.Block{Data: pairs[:0], Framing: record.Pairs, Start: block.Start}
		for len(lines) > 0 {
			var line []byte
			var n int
			line, lines, _ = bytes.Cut(lines, end)
			out.Data, n = step(out.Data, line)
			out.Records += n
		}
		if pairs = out.Data; out.Records == 0 {
			return nil
		}
		return emit(out)
	})
}
