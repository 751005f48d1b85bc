#!/usr/bin/env bash
# Usage: run.sh HOST1 HOST2
# Lends sample logs to two hosts that you can reach by SSH key, and searches them.
set -euo pipefail
cd "$(dirname "$0")"
hosts="${1:?name two hosts} ${2:?name two hosts}"
folder=log-search-example.$$
trap 'slaves --hostnames "$hosts" rm -rf "$folder"' EXIT

slaves --hostnames "$1" --put logs/1 "$folder"
slaves --hostnames "$2" --put logs/2 "$folder"
./search.sh "$hosts" "$folder" 'timeout from'
