// Command extsort sorts lines as LC_ALL=C sort does, and binary pairs as Hadoop does.
package main

import (
	"context"
	"errors"

	"pipemr/internal/cli"
	"pipemr/internal/filter"
	"pipemr/internal/key"
	"pipemr/internal/record"
	"pipemr/internal/sorter"
	"pipemr/internal/stats"
)

var command = cli.Command{
	Name:    "extsort",
	Summary: "sort lines or binary pairs, of any total size",
	Usage:   []string{"[FLAGS] [FILE...]"},
	Description: `Sorts the lines of the files, or of standard input, and writes the same bytes as LC_ALL=C sort does with the same flags. With no key it orders whole lines, byte by byte; the locale is ignored. Without -t, a field starts at a run of blanks. Compressed files are read by their extension.

As in sort, a long flag may be cut short while it stays unambiguous. Sort's --batch-size and --compress-program are accepted and not needed; -R and --debug are refused.

What does not fit in memory is sorted through a temporary file. The output is the same whatever -S and --parallel are.

With --io it sorts binary pairs by key and then by value, and key flags apply to the pair's key. With --part it reads one partition of packs, which is how a job's reduce task starts.`,
	Examples: []cli.Example{
		{What: "Sort compressed logs into one compressed file", Line: "extsort logs/*.gz -o all.gz"},
		{What: "The ten rows with the largest second column", Line: `extsort -t "$(printf '\t')" -k2,2nr counts.tsv | head`},
		{What: "Sort a CSV file in place, below its title line", Line: "extsort --header -t, -k3,3n sales.csv -o sales.csv"},
		{What: "Merge a job's sorted parts", Line: "extsort -m out/part-*"},
	},
	Statuses: []cli.ExitStatus{
		{Code: "0", Meaning: "Success."},
		{Code: "1", Meaning: "-c or -C found a line out of order."},
		cli.TroubleStatus, cli.SignalStatus,
	},
	Rewrite: spellOut,
}

type options struct {
	key.Options `embed:"" group:"Order"`
	Stable      bool `short:"s" group:"Order" help:"Keep lines with equal keys in input order, instead of comparing them whole."`
	Unique      bool `short:"u" group:"Order" help:"Write only the first of the lines with equal keys."`
	Header      bool `group:"Order" help:"The first line is a title: keep it on top, and drop it from later files that start with it."`

	ReverseValues bool `group:"Order" help:"For pairs: put the values of each key in reverse byte order. The keys keep their order."`

	Merge      bool `short:"m" group:"Instead of sorting" help:"Merge files that are already sorted."`
	Check      bool `short:"c" group:"Instead of sorting" xor:"check" help:"Check that the input is sorted: if not, name the first line out of order and exit 1."`
	CheckQuiet bool `short:"C" group:"Instead of sorting" xor:"check" help:"Check, and only exit 1."`

	filter.Input  `embed:"" group:"Input and output"`
	NulLines      bool `name:"zero-terminated" short:"z" group:"Input and output" help:"Lines end in NUL, not in a newline."`
	filter.Output `embed:"" group:"Input and output"`
	filter.Stats  `embed:"" group:"Input and output"`
	filter.Memory `embed:"" group:"Resources"`
}

func main() { cli.Main(command, &options{}) }

func (o *options) Run(context.Context) error {
	inputs, err := o.Open(filter.Reading{NulLines: o.NulLines, Counted: !o.Header && !o.checks()})
	if err != nil {
		return err
	}
	cfg, err := o.Sorting()
	if err != nil {
		return err
	}
	kind, _ := inputs.Format.Kinds()
	if err := cfg.SetKey(o.Options, key.WholeLine, kind); err != nil {
		return err
	}
	cfg.Framing, cfg.Stable, cfg.Unique = inputs.Format.Framing(), o.Stable, o.Unique
	if cfg.ReverseValues = o.ReverseValues; o.ReverseValues && (cfg.Framing != record.Pairs || o.Stable || o.Unique) {
		return errors.New("--reverse-values orders pairs by their values, so it needs --io with a form of pairs, and neither -s nor -u")
	}

	var titles record.Titles
	if o.Header {
		inputs.StripTitles(&titles)
	}
	return o.Observe(func(collector *stats.Collector) error {
		cfg.Stats = collector
		inputs.Count(collector)
		if o.checks() {
			return o.check(inputs, cfg)
		}
		return o.sort(inputs, &titles, cfg)
	})
}

func (o *options) checks() bool { return o.Check || o.CheckQuiet }

func (o *options) check(inputs *filter.Inputs, cfg sorter.Config) error {
	if o.Path != "" || len(inputs.Files) > 1 {
		return errors.New("-c and -C take one file, and no -o")
	}
	src := inputs.Concat()
	defer src.Close()
	err := sorter.Check(src, cfg)
	if _, unsorted := errors.AsType[*sorter.Disorder](err); unsorted && o.CheckQuiet {
		return cli.WithStatus(cli.StatusFailed, nil)
	}
	return err
}

func (o *options) sort(inputs *filter.Inputs, titles *record.Titles, cfg sorter.Config) error {
	_, to := o.Formats()
	to.Nul = to.Nul || o.NulLines
	return o.WriteRecords(inputs.Format, to, cfg.Stats, func(write func(record.Block) error) (err error) {
		emit := func(block record.Block) error {
			if err := titles.Put(cfg.Framing, write); err != nil {
				return err
			}
			return write(block)
		}
		if o.Merge {
			err = sorter.Merge(inputs.Openers, emit, cfg)
		} else {
			src := inputs.Concat()
			defer src.Close()
			err = sorter.Sort(src, emit, cfg)
		}
		if err != nil {
			return err
		}
		return titles.Put(cfg.Framing, write) // if it was the only line
	})
}
