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
	"pipemr/internal/writable"
)

// Aggregate prints each key and its columns. The key of a pair is field 1, and
// the fields of its value follow.
type Aggregate struct{ Columns []aggregate.Column }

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

	if hashed {
		p.Rank = aggregate.Ascending
		if r.Keys.Reverse {
			p.Rank = aggregate.Descending
		}
	}
	merger := &merger{printer: printer{keys: r.keys, table: aggregate.NewTable(p), out: out}, groups: cursor{keys: &keys{framing: record.Pairs}}}
	defer merger.table.Free()
	var partialKeys *keys
	if hashed {
		merger.census = r
		src, partialKeys = r.partials(src, p)
	}
	if hashed && p.HasDistinct() { // a block might hold a group's values without its other columns
		merger.groups.keys = partialKeys
		err = record.Each(src, merger.add)
	} else {
		err = r.aggregateGroups(src, partialKeys, p, merger)
	}
	if err == nil {
		err = merger.printAll()
	}
	if err != nil {
		return err
	}
	return out.flush()
}

func (a Aggregate) plan(r *reduction) (aggregate.Plan, error) {
	plan := aggregate.Plan{Columns: slices.Clone(a.Columns), Separator: r.keys.separator, Room: r.Room,
		Counted: r.Stats != nil, KeyApart: !r.keys.encoded(), KeysVary: !r.keys.selector.Bytewise()}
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
		for data := block.Data; len(data) > 0; {
			data = b.fill(data)
			if err := b.commit(block); err != nil {
				return err
			}
		}
		return nil
	}
}
