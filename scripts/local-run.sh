#!/usr/bin/env bash
# A whole MapReduce job on this machine, from the filters alone.
#
#   usage: local-run.sh [-r REDUCERS] MAPPER REDUCER OUTPUT INPUT...
#   e.g.:  local-run.sh -r 4 'python3 map.py' 'python3 reduce.py' counts logs/
#
# MAPPER and REDUCER are bash commands. OUTPUT appears only if all went well.
set -euo pipefail
PATH=$(dirname "$(readlink -f "$0")")/../bin:$PATH

reducers=1
if [[ ${1-} == -r && $# -gt 1 ]]; then reducers=$2; shift 2; fi
if (($# < 4)); then sed -n '4,5s/^# *//p' "$0" >&2; exit 2; fi
mapper=$1 reducer=$2 output=${3%/}; shift 3
if [[ -e $output || -L $output ]]; then echo "local-run.sh: $output exists already" >&2; exit 2; fi

# Work beside the output, so that one rename publishes it.
work=$(mktemp -d "$(dirname -- "$output")/.local-run.XXXXXX")
trap 'rm -rf -- "$work"' EXIT
mkdir -- "$work/out"

# Map: a mapper for each split, on all cores. Equal keys go to one partition of a pack.
pipemap --unordered "$@" -- bash -o pipefail -c "$mapper" |
  pipesplit -n "$reducers" --unordered --pack "$work/pack"

# Reduce: sort and reduce each partition. pipemap serves as the pool, one line a task.
reduce() {
  read -r part
  extsort --part "$part" -S "$memory" "$work/pack" |
    pipereduce -o "$work/out/$(printf part-%05d "$part")" -- bash -o pipefail -c "$reducer"
}
cores=$(getconf _NPROCESSORS_ONLN)
export -f reduce
export work reducer memory=$((50 / (reducers < cores ? reducers : cores) + 1))%
seq 0 $((reducers - 1)) | pipemap --split-size 1 -- bash -e -o pipefail -c reduce

touch -- "$work/out/_SUCCESS"
mv -- "$work/out" "$output"
