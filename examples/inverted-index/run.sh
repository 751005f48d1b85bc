#!/usr/bin/env bash
# Which documents hold each word. Without Hadoop's command line it is:
#   pipemap input -- ./map.py | extsort -u | pipereduce --collect
set -euo pipefail
cd "$(dirname "$0")"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

streamjob --quiet -input input -output "$work/index" -files map.py,reduce.py -mapper map.py -reducer reduce.py
cat "$work"/index/part-*
