package main

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"pipemr/internal/aggregate"
	"pipemr/internal/fieldsel"
	"pipemr/internal/format"
	"pipemr/internal/limits"
	"pipemr/internal/reducer"
)

// defaultBatchSize is enough work to pay for starting an interpreter.
const defaultBatchSize = 4 * limits.MiB

// modeFlags choose what is done with the groups.
type modeFlags struct {
	Agg       []string      `placeholder:"LIST" sep:"none" help:"Print each key and these columns: any of count,sum:F,min:F,max:F,mean:F,distinct:F,first:F,last:F."`
	Collect   bool          `help:"Print one line for each key: the key, then the other fields of all its records."`
	Jobs      *int          `short:"j" placeholder:"N" help:"Run one CMD for each batch of whole groups, N at a time. The batches do not depend on N."`
	BatchSize limits.Size   `placeholder:"SIZE" help:"With -j, a batch ends with the group that brings it to this size (default 4M)."`
	PerKey    bool          `help:"Run one CMD for each group, with the key in the variable KEY; -j at a time (default: one for each core)."`
	Builtin   string        `placeholder:"NAME" help:"Reduce as a Hadoop class does: identity, longsum, aggregate, aggregate-combine or fields."`
	MaxUnique int64         `placeholder:"N" help:"With --builtin aggregate, UniqValueCount stops at N."`
	Fields    fieldsel.Spec `placeholder:"KEYS:VALUES" help:"What --builtin fields picks, counted from 0, such as 2,1:0,3-. Its fields end at -t."`
}

func (o *options) mode() (reducer.Mode, error) {
	chosen := 0
	for _, given := range []bool{o.Command != nil, o.Agg != nil, o.Collect, o.Builtin != ""} {
		if given {
			chosen++
		}
	}
	switch {
	case chosen == 0:
		return nil, errors.New("say how to reduce: pipereduce [INPUT...] -- CMD [ARG...], or --agg LIST, or --collect")
	case chosen > 1:
		return nil, errors.New("give only one of -- CMD, --agg, --collect and --builtin")
	case o.Jobs != nil && *o.Jobs < 1:
		return nil, errors.New("-j must be at least 1")
	case o.Command != nil:
		return o.commandMode()
	case o.PerKey:
		return nil, errors.New("--per-key runs a command; write pipereduce --per-key -- CMD [ARG...]")
	}
	o.Parallel = cmp.Or(o.Parallel, o.Jobs)
	switch {
	case o.Collect:
		return reducer.Collect{}, nil
	case o.Agg != nil:
		columns, err := aggregate.ParseList(strings.Join(o.Agg, ","), o.Header)
		return reducer.Aggregate{Columns: columns}, err
	}
	return o.builtinMode()
}

func (o *options) commandMode() (reducer.Mode, error) {
	program, err := o.Resolve(o.Command, &o.Stream)
	mode := reducer.Command{Program: program, PerKey: o.PerKey, BatchSize: int(cmp.Or(o.BatchSize, defaultBatchSize))}
	if o.Jobs != nil || o.PerKey {
		mode.Jobs = *cmp.Or(o.Jobs, new(limits.CPUs()))
	}
	return mode, err
}

func (o *options) builtinMode() (reducer.Mode, error) {
	switch o.Builtin {
	case "identity":
		return reducer.Identity{}, nil
	case "longsum":
		return reducer.LongSum{}, nil
	case "aggregate", "aggregate-combine":
		return reducer.HadoopAggregate{Combine: o.Builtin != "aggregate", MaxUnique: o.MaxUnique}, nil
	case "fields":
		_, to := o.Formats()
		mode := reducer.Fields{Spec: o.modeFlags.Fields, Separator: *cmp.Or(o.Separator, new("\t")), NullValues: to.Render || to.Name == format.Seq}
		o.Separator = nil // it may be several bytes, and takes no part in grouping
		return mode, nil
	}
	return nil, fmt.Errorf("unknown --builtin %q; choose identity, longsum, aggregate, aggregate-combine or fields", o.Builtin)
}
