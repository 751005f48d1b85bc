package reducer

import (
	"context"
	"strconv"

	"pipemr/internal/aggregate"
	"pipemr/internal/fieldsel"
	"pipemr/internal/format"
	"pipemr/internal/record"
	"pipemr/internal/writable"
)

// Identity is Hadoop's IdentityReducer: it passes the records on.
type Identity struct{}

// Output implements Mode.
func (Identity) Output(input format.Spec) format.Spec { return input }

func (Identity) reduce(_ context.Context, r *reduction, emit Emit) error {
	src, err := r.groups()
	if err == nil {
		err = r.titles.Put(r.keys.framing, emit)
	}
	if src == nil || err != nil {
		return err
	}
	return record.Each(src, emit)
}

// LongSum is Hadoop's LongSumReducer. Its sums are longs if its values are
// integers, else text, so that it can be a combiner too.
type LongSum struct{}

// Output implements Mode.
func (LongSum) Output(input format.Spec) format.Spec {
	key, value := input.Kinds()
	if value.IsInteger() {
		value = writable.Long
	} else if !value.IsBare() {
		value = writable.Text
	}
	return format.Pairs(key, value)
}

func (LongSum) reduce(_ context.Context, r *reduction, emit Emit) error {
	keyKind, valueKind := r.Format.Kinds()
	src, err := r.pairs(keyKind, valueKind)
	if src == nil || err != nil {
		return err
	}
	out := newOutput(record.Pairs, emit)
	var name, text []byte
	var sum int64
	return foldPairs(src, out, fold{
		begin: func(key []byte) error { name, sum = key, 0; return nil },
		add: func(value []byte, times int64) (err error) {
			var n int64
			switch {
			case valueKind.IsInteger():
				n = valueKind.Integer(value)
			case valueKind.IsBare():
				n, err = aggregate.ParseLong(value)
			default:
				text = valueKind.AppendText(text[:0], value)
				n, err = aggregate.ParseLong(text)
			}
			sum += n * times
			return err
		},
		end: func() error {
			if valueKind.IsInteger() {
				text = writable.Long.AppendInteger(text[:0], sum)
			} else {
				text = strconv.AppendInt(text[:0], sum, 10)
			}
			return out.pair(name, text)
		},
	})
}

// HadoopAggregate is Hadoop's aggregate reducer, or its combiner.
type HadoopAggregate struct {
	Combine   bool
	MaxUnique int64 // the most that UniqValueCount counts; 0 is no limit
}

// Output implements Mode.
func (HadoopAggregate) Output(input format.Spec) format.Spec {
	if key, value := input.Kinds(); key.IsBare() && value.IsBare() {
		return format.Pairs(key, value)
	}
	return format.Pairs(writable.Text, writable.Text)
}

func (a HadoopAggregate) reduce(_ context.Context, r *reduction, emit Emit) error {
	src, err := r.pairs(a.Output(r.Format).Kinds())
	if src == nil || err != nil {
		return err
	}
	functions := aggregate.NewHadoop(a.MaxUnique, r.Room)
	defer functions.Free()
	out := newOutput(record.Pairs, emit)
	var name, id, result []byte
	combined := func(value []byte) error { return out.pair(name, value) }
	return foldPairs(src, out, fold{
		begin: func(key []byte) (err error) {
			name = key
			id, err = functions.Begin(key)
			return err
		},
		add: functions.Add,
		end: func() (err error) {
			if a.Combine {
				return functions.Combined(&result, combined)
			} else if result, err = functions.Result(result[:0]); err != nil {
				return err
			}
			return out.pair(id, result)
		},
	})
}

// Fields is Hadoop's FieldSelectionMapReduce as a reducer: it picks fields of each
// pair's key and value, joined by the separator.
type Fields struct {
	Spec      fieldsel.Spec
	Separator string
	// NullValues makes the value Null, rather than empty, if Spec picks only a key.
	NullValues bool
}

// Output implements Mode.
func (f Fields) Output(format.Spec) format.Spec {
	if f.NullValues && f.Spec.KeyOnly() {
		return format.Pairs(writable.Text, writable.Null)
	}
	return format.Pairs(writable.Text, writable.Text)
}

func (f Fields) reduce(_ context.Context, r *reduction, emit Emit) error {
	src, err := r.pairs(writable.Text, writable.Text)
	if src == nil || err != nil {
		return err
	}
	selector, out := fieldsel.NewSelector(f.Spec, f.Separator), newOutput(record.Pairs, emit)
	var line []byte
	err = record.Each(src, func(block record.Block) (err error) {
		for data := block.Data; len(data) > 0 && err == nil; {
			var key, value []byte
			key, value, data = record.CutPair(data)
			line = append(append(append(line[:0], key...), f.Separator...), value...)
			err = out.pair(selector.Select(line))
		}
		return err
	})
	if err != nil {
		return err
	}
	return out.flush()
}
