package main

import (
	"context"
	"fmt"
	"strings"
	"time"

	"pipemr/internal/limits"
	"pipemr/internal/shell"
)

const (
	tab        = `-t $'\t'`
	mapWords   = `{ for (i = 1; i <= NF; i++) print $i "\t1" }`
	reduceSums = `BEGIN { FS = "\t" } $1 != key { if (NR > 1) print key "\t" sum; key = $1 ""; sum = 0 } { sum += $2 } END { if (NR) print key "\t" sum }`
	sortedOut  = "if [[ -d out ]]; then cat out/*; else cat out; fi | sort"
)

var (
	cores   = limits.CPUs()
	mapper  = "mawk " + shell.Quote(mapWords)
	reducer = "mawk " + shell.Quote(reduceSums)
)

func us(command string) contender { return contender{command: command} }

// gnuSort is sort at each of the buffer sizes that may be its best. The command has SORT in its place.
func gnuSort(command string, sizes ...string) (peers []contender) {
	if sizes == nil {
		sizes = []string{"64M", "4G"}
	}
	for _, size := range sizes {
		peers = append(peers, contender{
			name:    "sort -S " + size,
			command: strings.ReplaceAll(command, "SORT", fmt.Sprintf("sort -S %s --parallel=%d", size, cores)),
		})
	}
	return peers
}

// duckDB runs a query on the tab-separated input, which is the table t with these columns.
func duckDB(input, columns, query string) contender {
	const plain = `header = false, delim = '\t', quote = '', escape = ''`
	sql := fmt.Sprintf("SET threads = %d; COPY (WITH t AS (FROM read_csv('%s', auto_detect = false, columns = {%s}, %s)) %s) TO 'out' (FORMAT csv, %s)",
		cores, input, columns, plain, query, strings.ReplaceAll(plain, " = ", " "))
	return contender{name: "DuckDB", command: "duckdb -c " + shell.Quote(sql)}
}

// job is streamjob with these further arguments.
func job(input string, args ...string) contender {
	return contender{command: "streamjob --quiet -output out -input " + input + " " + shell.Join(args...), needs: []string{"mawk"}}
}

func wordCount(input string, args ...string) contender {
	return job(input, append([]string{"-mapper", mapper, "-reducer", reducer}, args...)...)
}

// parallelWordCount is the fastest word count that GNU parallel and sort give.
func parallelWordCount(mapper, reducer string) contender {
	return contender{name: "parallel and sort", needs: []string{"parallel", "mawk"}, before: "rm -rf runs; mkdir runs", command: fmt.Sprintf(
		"parallel --pipepart -a prose --block -1 %s; sort -m runs/* | %s >out", shell.Quote(mapper+" | sort -S 64M --parallel=1 >runs/{#}"), reducer)}
}

// floor is the time that the two programs need if all else is free.
func floor(ctx context.Context, b *bench) (time.Duration, error) {
	mapping, err := b.measure(ctx, contender{command: mapper + " prose >/dev/null"}, 1, 0)
	if err == nil {
		err = b.shell(ctx, mapper+" prose | extsort >shuffled", nil)
	}
	if err != nil {
		return 0, err
	}
	reducing, err := b.measure(ctx, contender{command: reducer + " shuffled >/dev/null"}, 1, 0)
	return mapping.cpu/time.Duration(cores) + reducing.cpu, err
}

func headlineRows() []row {
	const (
		line      = "'a': 'VARCHAR'"
		twoFields = "'a': 'VARCHAR', 'b': 'BIGINT'"
		columns   = "'a': 'VARCHAR', 'b': 'BIGINT', 'c': 'DECIMAL(9,2)', 'd': 'VARCHAR'"
	)
	var rows, within []row
	for _, s := range []struct {
		input, work, columns string
		target               float64
	}{
		{"random", "Sort 500 MB of 100-byte lines", line, 4},
		{"zipf", "Sort 100 MB of Zipf `word TAB 1`", twoFields, 4},
		{"urls", "Sort 300 MB of URLs", line, 3},
	} {
		rows = append(rows, row{
			id: "sort-" + s.input, work: s.work, inputs: []string{s.input}, target: s.target, headline: true,
			ours:  us("extsort " + s.input + " >out"),
			peers: append(gnuSort("SORT "+s.input+" >out"), duckDB(s.input, s.columns, "FROM t ORDER BY a")),
		})
		within = append(within, row{
			id: "spill-" + s.input, work: s.work + ", `-S 64M`", inputs: []string{s.input}, target: 2.5, memory: 96,
			ours: us("extsort -S 64M " + s.input + " >out"), peers: gnuSort("SORT "+s.input+" >out", "64M"),
		})
	}
	// Ties fall to the whole line, in which the number is text.
	byKeys := func(id, flags, order string) row {
		return row{
			id: id, work: "Sort 200 MB by `" + flags + "`", inputs: []string{"table"}, target: 3, headline: id == "key-number",
			ours:  us("extsort " + tab + " " + flags + " table >out"),
			peers: append([]contender{duckDB("table", columns, "FROM t ORDER BY "+order)}, gnuSort("SORT "+tab+" "+flags+" table >out")...),
		}
	}
	return append(append(rows, within...), []row{
		byKeys("key-number", "-k2,2n", "b, a, c::VARCHAR"),
		byKeys("key-two", "-k1,1 -k3,3nr", "a, c DESC, b::VARCHAR"),
		{
			id: "agg-unsorted", work: "`pipereduce --sort --agg sum:2`, 100 MB", inputs: []string{"zipf"}, target: 2, headline: true,
			ours: us("pipereduce --sort --agg sum:2 zipf >out"), peers: sums("zipf", twoFields),
		},
		{
			id: "agg-sorted", work: "`pipereduce --agg sum:2`, 100 MB sorted", inputs: []string{"zipf-sorted"}, target: 4, headline: true,
			ours:  us("pipereduce --agg sum:2 zipf-sorted >out"),
			peers: []contender{{name: "datamash", command: "datamash -g 1 sum 2 <zipf-sorted >out"}},
		},
		{
			id: "map-file", work: "`pipemap -- cat`, 500 MB from a file", inputs: []string{"random"}, target: 2, headline: true,
			ours: us("pipemap random -- cat >out"),
			peers: []contender{
				{name: "parallel --pipepart", command: "parallel -k --pipepart -a random --block 32M cat >out"},
				{name: "parallel --pipepart", command: "parallel -k --pipepart -a random --block -1 cat >out"},
			},
		},
		{
			id: "map-pipe", work: "`pipemap -- cat`, 500 MB from a pipe", inputs: []string{"random"}, target: 2,
			ours:  us("cat random | pipemap -- cat >out"),
			peers: []contender{{name: "parallel --pipe", command: "cat random | parallel -k --pipe --block 32M cat >out"}},
		},
		{
			id: "split-hash", work: "`pipesplit -n 8` by hash, 500 MB", inputs: []string{"random"}, target: 2, headline: true,
			ours:  contender{command: "pipesplit -n 8 random -o out", result: sortedOut},
			peers: []contender{{name: "split -n r/8", command: "mkdir out; split -n r/8 random out/", result: sortedOut}},
		},
		{
			id: "job-words", work: "`streamjob` word count, 130 MB, mawk", inputs: []string{"prose"}, target: 2, headline: true,
			ours:  wordCount("prose"),
			peers: append([]contender{parallelWordCount(mapper, reducer)}, gnuSort(mapper+" prose | SORT | "+reducer+" >out", "64M")...),
		},
		{
			id: "job-floor", work: "The same, against its programs' own time", inputs: []string{"prose"}, target: 1 / 1.25,
			ours: wordCount("prose"), peers: []contender{{name: "mapper / cores + reducer", needs: []string{"mawk"}, reference: true, wall: floor}},
		},
	}...)
}

// sums are the ways to add up the second column by the first, in key order.
func sums(input, columns string) []contender {
	return []contender{
		duckDB(input, columns, "SELECT a, sum(b) FROM t GROUP BY a ORDER BY a"),
		{name: "mawk and sort", command: `mawk -F '\t' '{ sum[$1] += $2 } END { for (key in sum) print key "\t" sum[key] }' ` + input + " | sort >out"},
	}
}
