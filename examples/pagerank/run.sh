#!/usr/bin/env bash
# PageRank: each round reads the one before, until a counter says that no rank moves.
# A line of the graph is a page, its rank and the pages that it links to.
set -euo pipefail
cd "$(dirname "$0")"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

graph=graph.tsv
for round in {1..30}; do
	streamjob -input "$graph" -output "$work/$round" -files map.py,reduce.py -mapper map.py -reducer reduce.py \
		2>"$work/log" || { cat "$work/log" >&2; exit 1; }
	graph=$work/$round
	grep -q 'Moving=' "$work/log" || break
done
echo "$round rounds"
extsort -k2,2nr "$graph"/part-* | cut -f1,2
