// Command kvconv converts key-value pairs between text and binary formats.
package main

import (
	"context"
	"errors"
	"io"

	"pipemr/internal/cli"
	"pipemr/internal/filter"
	"pipemr/internal/format"
	"pipemr/internal/input"
	"pipemr/internal/progress"
	"pipemr/internal/stats"
)

var command = cli.Command{
	Name:    "kvconv",
	Summary: "convert key-value pairs between text and binary formats",
	Usage:   []string{"[--from FORMAT] [--to FORMAT] [FLAGS] [FILE...]"},
	Description: `Reads the pairs in the files, or in standard input, and writes them in another format: text, rawbytes, typedbytes, seq (Hadoop's SequenceFile) or jsonl. The side that is not named is text. A folder stands for its files. Compressed files are read and written by their extension.

A line of text is cut at its first tab, and becomes two raw byte strings or two typed strings. CRLF and a byte order mark are dropped, and UTF-16 with a mark is decoded. Numbers and bools become text in decimal, and as true or false.

A line of jsonl is {"key":...,"value":...}. It holds every type and byte: what JSON lacks is tagged, as in {"$long":5} or {"$bytes":"AP8="}.

A record that the target cannot hold, such as a key with a newline in text, stops the conversion with a message that names it.

Options follow a format's name, after commas. Text takes sep=STRING, fields=N, trailing, cr, delimiter=STRING and render. Rawbytes and seq take key=KIND and value=KIND, where KIND is text, bytes, typed, byte, bool, int, long, vint, vlong, float, double or null. Seq takes codec=NAME and mode=none, record or block. Jsonl takes plain, which leaves numbers untagged.`,
	Examples: []cli.Example{
		{What: "Look into a job's SequenceFiles", Line: "kvconv --from seq --to jsonl out | jq .value"},
		{What: "Store counts as a compressed SequenceFile of Text and LongWritable", Line: "kvconv --from text --to seq,value=long,codec=zstd counts.tsv -o counts.seq"},
		{What: "Try a typed-bytes mapper by hand", Line: "kvconv --from text --to typedbytes in.tsv | ./map.py | kvconv --from typedbytes --to jsonl"},
		{What: "Turn Hadoop's snappy files into one gzip file", Line: "kvconv --from text --to text --raw part-*.snappy -o all.gz"},
	},
	Statuses: []cli.ExitStatus{{Code: "0", Meaning: "Success."}, cli.TroubleStatus, cli.SignalStatus},
}

type options struct {
	filter.Stream `embed:"" group:"Input and output"`
	filter.Output `embed:"" group:"Input and output"`
	filter.Stats  `embed:"" group:"Input and output"`

	Raw    bool `group:"Conversion" help:"Leave the bytes of text alone: keep CRs and byte order marks."`
	Hadoop bool `group:"Conversion" help:"Write what Hadoop Streaming would hand a program, even where that cannot be read back."`
}

func main() { cli.Main(command, &options{}) }

func (o *options) Run(context.Context) error {
	if o.IO == nil && o.From == nil && o.To == nil {
		return errors.New("give both formats, or the one that is not text, as in --from seq --to jsonl; choose from text, rawbytes, typedbytes, seq, jsonl")
	}
	files, err := o.Files(true)
	if err != nil {
		return err
	}
	for _, file := range files {
		progress.Expect(file.Size)
	}
	return o.Observe(func(collector *stats.Collector) error {
		return o.Write(func(sink io.Writer) error { return o.convert(sink, files, collector) })
	})
}

func (o *options) convert(sink io.Writer, files []input.File, collector *stats.Collector) error {
	from, to := o.Formats()
	from.Locate = from.Name == format.Seq
	to.Exact, to.Raw = to.Exact || !o.Hadoop, to.Raw || o.Raw
	to.VInt = to.VInt || o.Hadoop && to.Name == format.RawBytes
	out := format.NewWriter(sink, from, to)
	for i, file := range files {
		in, err := input.Open(input.Split{File: file}, input.Options{Format: from, MaxRecord: o.Limit(), Clean: !o.Raw})
		if err != nil {
			return err
		}
		// Each SequenceFile declares its own kinds; those of the first are the output's.
		if i == 0 {
			out = format.NewWriter(sink, in.Format, to)
		} else {
			out.SetSource(in.Format)
		}
		err = filter.Convert(out, in, file, collector)
		if _ = in.Close(); err != nil { // it was only read
			return err
		}
	}
	return out.Close()
}
