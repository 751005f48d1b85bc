#!/usr/bin/env bash
# Word count in C++.
set -euo pipefail
cd "$(dirname "$0")"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

c++ -std=c++11 -O2 -o "$work/map" map.cpp
c++ -std=c++11 -O2 -o "$work/reduce" reduce.cpp

streamjob --quiet -input input.txt -output "$work/counts" -files "$work/map,$work/reduce" -mapper ./map -reducer ./reduce
cat "$work"/counts/part-*
