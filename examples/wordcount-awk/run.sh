#!/bin/sh
# Word count, with nothing but a POSIX system. This is "make demo".
set -eu
cd "$(dirname "$0")"
work=${TMPDIR:-/tmp}/wordcount.$$
mkdir -m 700 "$work"
trap 'rm -rf "$work"' EXIT

set -v
streamjob -input input.txt -output "$work/counts" -mapper 'awk -f map.awk' -reducer 'awk -f reduce.awk' \
	-files map.awk,reduce.awk
cat "$work"/counts/part-*
