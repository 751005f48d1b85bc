package aggregate

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"pipemr/internal/record"
	"pipemr/internal/sorter"
)

// Rank says which record of a group is its first.
type Rank int

// The ranks.
const (
	Arrival    Rank = 0
	Ascending  Rank = 1 // byte order, as after a sort
	Descending Rank = -1
)

// Plan says what a Table computes.
type Plan struct {
	Columns   []Column
	Separator []byte
	Rank      Rank
	// KeyApart says that field 1 is in Batch.Keys and Batch.Records start at field
	// 2. Otherwise they are whole, and the Table keeps a Sample of each group.
	KeyApart bool
	// KeysVary says that equal keys can be spelled differently, so that the Sample
	// must be the first record by Rank.
	KeysVary bool
	// Counted says that Table.Count will be called.
	Counted bool
	// Room is the memory and the temporary space for distinct values.
	Room sorter.Config
}

// HasDistinct reports whether a column counts distinct values.
func (p Plan) HasDistinct() bool {
	return slices.ContainsFunc(p.Columns, func(c Column) bool { return c.Function == Distinct })
}

// Batch is records, and the group of each. A new group takes the next number.
type Batch struct {
	IDs     []uint32
	Keys    [][]byte
	Records [][]byte // nil for a record with no field after its key
	Repeats []Repeat
}

// Repeat says that the record at Index in a Batch is followed by More like it.
type Repeat struct{ Index, More int }

// BadRecord is an error in the record at Index in a Batch.
type BadRecord struct {
	Index int
	error
}

// Table computes a Plan's columns for many groups at once, a column at a time.
type Table struct {
	plan      Plan
	counting  bool // otherwise counts only says how many groups there are, which saves a cache miss
	counts    []uint64
	columns   []accumulator // the plan's, then sample if there is one
	sample    *picks
	distincts []*distincts

	values         [][]byte
	partial, state []byte
}

// NewTable returns an empty table, which must be freed.
func NewTable(plan Plan) *Table {
	t := &Table{plan: plan, counting: plan.Counted}
	for _, column := range plan.Columns {
		t.counting = t.counting || column.Function == Count || column.Function == Mean
		switch column.Function {
		case Count:
			t.columns = append(t.columns, counts{})
		case First, Last:
			t.columns = append(t.columns, &picks{last: column.Function == Last, rank: plan.Rank})
		case Distinct:
			t.distincts = append(t.distincts, &distincts{bag: bag{room: plan.Room}})
			t.columns = append(t.columns, t.distincts[len(t.distincts)-1])
		default:
			f := column.Function
			t.columns = append(t.columns, &numbers{adding: f == Sum || f == Mean, mean: f == Mean, greatest: f == Max})
		}
	}
	for _, d := range t.distincts {
		d.room.Memory /= len(t.distincts)
	}
	if !plan.KeyApart {
		if t.sample = new(picks); plan.KeysVary {
			t.sample.rank = plan.Rank
		}
		t.columns = append(t.columns, t.sample)
	}
	return t
}

// Add takes a batch. If records are bad, the error is a BadRecord for the earliest.
func (t *Table) Add(batch Batch) error {
	counts := t.counts
	for _, id := range batch.IDs {
		if int(id) == len(counts) {
			counts = push(counts, 0)
		}
		if t.counting {
			counts[id]++
		}
	}
	t.counts = counts
	for _, repeat := range batch.Repeats {
		t.counts[batch.IDs[repeat.Index]] += uint64(repeat.More)
	}
	var bad error
	good, field, values := len(batch.IDs), 0, [][]byte(nil)
	for i, column := range t.plan.Columns {
		if column.Function == Count {
			continue
		}
		if column.Field != field {
			field, values = column.Field, t.fields(batch, column.Field)
		}
		if len(values) < good {
			good, bad = len(values), fmt.Errorf("there is no field %d; fields end at %q unless -t says otherwise", field, t.plan.Separator)
		}
		if at, err := t.columns[i].add(batch.IDs[:good], values, batch.Records); err != nil && at < 0 {
			return err
		} else if err != nil {
			good, bad = at, fmt.Errorf("field %d, %.100q, %w", field, values[at], err)
		} else if sums, ok := t.columns[i].(*numbers); ok && bad == nil {
			sums.repeat(batch, values) // nothing else changes when a value repeats
		}
	}
	if bad != nil {
		return BadRecord{good, bad}
	}
	if t.sample != nil {
		_, _ = t.sample.add(batch.IDs, batch.Records, batch.Records) // it takes any value
	}
	return nil
}

// NoNumber reports whether the record is bad for a value that is no number.
func (b BadRecord) NoNumber() bool { return errors.Is(b.error, errNoNumber) }

// fields returns a field of each record, up to the first record that lacks it.
func (t *Table) fields(batch Batch, field int) [][]byte {
	if t.plan.KeyApart {
		if field--; field == 0 {
			return batch.Keys
		}
	}
	t.values = slices.Grow(t.values[:0], len(batch.Records))
	values, separator := t.values[:len(batch.Records)], t.plan.Separator
	for i, text := range batch.Records {
		if text == nil {
			return values[:i]
		} else if len(text) == 1 && field == 1 && text[0] != separator[0] { // most often the 1 of a count
			values[i] = text
			continue
		}
		for skip := field - 1; ; skip-- {
			var end int
			if len(separator) == 1 {
				end = record.FieldEnd(text, separator[0])
			} else if end = bytes.Index(text, separator); end < 0 {
				end = len(text)
			}
			if skip == 0 {
				values[i] = text[:end]
				break
			} else if end == len(text) {
				return values[:i]
			}
			text = text[end+len(separator):]
		}
	}
	return values
}

// Len is the number of groups.
func (t *Table) Len() int { return len(t.counts) }

// Count is the number of records in a group.
func (t *Table) Count(id int) uint64 { return t.counts[id] }

// Sample is a record of the group, to take its key from.
func (t *Table) Sample(id int) []byte { return t.sample.value(id) }

// Size is the memory in use, in bytes.
func (t *Table) Size() int {
	size := 8 * len(t.counts)
	for _, column := range t.columns {
		size += column.size()
	}
	return size
}

// AppendResult writes a group's columns, joined by the separator.
func (t *Table) AppendResult(dst []byte, id int) []byte {
	for i, column := range t.columns[:len(t.plan.Columns)] {
		if i > 0 {
			dst = append(dst, t.plan.Separator...)
		}
		dst = column.appendResult(dst, id, t.counts[id])
	}
	return dst
}

// Finish readies AppendResult for the groups from one id up to another, and turns
// all others into partial results, several of which may belong to one group. Merged
// into another table, they count as their records would. Reset must follow.
//
// A partial result is a uvarint n and then, if n is odd, a value for the n/2th
// distinct column; or else each column's state, for n/2 records.
func (t *Table) Finish(from, to int, export func(id int, partial []byte) error) error {
	partial, state := t.partial, t.state
	for id, count := range t.counts {
		if from <= id && id < to {
			continue
		}
		partial = binary.AppendUvarint(partial[:0], 2*count)
		for _, column := range t.columns {
			state = column.appendState(state[:0], id)
			partial = append(binary.AppendUvarint(partial, uint64(len(state))), state...)
		}
		if err := export(id, partial); err != nil {
			return err
		}
	}
	t.partial, t.state = partial, state
	for i, d := range t.distincts {
		d.counts = append(d.counts[:0], make([]uint64, max(to, 0))...)
		err := d.drain(func(id int, value []byte) error {
			if from <= id && id < to {
				d.counts[id]++
				return nil
			}
			t.partial = append(binary.AppendUvarint(t.partial[:0], uint64(2*i+1)), value...)
			return export(id, t.partial)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// Merge takes a partial result from Finish. All of one group's must come together.
func (t *Table) Merge(id int, partial []byte) error {
	n, size := binary.Uvarint(partial)
	if partial = partial[size:]; id == len(t.counts) {
		t.counts = push(t.counts, 0)
	}
	if n%2 == 1 {
		return t.distincts[n/2].take(uint32(id), partial)
	}
	t.counts[id] += n / 2
	for _, column := range t.columns {
		length, size := binary.Uvarint(partial)
		column.merge(id, partial[size:size+int(length)])
		partial = partial[size+int(length):]
	}
	return nil
}

// Reset forgets all groups, after Finish.
func (t *Table) Reset() {
	t.counts = t.counts[:0]
	for _, column := range t.columns {
		column.reset()
	}
}

// Free returns memory and temporary files.
func (t *Table) Free() {
	for _, d := range t.distincts {
		d.free()
	}
}
