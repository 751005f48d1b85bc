#!/usr/bin/env bash
# Word count in Python, with a combiner and two reducers. The same programs work as a pipeline:
#   pipemap input.txt -- ./map.py | extsort | pipereduce -- ./reduce.py
set -euo pipefail
cd "$(dirname "$0")"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

streamjob --quiet -input input.txt -output "$work/counts" -files map.py,reduce.py \
	-mapper map.py -combiner reduce.py -reducer reduce.py -numReduceTasks 2

# Each part is sorted, so merging them gives one order.
extsort -m "$work"/counts/part-*
