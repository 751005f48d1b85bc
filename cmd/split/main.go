// Command split divides records among parts. It is built and installed as
// pipesplit, so that it never shadows the system's split.
package main

import (
	"context"
	"errors"
	"fmt"
	"regexp"

	"pipemr/internal/cli"
	"pipemr/internal/filter"
	"pipemr/internal/format"
	"pipemr/internal/key"
	"pipemr/internal/pack"
	"pipemr/internal/stats"
)

var command = cli.Command{
	Name:    "pipesplit",
	Summary: "divide records among parts by key",
	Usage: []string{
		"-n R [FLAGS] [INPUT...] (-o DIR | --pack FILE | -- CMD [ARG...])",
		"--by-key [FLAGS] [INPUT...] -o DIR",
		"--part N [--pack FILE] PACK...",
	},
	Description: `Sends each record to one of R parts, so that equal keys meet in one part. The key is the text before the first tab, unless -t and -k choose another, and the part is the one that Hadoop's hash gives. Records keep their bytes, and their order within a part.

The parts go to the files DIR/part-00000 and up, in a folder that appears only when whole; or into a pack, one checksummed file from which extsort --part N reads a partition; or to R copies of CMD, each with its number in PART, whose outputs follow in part order.

With --pack and --to rawbytes, records become pairs first, and are divided by the keys of those. With --part and no -n, it copies one partition out of packs: as records, or with --pack as a new pack, which lets the reader notice a cut or damaged transfer.

This is not the system's split, which cuts a file into pieces by size.`,
	Examples: []cli.Example{
		{What: "Eight files, with all of a user's rows in one", Line: "pipesplit -n 8 events.tsv -o parts"},
		{What: "A file for each country in the third column, each with the title line", Line: "pipesplit --by-key --header -t, -k3,3 sales.csv -o by-country"},
		{What: "Sort four key ranges side by side into one order", Line: "pipesplit -n 4 --range big.tsv -- extsort"},
		{What: "Pack a map's output, then sort one partition", Line: "pipesplit -n 4 mapped.tsv --pack m0.pack && extsort --part 2 m0.pack"},
	},
	Rewrite: refuseSystemFlags,
}

type options struct {
	Parts      int `short:"n" placeholder:"R" group:"Which part" help:"The number of parts."`
	key.Fields `embed:"" group:"Which part"`
	Range      bool         `xor:"rule" group:"Which part" help:"Divide by key ranges of about equal size, found by sampling, so that the sorted parts follow each other in one order. Give extsort the same -t and -k."`
	Bounds     string       `xor:"rule" placeholder:"FILE" group:"Which part" help:"Divide at the keys of the R-1 ascending records in FILE. A key that equals a bound goes above it."`
	BoundsFrom *format.Spec `placeholder:"FORMAT" group:"Which part" help:"The form of the --bounds file (default: that of the input)."`
	RoundRobin bool         `xor:"rule" group:"Which part" help:"Deal the records out in turn, whatever their keys."`
	ByKey      bool         `xor:"rule" group:"Which part" help:"Write a file for each key. In its name, a slash, a percent sign, control bytes and a leading dot, hyphen or underscore become %XX."`

	Dir             string `name:"output" short:"o" placeholder:"DIR" group:"Where parts go" help:"Write the parts to DIR, which must be missing or empty, and appears only when whole."`
	Pack            string `placeholder:"FILE" group:"Where parts go" help:"Write the parts to one pack; - is standard output."`
	Unordered       bool   `group:"Where parts go" help:"Drop the order within a part of a pack, so that a repeated record is stored once, with its count."`
	Header          bool   `group:"Where parts go" help:"The first line is a title: start each part with it, and drop it from later files that start with it."`
	filter.Jobs     `embed:"" group:"Where parts go"`
	filter.Program  `embed:"" group:"The command"`
	cli.UserCommand `embed:""`

	filter.Input `embed:"" group:"Input and output"`
	filter.Temp  `embed:"" group:"Input and output"`
	filter.Stats `embed:"" group:"Input and output"`
}

func main() { cli.Main(command, &options{}) }

var systemFlag = regexp.MustCompile(`^(-[lbCad].*|-\d+|--(lines|bytes|line-bytes|number|suffix-length|numeric-suffixes|additional-suffix|filter)(=.*)?|(-n)?([lr]|\d+)/\d+(/\d+)?)$`)

func refuseSystemFlags(args []string) ([]string, error) {
	for i, arg := range args {
		if arg == "--" {
			break
		}
		isValue := i > 0 && args[i-1] != "-n" && (arg[:min(1, len(arg))] != "-" || args[i-1] == "-t")
		if systemFlag.MatchString(arg) && !isValue {
			return nil, fmt.Errorf("%s belongs to the system's split, which cuts a file by size; pipesplit divides records by key: run split instead, or see pipesplit --help", arg)
		}
	}
	return args, nil
}

func (o *options) extracts() bool { return o.Part != nil && o.Parts == 0 && !o.ByKey }

// packsPairs reports whether records are converted on their way into a pack.
func (o *options) packsPairs() bool {
	from, to := o.Formats()
	return o.Pack != "" && o.To != nil && to != from
}

func (o *options) check() error {
	destinations := 0
	for _, given := range []bool{o.Dir != "", o.Pack != "", o.Command != nil} {
		if given {
			destinations++
		}
	}
	switch {
	case o.Header && (o.Pack != "" || o.extracts()):
		return errors.New("a pack has no place for a title; use --header with -o DIR or -- CMD")
	case o.extracts() && (o.Dir != "" || o.Command != nil):
		return errors.New("to divide a pack's partition again, give -n")
	case o.extracts():
	case o.ByKey && (o.Parts != 0 || o.Dir == "" || destinations > 1):
		return errors.New("--by-key makes as many files as there are keys: give -o DIR, and no -n")
	case !o.ByKey && (o.Parts < 1 || o.Parts > pack.MaxPartitions):
		return fmt.Errorf("give the number of parts, from 1 to %d, as in: pipesplit -n 8 INPUT -o DIR", pack.MaxPartitions)
	case destinations != 1:
		return errors.New("say where the parts go with one of -o DIR, --pack FILE and -- CMD, as in: pipesplit -n 8 INPUT -- wc -l")
	case o.Unordered && (o.Pack == "" || o.RoundRobin):
		return errors.New("--unordered needs --pack, and parts that follow from the key")
	}
	if _, to := o.Formats(); o.packsPairs() && (to.Name != format.RawBytes || o.Range || o.extracts()) {
		return errors.New("with --pack, --to must be rawbytes and goes with neither --range nor --part; give --to to the filter that reads the pack")
	}
	return nil
}

func (o *options) Run(ctx context.Context) error {
	if err := o.check(); err != nil {
		return err
	}
	inputs, err := o.Open(filter.Reading{Expand: true, Counted: o.extracts() && o.Pack != ""})
	if err != nil {
		return err
	}
	return o.Observe(func(collector *stats.Collector) error {
		if o.extracts() {
			return o.extract(inputs, collector)
		}
		return o.divide(ctx, inputs, collector)
	})
}
