package main

import (
	"cmp"
	"context"
	"io"
	"slices"

	"pipemr/internal/child"
	"pipemr/internal/filter"
	"pipemr/internal/format"
	"pipemr/internal/input"
	"pipemr/internal/key"
	"pipemr/internal/pack"
	"pipemr/internal/partition"
	"pipemr/internal/record"
	"pipemr/internal/stats"
)

// extract copies one partition out of the packs.
func (o *options) extract(inputs *filter.Inputs, collector *stats.Collector) error {
	inputs.Count(collector)
	src := inputs.Concat()
	defer src.Close()
	if o.Pack != "" {
		return o.writePack(*o.Part+1, inputs.Format.Framing(), func(w *pack.Writer) error {
			return record.Each(src, func(block record.Block) error { return w.WriteBlock(*o.Part, block) })
		})
	}
	_, to := o.Formats()
	return new(filter.Output).WriteRecords(inputs.Format, to, collector, func(emit func(record.Block) error) error {
		return record.Each(src, emit)
	})
}

func (o *options) writePack(partitions int, framing record.Framing, fill func(*pack.Writer) error) error {
	return (&filter.Output{Path: o.Pack}).Write(func(sink io.Writer) error { return pack.Write(sink, partitions, framing, fill) })
}

// divide opens the destination, so that its faults show before any input is read, and fills it.
func (o *options) divide(ctx context.Context, inputs *filter.Inputs, collector *stats.Collector) error {
	cfg := partition.Config{Parts: o.Parts, Count: o.Unordered, Stats: collector}
	_, to := o.Formats()
	divided := inputs.Format
	if o.packsPairs() {
		divided, cfg.Convert = to, format.NewConverter(inputs.Format, to)
	}
	kind, _ := divided.Kinds()
	keys := partition.Keys{Options: key.Options{Fields: o.Fields}, Framing: divided.Framing(), Kind: kind}
	name, err := o.chooseRule(&cfg, keys)
	if err != nil {
		return err
	}
	var titles record.Titles
	if o.Header {
		inputs.StripTitles(&titles)
	}
	fill := func(sink partition.Sink) error { return o.distribute(inputs, keys, sink, cfg) }
	if err := to.CheckWritable(); err != nil && o.Pack == "" {
		return err
	}

	switch {
	case o.Pack != "":
		return o.writePack(o.Parts, keys.Framing, func(w *pack.Writer) error { return fill(w) })
	case o.Dir != "":
		folder, err := partition.CreateFolder(o.Dir, o.Parts, name, inputs.Format, to)
		if err != nil {
			return err
		}
		defer folder.Discard()
		cfg.Writers = partition.Writers()
		folder.Titles = &titles
		if err := fill(folder); err != nil {
			return err
		}
		return folder.Commit()
	}
	program, err := o.Resolve(o.Command, &o.Stream)
	if err != nil {
		return err
	}
	parts, err := pack.NewTemp(o.TempDir, o.Parts, keys.Framing, func(w *pack.Writer) error { return fill(w) })
	if err != nil {
		return err
	}
	defer parts.Close()
	return new(filter.Output).WriteRecords(program.Out, to, nil, func(emit func(record.Block) error) error {
		return partition.Feed(ctx, parts.Indexed, emit, partition.Feeding{
			Program: program, Call: child.Call{Stats: collector}, From: inputs.Format, Title: titles.Block(), Jobs: o.Jobs.Jobs, TempDir: o.TempDir,
		})
	})
}

// chooseRule sets cfg.Rule, unless that must wait for a sample, and returns what names a part's file.
func (o *options) chooseRule(cfg *partition.Config, keys partition.Keys) (name func(int) string, err error) {
	switch {
	case o.ByKey:
		var names *partition.KeyNames
		cfg.Rule, names, err = partition.ByKey(keys)
		return names.FileName, err
	case o.RoundRobin:
		cfg.Rule = partition.RoundRobin(o.Parts)
	case o.Bounds != "":
		cfg.Rule, err = o.readBounds(keys)
	case !o.Range:
		cfg.Rule, err = partition.ByHash(keys, o.Parts)
	}
	return partition.PartName, err
}

func (o *options) readBounds(keys partition.Keys) (partition.Rule, error) {
	file, err := input.Stat(o.Bounds)
	if err != nil {
		return nil, err
	}
	from, _ := o.Formats()
	src, err := input.Open(input.Split{File: file}, input.Options{Format: *cmp.Or(o.BoundsFrom, &from), Clean: true})
	if err != nil {
		return nil, err
	}
	defer src.Close()
	kind, _ := src.Format.Kinds()
	return partition.ByBounds(keys, src, kind, file.Name(), o.Parts)
}

func (o *options) distribute(inputs *filter.Inputs, keys partition.Keys, sink partition.Sink, cfg partition.Config) (err error) {
	rereadable := !slices.ContainsFunc(inputs.Files, func(f input.File) bool { return !f.Regular })
	if o.Range && rereadable {
		sample := inputs.Concat()
		defer sample.Close()
		if cfg.Rule, err = partition.BySample(keys, sample, o.Parts); err != nil {
			return err
		}
	}
	inputs.Count(cfg.Stats)
	src := inputs.Concat()
	defer src.Close()
	if cfg.Rule == nil {
		return partition.DistributeSampled(src, sink, keys, o.TempDir, cfg)
	}
	return partition.Distribute(src, sink, cfg)
}
