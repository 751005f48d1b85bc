#!/usr/bin/env bash
# A total sort in three parts. --range picks bounds from a sample, so every key of one
# part is below those of the next, and the parts can be sorted apart, on any host.
set -euo pipefail
cd "$(dirname "$0")"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

pipesplit -n 3 --range cities.tsv -o "$work/parts"
for part in "$work"/parts/part-*; do
	extsort "$part" -o "$part"
done
cat "$work"/parts/part-*
