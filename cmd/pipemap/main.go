// Pipemap runs a command on each split of its input, in parallel.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"strings"

	"pipemr/internal/child"
	"pipemr/internal/cli"
	"pipemr/internal/fieldsel"
	"pipemr/internal/filter"
	"pipemr/internal/input"
	"pipemr/internal/limits"
	"pipemr/internal/mapper"
	"pipemr/internal/shell"
	"pipemr/internal/stats"
)

var command = cli.Command{
	Name:    "pipemap",
	Summary: "run a command on each split of the input, in parallel",
	Usage:   []string{"[FLAGS] [INPUT...] -- CMD [ARG...]", "[FLAGS] [INPUT...] --builtin NAME"},
	Description: `Cuts files, folders, globs or standard input into splits of whole records, runs CMD once on each, several at a time, and writes what they print in input order. CMD is run directly, without a shell. It finds the name of its file in the variable mapreduce_map_input_file.

Splits depend only on the input and --split-size, never on -j. A split never holds two files, and a small or empty file is one split. A folder stands for all files below it. Folders and globs pass over names that start with . or _. Files that end in .gz, .bz2, .zst, .deflate, .snappy or .lz4 are unpacked.

CMD gets lines that end in LF: a CRLF becomes LF, a byte order mark is dropped, and UTF-16 with a mark is decoded. A lone CR is data, unless --from text,cr makes it end a line. --raw leaves all bytes alone.

A command that exits 0 without reading all of its split has succeeded. Any other end stops the run, unless --ok-exit or --retries says otherwise. Whatever a command leaves running is killed.`,
	Examples: []cli.Example{
		{What: "Count the requests for each URL", Line: `pipemap logs/*.gz -- awk '{print $7 "\t1"}' | extsort | pipereduce --agg sum:2`},
		{What: "Search on all cores; grep's status 1 only means no match", Line: "pipemap --ok-exit 0,1 big.log -- grep -F timeout"},
		{What: "Give each split the column names", Line: "pipemap --header sales.csv -o totals.tsv -- python3 totals.py"},
		{What: "Keep the four lines of each FASTQ record together", Line: "pipemap --lines 4 reads.fastq.gz -- ./trim"},
	},
}

type options struct {
	cli.UserCommand
	Jobs      uint         `group:"Splits" short:"j" placeholder:"N" help:"Run N commands at a time (default: one for each CPU), or as many as ulimit -n allows."`
	SplitSize *limits.Size `group:"Splits" placeholder:"SIZE" help:"Start a new split every SIZE bytes of unpacked input (default 32M)."`
	Unordered bool         `group:"Splits" help:"Write records as they come, in any order."`
	Header    bool         `group:"Splits" help:"Start each split with the first line of its file."`
	Lines     *int         `group:"Splits" placeholder:"N" help:"N lines are one record, which no split divides."`
	Raw       bool         `group:"Splits" help:"Leave CRLF, byte order marks and UTF-16 as they are."`
	Retries   uint         `group:"The command" placeholder:"N" help:"Run a failed split up to N more times. Its output is then held until it succeeds."`

	filter.Output  `group:"Input and output" embed:""`
	filter.Program `group:"The command" embed:""`
	filter.Stream  `group:"Input and output" embed:""`

	Whole     bool          `group:"Splits" help:"Give all inputs to one command, even if there are none."`
	Bytes     *input.Range  `group:"Splits" placeholder:"RANGE" help:"Read a part of the one input. START:LENGTH is the records that start in that range, by Hadoop's rule; START..END is exactly those bytes."`
	Builtin   string        `group:"Without a command" enum:",identity,tokens,fields" default:"" placeholder:"NAME" help:"Map without a command: identity copies records, tokens gives each word and 1, fields applies --fields."`
	Fields    fieldsel.Spec `group:"Without a command" placeholder:"KEYS:VALUES" help:"What --builtin fields picks, counted from 0, such as 2,1:0,3-."`
	Separator string        `group:"Without a command" name:"field-separator" short:"t" placeholder:"SEP" help:"What ends a field for --builtin fields (default: a tab)."`

	BufferSize  limits.BufferSize `group:"Resources" short:"S" placeholder:"SIZE" help:"Keep at most this much waiting input and output in memory (default: 48M for each CPU)."`
	filter.Temp `group:"Resources" embed:""`

	filter.Stats `group:"Input and output" embed:""`
}

func main() { cli.Main(command, &options{}) }

func (o *options) Run(ctx context.Context) error {
	err := o.Observe(func(collector *stats.Collector) error {
		config, err := o.config()
		if err != nil {
			return err
		}
		config.Stats = collector
		return o.Write(func(sink io.Writer) error { return mapper.Run(ctx, sink, config) })
	})
	if exit, ok := errors.AsType[*child.ExitError](err); ok && exit.Code == 1 && strings.HasSuffix(exit.Name, "grep") {
		return fmt.Errorf("%w, as it does when nothing matches; pass --ok-exit 0,1", err)
	}
	return err
}

func (o *options) config() (config mapper.Config, err error) {
	from, to := o.Formats()
	config = mapper.Config{
		Range: o.Bytes, Input: input.Options{Format: from, MaxRecord: o.Limit(), Clean: !o.Raw}, To: to,
		Whole: o.Whole, SplitSize: int64(*cmp.Or(o.SplitSize, new(limits.Size(mapper.DefaultSplitSize)))),
		Lines: *cmp.Or(o.Lines, new(1)), Header: o.Header,
		Jobs: int(o.Jobs), Unordered: o.Unordered, Retries: int(o.Retries), Memory: int64(o.BufferSize), TempDir: o.TempDir,
	}
	switch {
	case config.SplitSize < 1:
		return config, errors.New("--split-size must be at least 1 byte")
	case config.Lines < 1:
		return config, errors.New("--lines must be at least 1")
	}
	if config.Mapper, err = o.mapper(); err != nil {
		return config, err
	}
	if config.Files, err = o.Files(true); err == nil && o.Bytes != nil && len(config.Files) != 1 {
		err = fmt.Errorf("--bytes needs one input, not %d", len(config.Files))
	}
	return config, err
}

func (o *options) mapper() (mapper.Mapper, error) {
	from, _ := o.Formats()
	lines := *cmp.Or(o.CmdIn, &from)
	switch {
	case o.Builtin != "" && o.Command != nil:
		return nil, errors.New("give --builtin or a command, not both")
	case o.Builtin == "identity":
		return mapper.Identity{}, nil
	case o.Builtin == "tokens":
		return mapper.Tokens(lines), nil
	case o.Builtin == "fields":
		return mapper.Fields(lines, o.Fields, o.Separator), nil
	case o.Command == nil:
		return nil, fmt.Errorf("the command must follow --, as in: pipemap %s", suggestForm(o.Names))
	}
	program, err := o.Resolve(o.Command, &o.Stream)
	return mapper.Command{Program: program}, err
}

// suggestForm puts the missing -- before the first word that names a program.
func suggestForm(words []string) string {
	i := slices.IndexFunc(words, func(word string) bool {
		_, err := exec.LookPath(word)
		return err == nil
	})
	if i < 0 {
		return "[INPUT...] -- CMD [ARG...]"
	}
	return shell.Join(slices.Insert(slices.Clone(words), i, "--")...)
}
