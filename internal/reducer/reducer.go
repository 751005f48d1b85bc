// Package reducer groups records by key and reduces each group: by a user's
// command, by --agg columns, or by one of Hadoop's classes.
//
// Records flow through stages, each a record.Source: the inputs (inputs.go), their
// merge or sort, the order check (order.go), and last a Mode. Unless the caller
// waives the check, a Mode sees each key in exactly one run of records. No stage
// holds a whole group, and the output never depends on memory or workers.
package reducer

import (
	"context"
	"errors"
	"io"

	"pipemr/internal/format"
	"pipemr/internal/key"
	"pipemr/internal/record"
	"pipemr/internal/sorter"
	"pipemr/internal/stats"
)

// Config says what the input is and how it falls into groups.
type Config struct {
	Format  format.Spec
	Keys    key.Options
	Sort    bool // the input is in any order
	Grouped bool // the input is taken to be grouped, in any order of keys
	Header  bool // each input starts with a line of titles
	Raw     bool // CRs, byte order marks and blank lines are data

	Room  sorter.Config // of which only memory, temporary space and workers count
	Stats *stats.Collector
}

// Emit takes a block of output, which is valid only during the call.
type Emit = func(record.Block) error

// Mode is a way to reduce groups.
type Mode interface {
	// Output is the form of the blocks that the mode makes of an input form.
	Output(input format.Spec) format.Spec
	reduce(ctx context.Context, r *reduction, emit Emit) error
}

// Reducer is a checked Config and a Mode. It may run any number of times.
type Reducer struct {
	Config
	mode Mode
	keys *keys
}

// New checks the configuration.
func New(config Config, mode Mode) (*Reducer, error) {
	if config.Header && config.Format.Framing() == record.Pairs {
		return nil, errors.New("--header is for lines, and pairs have no title line")
	}
	if config.Room.Memory == 0 {
		config.Room.Memory = sorter.DefaultMemory()
	}
	config.Room.Stats = config.Stats
	keys, err := newKeys(config)
	if err != nil {
		return nil, err
	}
	if keys.trimCR && ReadsText(mode) {
		keys.readText()
	}
	return &Reducer{config, mode, keys}, nil
}

// ReadsText reports whether mode reads the fields of lines itself, rather than
// passing them on.
func ReadsText(mode Mode) bool {
	switch mode.(type) {
	case Aggregate, Collect:
		return true
	}
	return false
}

// reduction is one run of a Reducer.
type reduction struct {
	*Reducer
	inputs []record.Opener
	titles record.Titles
	// vet, if set, checks the values of each input before a merge or a sort loses their places.
	vet     func(record.Block) error
	closers []io.Closer
}

// Run reduces the inputs. It may leave them unread if a command stops early.
func (r *Reducer) Run(ctx context.Context, inputs []record.Opener, emit Emit) error {
	run := &reduction{Reducer: r, inputs: inputs}
	defer func() {
		for _, closer := range run.closers {
			_ = closer.Close() // they were only read
		}
	}()
	return r.mode.reduce(ctx, run, emit)
}

// groups returns the records in groups. The header has been read when it returns,
// and the source is nil if there is no record.
func (r *reduction) groups() (record.Source, error) {
	config := r.keys.sortConfig(r.Room)
	var src record.Source
	switch {
	case r.Sort:
		unsorted := r.unsorted()
		src = r.pull(func(emit Emit) error { return sorter.Sort(unsorted, emit, config) })
	case len(r.inputs) > 1:
		inputs := r.prepared()
		src = r.pull(func(emit Emit) error { return sorter.Merge(inputs, emit, config) })
	default:
		src = r.unsorted()
	}
	if r.Sort && r.keys.lineOrder || !r.Sort && !r.Grouped {
		src = r.inOrder(src, r.keys)
	}
	return peek(r.counted(src))
}

// unsorted is the inputs, one after another.
func (r *reduction) unsorted() record.Source {
	all := record.NewConcat(r.prepared())
	r.closers = append(r.closers, all)
	return all
}

// counted notes the groups of src for --stats.
func (r *reduction) counted(src record.Source) record.Source {
	if r.Stats == nil {
		return src
	}
	groups := cursor{keys: r.keys}
	var current, largest int
	return record.SourceFunc(func(buf []byte) (record.Block, error) {
		block, err := src.Next(buf)
		if err != nil {
			return block, err
		}
		var started int64
		for data := block.Data; len(data) > 0; {
			size, records, fresh := groups.run(data)
			if data = data[size:]; fresh {
				started, current = started+1, 0
			}
			if current += records; current > largest {
				largest = current
				r.noteGroup(groups.now.text, int64(current))
			}
		}
		r.Stats.Update(func(report *stats.Report) { report.Groups += started })
		return block, nil
	})
}

// noteGroup reports the group of this line or pair's key, if it is the largest so far.
func (r *reduction) noteGroup(text []byte, records int64) {
	r.Stats.Update(func(report *stats.Report) {
		if report.LargestGroup == nil || records > report.LargestGroup.Records {
			report.LargestGroup = &stats.Group{Key: r.keys.quote(text), Records: records}
		}
	})
}
