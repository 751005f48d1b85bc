#!/usr/bin/env bash
# The three most requested URLs in gzipped access logs, with their hits and bytes.
# shellcheck disable=SC2016 # the $ fields are awk's
set -euo pipefail
cd "$(dirname "$0")"

# sed reads to the end. head would close the pipe, which pipefail takes for a failure.
pipemap logs/*.gz -- awk '{ sub(/\?.*/, "", $7); print $7 "\t" $10 + 0 }' |
	pipereduce --sort --agg count,sum:2 |
	extsort -t $'\t' -k2,2nr |
	sed -n 1,3p
