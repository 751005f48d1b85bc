#!/usr/bin/env bash
# A whole MapReduce job on this machine, from the filters alone.
#
#   usage: local-run.sh [-r REDUCERS] MAPPER REDUCER OUTPUT INPUT...
#   e.g.:  local-run.sh -r 4 'python3 map.py' 'python3 reduce.py' counts logs/
#
# MAPPER and REDUCER are bash commands. OUTPUT appears only if all went well.
set -euo pipefail
PATH=$(dirname "$(readlink -f "$0")")/../bin:$PATH
usage() { sed -n '4,5s/^# *//p' "$0" >&2; exit 2; }

reducers=1
while getopts r: flag; do
  case $flag in r) reducers=$OPTARG ;; *) usage ;; esac
done
shift $((OPTIND - 1))
[[ $# -ge 4 && $3 && $reducers =~ ^[1-9][0-9]*$ ]] || usage
mapper=$1 reducer=$2 output=${3%/}; shift 3
[[ ! -e $output && ! -L $output ]] || { echo "${0##*/}: $output already exists; remove it, or choose another" >&2; exit 2; }

# Work beside the output, so that one rename publishes it.
parent=$(dirname -- "$output")
mkdir -p -- "$parent"
work=$(mktemp -d -- "$parent/.local-run.XXXXXX")
trap 'rm -rf -- "$work"' EXIT
# SIGKILL runs no trap, so a process outside our group waits for all of ours to close a pipe.
exec 9> >(exec >/dev/null 2>&1; set -m; { cat; rm -rf -- "$work"; } <&0 &)
parts=$work/out/$(basename -- "$output")
mkdir -p -- "$parts"

# Map: a mapper for each split, on all cores. Equal keys go to one partition of a pack.
pipemap --unordered "$@" -- bash -o pipefail -c "$mapper" |
  pipesplit -n "$reducers" --unordered --pack "$work/pack"

# Reduce: sort and reduce each partition. pipemap serves as the pool, one line a task.
cores=$(getconf _NPROCESSORS_ONLN)
memory=$((50 / (reducers < cores ? reducers : cores) + 1))%
# shellcheck disable=SC2016 # each task expands it
seq 0 $((reducers - 1)) | pipemap --split-size 1 -- bash -e -o pipefail -c '
  read -r part
  extsort --part "$part" -S "$1" -- "$2" |
    pipereduce -o "$3/$(printf part-%05d "$part")" -- bash -o pipefail -c "$4"
' reduce "$memory" "$work/pack" "$parts" "$reducer"

touch -- "$parts/_SUCCESS"
mv -- "$parts" "$parent/" # fails, rather than nests, if OUTPUT has appeared meanwhile
