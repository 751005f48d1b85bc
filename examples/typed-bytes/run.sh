#!/usr/bin/env bash
# A job with binary values: for each user, a bitmap of the days with a visit. The
# bitmaps hold NUL, tab and newline bytes, which the text protocol could not carry.
set -euo pipefail
cd "$(dirname "$0")"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

streamjob --quiet -io typedbytes -input visits.txt -output "$work/days" -files map.py,reduce.py,typedbytes.py \
	-mapper map.py -combiner reduce.py -reducer reduce.py \
	-outputformat org.apache.hadoop.mapred.SequenceFileOutputFormat
kvconv --from seq --to jsonl "$work"/days/part-*
