package reducer

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"pipemr/internal/aggregate"
	"pipemr/internal/format"
	"pipemr/internal/record"
	"pipemr/internal/stats"
	"pipemr/internal/writable"
)

// Aggregate prints each key and its columns. The key of a pair is field 1, and
// the fields of its value follow.
type Aggregate struct{ Columns []aggregate.Column }

// groupsAtOnce is how many finished groups wait to be printed together.
const groupsAtOnce = 1024

// Output implements Mode.
func (Aggregate) Output(input format.Spec) format.Spec { return withTextValues(input) }

func withTextValues(input format.Spec) format.Spec {
	if key, value := input.Kinds(); !value.IsBare() {
		return format.Pairs(key, writable.Text)
	}
	return input
}

func (a Aggregate) reduce(_ context.Context, r *reduction, emit Emit) error {
	// The titles are known once the first block has been read.
	plan := sync.OnceValues(func() (aggregate.Plan, error) { return a.plan(r) })
	_, valueKind := r.Format.Kinds()
	hashed := r.Sort && valueKind.IsBare() // other values do not rank as their text does
	if !hashed && (r.Sort || len(r.inputs) > 1) {
		r.vet = r.vetter(plan)
	}
	var src record.Source
	var err error
	if hashed {
		src, err = peek(r.unsorted())
	} else {
		src, err = r.groups()
	}
	if err != nil {
		return err
	}
	p, err := plan()
	if err != nil {
		return err
	}
	out := newOutput(r.keys.framing, emit)
	if line := r.titles.Block().Data; line != nil {
		out.Data = append(out.Data, r.keys.name(new([]byte), line[:len(line)-1])...)
		for _, column := range p.Columns {
			out.Data = append(append(out.Data, p.Separator...), column.Title()...)
		}
		out.Data, out.Records = append(out.Data, out.Framing.Terminator()), 1
	}
	if src == nil {
		return out.flush()
	}

	printer := &printer{reduction: r, out: out, groups: cursor{keys: r.keys}, partials: hashed}
	if hashed {
		p.Rank = aggregate.Ascending
		if r.Keys.Reverse {
			p.Rank = aggregate.Descending
		}
		src, printer.groups.keys = r.partials(src, p)
	}
	printer.batcher = newBatcher(r, p)
	defer printer.table.Free()
	if err := record.Each(src, printer.add); err != nil {
		return err
	}
	if err := printer.print(); err != nil {
		return err
	}
	return out.flush()
}

func (a Aggregate) plan(r *reduction) (aggregate.Plan, error) {
	plan := aggregate.Plan{Columns: slices.Clone(a.Columns), Separator: r.keys.separator, Room: r.Room,
		KeyApart: !r.keys.encoded(), KeysVary: !r.keys.selector.Bytewise()}
	plan.Room.Memory /= 2
	if r.Sort {
		plan.Room.Memory /= 2
	}
	if title := r.titles.Block(); title.Records > 0 {
		line, at := title.Data, title.Start
		titles := strings.Split(string(r.keys.trim(line[:len(line)-1])), string(plan.Separator))
		for i := range plan.Columns {
			if err := plan.Columns[i].Resolve(titles); err != nil {
				return plan, fmt.Errorf("%v: %w", at, err)
			}
		}
	}
	return plan, nil
}

// vetter returns a check that each record has the fields and numbers that the plan needs.
func (r *reduction) vetter(plan func() (aggregate.Plan, error)) func(record.Block) error {
	var mu sync.Mutex
	var b *batcher
	return func(block record.Block) error {
		mu.Lock()
		defer mu.Unlock()
		if b == nil {
			p, err := plan()
			if err != nil {
				return err
			}
			p.Columns = slices.Clone(p.Columns)
			for i, column := range p.Columns {
				if column.Function == aggregate.Distinct {
					p.Columns[i].Function = aggregate.First // as strict, and needs no memory
				}
			}
			b = newBatcher(r, p)
		}
		defer b.table.Reset()
		return b.each(block, func() error { b.cut(); return b.commit(block, 0, len(b.framed)) })
	}
}

// printer aggregates grouped records, or partial results, and prints the groups.
type printer struct {
	*reduction
	*batcher
	out      *output
	groups   cursor
	partials bool

	names   []byte // of the table's groups, end to end
	ends    []int
	scratch []byte
	value   []byte
	largest uint64
}

func (p *printer) add(block record.Block) error {
	return p.each(block, func() error {
		commit := p.commit
		if p.partials {
			commit = p.merge
		} else {
			p.cut()
		}
		from := 0
		full := len(p.ends) >= groupsAtOnce || len(p.names)+p.table.Size() > record.BlockSize
		for i, framed := range p.framed {
			if !p.groups.continues(framed) && p.groups.advance(framed) {
				if full {
					if err := commit(block, from, i); err != nil {
						return err
					} else if err := p.print(); err != nil {
						return err
					}
					from, full = i, false
				}
				p.names = append(p.names, p.groups.now.identity...)
				p.ends = append(p.ends, len(p.names))
			}
			p.ids[i] = uint32(len(p.ends) - 1)
		}
		return commit(block, from, len(p.framed))
	})
}

func (p *printer) merge(_ record.Block, from, to int) error {
	for i := from; i < to; i++ {
		_, p.rests[i], _ = record.CutPair(p.framed[i])
	}
	return p.table.Merge(aggregate.Batch{IDs: p.ids[from:to], Records: p.rests[from:to]})
}

// print writes all groups and forgets them.
func (p *printer) print() error {
	if err := p.table.Finish(); err != nil {
		return err
	}
	k, out, start := p.batcher.keys, p.out, 0
	for id, end := range p.ends {
		text := p.names[start:end]
		name := text
		if start = end; k.encoded() {
			text = p.table.Sample(id)
			name = k.selector.Key(&p.scratch, text)
		}
		if count := p.table.Count(id); p.partials && count > p.largest {
			p.largest = count
			p.noteGroup(text, int64(count))
		}
		if k.framing == record.Pairs {
			p.value = p.table.AppendResult(p.value[:0], id)
			out.Data = record.AppendPair(out.Data, name, p.value)
		} else {
			out.Data = append(append(out.Data, name...), k.separator...)
			out.Data = append(p.table.AppendResult(out.Data, id), k.framing.Terminator())
		}
		if err := out.added(); err != nil {
			return err
		}
	}
	if p.partials { // reduction.groups counts any others
		p.Stats.Update(func(report *stats.Report) { report.Groups += int64(len(p.ends)) })
	}
	p.table.Reset()
	p.names, p.ends = p.names[:0], p.ends[:0]
	return nil
}
