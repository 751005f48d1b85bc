package main

import (
	"time"

	"pipemr/internal/shell"
)

// sortRow compares extsort with sort on the same arguments.
func sortRow(id, work, input, flags string) row {
	return row{
		id: "sort-" + id, work: work, inputs: []string{input}, target: 1,
		ours: us("extsort " + flags + " " + input + " >out"), peers: gnuSort("SORT " + flags + " " + input + " >out"),
	}
}

// breadthRows hold what people also do. None may be slower than its peer.
func breadthRows() []row {
	const (
		lib     = "org.apache.hadoop.mapred.lib."
		pyMap   = "python3 $ROOT/bench/wordcount.py map"
		pyRed   = "python3 $ROOT/bench/wordcount.py reduce"
		twoCols = "'a': 'VARCHAR', 'b': 'BIGINT'"
	)
	anyOrder := func(c contender) contender { c.result = sortedOut; return c }
	words := func(id, work string, ours contender) row {
		return row{id: id, work: work, inputs: []string{"prose"}, target: 1, ours: anyOrder(ours), peers: []contender{parallelWordCount(mapper, reducer)}}
	}
	merged := func(id, work, folder string) row {
		files := " " + folder + "/* >out"
		return row{
			id: id, work: work, inputs: []string{folder}, target: 1, ours: us("extsort -m" + files),
			peers: []contender{{name: "sort -m", command: "sort -m --batch-size=500" + files}, {name: "sort -m", command: "sort -m" + files}},
		}
	}
	rerun := func(id, work, input, mapper string) row {
		command := "streamjob --quiet -output out --cache cache -input logs " + shell.Join("-mapper", mapper, "-combiner", reducer, "-reducer", reducer)
		return row{
			id: id, work: "Rerun with `--cache` after adding a file to 30: " + work, inputs: []string{input}, target: 10,
			ours: contender{command: command, needs: []string{"mawk"},
				before: "rm -rf cache logs; cp -r " + input + " logs; mv logs/part-00030 added; " + command + "; rm -r out; mv added logs/part-00030"},
			peers: []contender{{name: "the first run", needs: []string{}, before: "rm -rf cache", command: command}},
		}
	}
	return []row{
		{
			id: "sort-pipe", work: "Sort 200 MB from a pipe to a pipe", inputs: []string{"pairs"}, target: 1,
			ours: us("cat pairs | extsort | cat >out"), peers: gnuSort("cat pairs | SORT | cat >out"),
		},
		sortRow("sorted", "Sort 200 MB, already sorted", "sorted", ""),
		sortRow("reversed", "Sort 200 MB, reversed", "reversed", ""),
		sortRow("nearly", "Sort 200 MB, nearly sorted", "nearly", ""),
		sortRow("equal", "Sort 200 MB of one line", "equal", ""),
		sortRow("tiny", "Sort 50 MB of 1-byte lines", "tiny-lines", ""),
		sortRow("long", "Sort 300 MB of 1 MB lines", "long-lines", ""),
		sortRow("cjk", "Sort 100 MB of CJK text", "cjk", ""),
		sortRow("u", "Sort `-u`, 100 MB of Zipf words", "zipf", "-u"),
		sortRow("r", "Sort `-r`, 200 MB", "pairs", "-r"),
		sortRow("s", "Sort `-s -k1,1`, 200 MB", "table", "-s -k1,1"),
		sortRow("f", "Sort `-f`, 50 MB", "measures", "-f"),
		sortRow("g", "Sort `-k2,2g`, 50 MB", "measures", "-k2,2g"),
		sortRow("h", "Sort `-k3,3h`, 50 MB", "measures", "-k3,3h"),
		sortRow("V", "Sort `-k4,4V`, 50 MB", "measures", "-k4,4V"),
		{
			id: "sort-c", work: "Check the order of 100 MB of Zipf words", inputs: []string{"zipf-sorted"}, target: 1,
			ours: us("extsort -c zipf-sorted >out"), peers: []contender{{name: "sort -c", command: "sort -c zipf-sorted >out"}},
		},
		merged("sort-m", "Merge 500 files, 200 MB", "500-sorted"),
		merged("sort-m8", "Merge 8 files, 100 MB of Zipf words", "8-sorted"),
		{
			id: "spill-1g", work: "Sort 1 GB, `-S 64M`", inputs: []string{"random-1g"}, target: 1, memory: 96,
			ours: us("extsort -S 64M random-1g >out"), peers: gnuSort("SORT random-1g >out", "64M"),
		},
		{
			id: "spill-5g", work: "Sort 5 GB, `-S 64M`", inputs: []string{"random-5g"}, target: 1, memory: 96,
			ours: us("extsort -S 64M random-5g >out"), peers: gnuSort("SORT random-5g >out", "64M"),
		},
		{
			id: "agg-crlf", work: "`--sort --agg`, 110 MB with CRLF", inputs: []string{"crlf"}, target: 1,
			ours: us("pipereduce --sort --agg sum:2 crlf >out"), peers: sums("crlf", twoCols)[:1],
		},
		{
			id: "agg-distinct", work: "`--sort --agg`, 50 million distinct keys", inputs: []string{"distinct"}, target: 1,
			ours: us("pipereduce --sort --agg sum:2 distinct >out"), peers: sums("distinct", twoCols)[:1],
		},
		{
			id: "reduce-j", work: "`pipereduce -j`, mawk, 100 MB", inputs: []string{"zipf-sorted"}, target: 1,
			ours:  contender{command: "pipereduce -j $(nproc) zipf-sorted -- " + reducer + " >out", needs: []string{"mawk"}},
			peers: []contender{{name: "mawk", command: reducer + " zipf-sorted >out"}},
		},
		{
			id: "reduce-per-key", work: "`pipereduce --per-key`, 1,000 keys", inputs: []string{"1000-keys"}, target: 1,
			ours:  us("pipereduce --per-key 1000-keys -- wc -l >out"),
			peers: []contender{{name: "parallel --group-by", command: `parallel -k --pipe --colsep '\t' --group-by 1 -N1 wc -l <1000-keys >out`}},
		},
		{
			id: "split-range", work: "`pipesplit --range -- extsort`, 200 MB", inputs: []string{"pairs"}, target: 1,
			ours: us("pipesplit -n 4 --range pairs -- extsort >out"), peers: gnuSort("SORT pairs >out"),
		},
		{
			id: "map-many", work: "`pipemap -- wc -l`, 10,000 files", inputs: []string{"10000-files"}, target: 1,
			ours:  contender{command: "pipemap 10000-files -- wc -l >out", result: "sort out"},
			peers: []contender{{name: "xargs -P", command: "printf '%s\\n' 10000-files/* | xargs -P $(nproc) -n 1 wc -l >out", result: "cut -d' ' -f1 out | sort"}},
		},
		{
			id: "sort-many", work: "Sort 10,000 files, 50 MB", inputs: []string{"10000-files"}, target: 1,
			ours: us("extsort 10000-files/* >out"), peers: gnuSort("SORT 10000-files/* >out"),
		},
		words("job-combiner", "Word count with a combiner", wordCount("prose", "-combiner", reducer)),
		words("job-8", "Word count, 8 reducers", wordCount("prose", "-numReduceTasks", "8")),
		words("job-500", "Word count, 500 reducers", wordCount("prose", "-numReduceTasks", "500")),
		words("job-aggregate", "Word count, `-reducer aggregate`",
			job("prose", "-reducer", "aggregate", "-mapper", `mawk '{ for (i = 1; i <= NF; i++) print "LongValueSum:" $i "\t1" }'`)),
		{
			id: "job-python", work: "Word count in Python", inputs: []string{"prose"}, target: 1,
			ours:  contender{command: `streamjob --quiet -input prose -output out -mapper "` + pyMap + `" -reducer "` + pyRed + `"`, needs: []string{"python3"}},
			peers: []contender{parallelWordCount(pyMap, pyRed)},
		},
		{
			id: "job-key-fields", work: "Hadoop's comparator and key-field partitioner, 200 MB", inputs: []string{"table"}, target: 1,
			ours: contender{
				command: job("table", "-mapper", "cat", "-reducer", "cat", "-numReduceTasks", "4", "-partitioner", lib+"KeyFieldBasedPartitioner",
					"-D", "stream.num.map.output.key.fields=2", "-D", "num.key.fields.for.partition=1",
					"-D", "mapreduce.job.output.key.comparator.class="+lib+"KeyFieldBasedComparator",
					"-D", "mapreduce.partition.keycomparator.options=-k1,1 -k2,2nr").command,
				result: "sort -m " + tab + " -k1,1 -k2,2nr out/part-*",
			},
			peers: gnuSort("SORT " + tab + " -k1,1 -k2,2nr table >out"),
		},
		rerun("job-cache-urls", "hits by site and section, 300 MB", "31-urls", `mawk -F / '{ print $3 "/" $5 "\t1" }'`),
		rerun("job-cache-words", "word count, 130 MB", "31-logs", mapper),
	}
}

// formatRows hold compressed and binary data.
func formatRows() []row {
	unpacked := func(id, codec, input, unpack string) row {
		return row{
			id: "read-" + id, work: "`pipemap -- cat` from " + codec, inputs: []string{input}, target: 1,
			ours:  contender{command: "pipemap " + input + " -- cat >out", needs: []string{unpack}},
			peers: []contender{{name: unpack + " and cat", command: unpack + " -dc " + input + " | cat >out"}},
		}
	}
	packed := func(ext, codec, input, pack, program string) row {
		result := program + " -dc <out." + ext
		return row{
			id: "write-" + ext, work: "Sort into " + codec, inputs: []string{input}, target: 1,
			ours:  contender{command: "extsort " + input + " -o out." + ext, before: "rm -f out.*", result: result, needs: []string{program}},
			peers: []contender{{name: "sort and " + program, command: "sort -S 64M " + input + " | " + pack + " >out." + ext, before: "rm -f out.*", result: result}},
		}
	}
	converted := func(from, to, input string) row {
		return row{
			id: "conv-" + from + "-" + to, work: "`kvconv` " + from + " to " + to + ", 200 MB", inputs: []string{input}, target: 1.0 / 3, memory: 32,
			ours:  us("kvconv --from " + from + " --to " + to + " " + input + " >out"),
			peers: []contender{{name: "cat into cat", command: "cat " + input + " | cat >out", reference: true}},
		}
	}
	binarySort := func(form, input string) row {
		return row{
			id: "sort-" + form, work: "Sort 200 MB of " + form + " pairs", inputs: []string{input, "pairs"}, target: 1 / 1.2,
			ours:  contender{command: "extsort --io " + form + " " + input + " >out", result: "kvconv --from " + form + " --to text out"},
			peers: []contender{{name: "extsort on text", command: "extsort pairs >out"}},
		}
	}
	seq := binarySort("seq", "pairs.seq")
	seq.target, seq.peers = 1, gnuSort("SORT pairs >out")
	return []row{
		unpacked("gz", "gzip, 200 MB", "table.gz", "pigz"),
		unpacked("zst", "zstd, 200 MB", "table.zst", "zstd"),
		unpacked("bz2", "bzip2, 50 MB", "measures.bz2", "bzip2"),
		packed("gz", "gzip, 200 MB", "table", "pigz", "pigz"),
		packed("zst", "zstd, 200 MB", "table", "zstd -T0", "zstd"),
		packed("bz2", "bzip2, 50 MB", "measures", "bzip2", "bzip2"),
		converted("text", "rawbytes", "pairs"), converted("rawbytes", "text", "pairs.raw"),
		converted("text", "typedbytes", "pairs"), converted("typedbytes", "text", "pairs.tb"),
		converted("rawbytes", "typedbytes", "pairs.raw"), converted("typedbytes", "rawbytes", "pairs.tb"),
		{
			id: "conv-jsonl", work: "`kvconv` text to JSON Lines, 200 MB", inputs: []string{"pairs"}, target: 2,
			ours: contender{command: "kvconv --from text --to jsonl pairs >out", result: "tr -d ' \"' <out"},
			peers: []contender{{name: "mlr", result: "tr -d ' \"' <out",
				command: "mlr --itsv --ojsonl --implicit-tsv-header label key,value pairs >out"}},
		},
		binarySort("rawbytes", "pairs.raw"), binarySort("typedbytes", "pairs.tb"), seq,
	}
}

// smallRows hold work that is mostly start-up.
func smallRows() (rows []row) {
	for _, f := range []struct{ name, command, peer, peerCommand string }{
		{"extsort", "extsort $in >out", "sort", "sort $in >out"},
		{"pipemap", "pipemap $in -- cat >out", "parallel", "parallel -k --pipepart -a $in cat >out"},
		{"pipesplit", "pipesplit -n 4 $in --pack out", "", ""},
		{"pipereduce", "pipereduce --agg sum:2 $in >out", "datamash", "datamash -g 1 sum 2 <$in >out"},
		{"kvconv", "kvconv --from text --to rawbytes $in >out", "", ""},
	} {
		start := row{
			id: "small-" + f.name, work: "1 kB through `" + f.name + "`", inputs: []string{"1k", "empty-go"}, repeats: 100, margin: 3 * time.Millisecond,
			ours:  us("in=1k; " + f.command),
			peers: []contender{{name: "an empty Go program", needs: []string{}, command: "./empty-go >out", reference: true}},
		}
		if f.name == "pipemap" {
			start.peers[0].name, start.peers[0].command = "an empty Go program, and cat", "./empty-go; cat 1k >out"
		}
		megabyte := row{id: "1mb-" + f.name, work: "1 MB, sorted, through `" + f.name + "`", inputs: []string{"1m"}, repeats: 20, ours: us("in=1m; " + f.command)}
		if f.peer != "" {
			megabyte.target, megabyte.peers = 1, []contender{{name: f.peer, command: "in=1m; " + f.peerCommand}}
		}
		rows = append(rows, start, megabyte)
	}
	unsorted := sortRow("1mb", "1 MB, unsorted, through `extsort`", "1m-unsorted", "")
	unsorted.repeats = 20
	return append(rows, unsorted, row{
		id: "small-job", work: "`streamjob` on two lines", inputs: []string{"two-lines"}, under: 50 * time.Millisecond, ours: wordCount("two-lines"),
	})
}
