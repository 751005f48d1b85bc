#!/usr/bin/env bash
# Two nights in the life of nightly.sh. On the second, only the new log is mapped.
set -euo pipefail
cd "$(dirname "$0")"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

mkdir "$work/logs"
cp logs/03-01.log logs/03-02.log "$work/logs"
./nightly.sh "$work"
echo "First night:"
cat "$work"/statuses/part-*

cp logs/03-03.log "$work/logs"
./nightly.sh "$work"
echo "Second night:"
cat "$work"/statuses/part-*
