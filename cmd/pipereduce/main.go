// Command pipereduce groups sorted records by key and reduces each group.
package main

import (
	"context"
	"errors"
	"io"
	"os"
	"slices"

	"pipemr/internal/cli"
	"pipemr/internal/filter"
	"pipemr/internal/format"
	"pipemr/internal/input"
	"pipemr/internal/key"
	"pipemr/internal/limits"
	"pipemr/internal/record"
	"pipemr/internal/reducer"
	"pipemr/internal/stats"
)

var command = cli.Command{
	Name:    "pipereduce",
	Summary: "reduce each group of records with the same key",
	Usage: []string{
		"[FLAGS] [INPUT...] -- CMD [ARG...]",
		"[FLAGS] [INPUT...] --agg LIST",
		"[FLAGS] [INPUT...] --collect",
	},
	Description: `Reads sorted records, from the inputs merged or from standard input, and reduces each group with the same key. A folder stands for its files. The key is the text before the first tab, unless -t and -k choose another. For that key plain extsort gives the right order; for another, give extsort the same key flags and the separator. Input that is out of order is an error that shows the command to sort it. --sort takes input in any order, and gives the same output as sorting first.

One CMD gets all the records, unchanged, and is not started if there are none. It is run directly, without a shell. If it exits 0 without reading everything, as head does, it has succeeded. With -j or --per-key several run at once, and their outputs still follow in key order.

--agg prints each key and then a column for each item of LIST: count, the number of records; sum:F, min:F, max:F and mean:F, of the numbers in field F; distinct:F, the number of different values; first:F and last:F, a value in input order, which under --sort is byte order. Fields count from 1, are never quoted, and end at tabs or at -t, which also separates the output. The key of a pair is field 1.

Numbers are decimals of any length, such as 12, -0.50 or 1e-3; anything else is an error. Sums are exact, and keep as many decimal places as their terms have. A mean has at least 15 significant digits.

--agg and --collect pass over the CR of a CRLF, and over lines with nothing but blanks and separators. They refuse a CSV field with the separator inside quotes. No group has to fit in memory, unless --collect writes another form than text.`,
	Examples: []cli.Example{
		{What: "Count words", Line: "tr -s ' ' '\\n' <book.txt | pipereduce --sort --agg count"},
		{What: "Orders and turnover for each city, from a CSV file with a title line", Line: "pipereduce --sort --header -t, -k2,2 --agg count,sum:price sales.csv"},
		{What: "Run a reducer on four cores", Line: "extsort pairs.tsv | pipereduce -j 4 -- python3 reduce.py"},
		{What: "The first three lines of each key", Line: "extsort pairs.tsv | pipereduce --per-key -- head -n 3"},
		{What: "Merge sorted parts into one line for each key", Line: "pipereduce --collect out/part-*"},
	},
}

type options struct {
	cli.UserCommand
	modeFlags `embed:"" group:"Reducing"`

	Sort          bool `group:"Grouping" xor:"order" help:"Take input in any order. With --agg this hashes the records, which is faster than sorting them."`
	ReverseValues bool `group:"Grouping" help:"With --sort, for pairs: put the values of each key in reverse byte order."`
	Grouped       bool `group:"Grouping" xor:"order" help:"Do not check the order: each run of equal keys is a group."`
	Header        bool `group:"Grouping" help:"The first line holds titles. --agg may then name fields by title, and prints a title for each column; each CMD gets the line first."`
	key.Options   `embed:"" group:"Grouping"`

	filter.Program `embed:"" group:"The command"`

	filter.Input  `embed:"" group:"Input and output"`
	Raw           bool `group:"Input and output" help:"Take a CR at the end of a line, a byte order mark, a blank line and a quote for data."`
	filter.Output `embed:"" group:"Input and output"`
	Pack          string      `group:"Input and output" placeholder:"FILE" help:"Act as a combiner: the input is a pack, and each partition is reduced by itself into the same partition of the pack FILE."`
	SkipBelow     limits.Size `group:"Input and output" placeholder:"SIZE" help:"With --pack, copy a partition that is smaller than this."`
	filter.Stats  `embed:"" group:"Input and output"`

	filter.Memory `embed:"" group:"Resources"`
}

func main() { cli.Main(command, &options{}) }

func (o *options) Run(ctx context.Context) error {
	mode, err := o.mode()
	if err != nil {
		return err
	}
	room, err := o.Sorting()
	if err != nil {
		return err
	}
	// Sorted input keeps its CRs, since they took part in its order.
	inputs, err := o.Open(filter.Reading{Expand: true, Clean: o.Sort && !o.Raw && reducer.ReadsText(mode)})
	if err != nil {
		return err
	}
	if room.ReverseValues = o.ReverseValues; o.ReverseValues && (!o.Sort || inputs.Format.Framing() != record.Pairs) {
		return errors.New("--reverse-values needs --sort, and --io with a form of pairs")
	}
	_, to := o.Formats()
	if o.Collect && o.Pack == "" {
		mode = reducer.Collect{InPieces: format.NewConverter(mode.Output(inputs.Format), to).Identity()}
	}
	return o.Observe(func(collector *stats.Collector) error {
		r, err := reducer.New(reducer.Config{Format: inputs.Format, Keys: o.Options, Sort: o.Sort, Grouped: o.Grouped,
			Header: o.Header, Raw: o.Raw, Room: room, Stats: collector}, mode)
		if err != nil {
			return err
		} else if o.Pack != "" {
			return o.combine(ctx, r, inputs)
		}
		inputs.Count(collector)
		err = o.WriteRecords(mode.Output(inputs.Format), to, collector, func(emit reducer.Emit) error {
			return r.Run(ctx, inputs.Openers, emit)
		})
		if err == nil && o.Command != nil {
			drain(inputs.Files)
		}
		return err
	})
}

// drain reads what a command left of a piped stdin, so that its writer is not killed.
func drain(files []input.File) {
	if info, err := os.Stdin.Stat(); err == nil && info.Mode()&(os.ModeNamedPipe|os.ModeSocket) != 0 &&
		slices.ContainsFunc(files, func(file input.File) bool { return file.Path == input.Stdin }) {
		_, _ = io.Copy(io.Discard, os.Stdin) // the work is done, whatever follows
	}
}

func (o *options) combine(ctx context.Context, r *reducer.Reducer, inputs *filter.Inputs) error {
	if len(inputs.Files) != 1 || !inputs.Files[0].Regular || inputs.Files[0].Path == input.Stdin || o.Path != "" || o.Part != nil || o.Header {
		return errors.New("--pack takes one pack file as its input, and no -o, --part or --header")
	}
	_, to := o.Formats()
	return (&filter.Output{Path: o.Pack}).Write(func(sink io.Writer) error {
		return r.Combine(ctx, inputs.Files[0].Path, int64(o.SkipBelow), sink, to)
	})
}
