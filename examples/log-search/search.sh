#!/usr/bin/env bash
# Usage: search.sh HOSTS FOLDER TEXT
# Finds TEXT in the logs in each host's FOLDER, gzipped or not, and prints the lines
# in order of time. Each host reads its own logs, so only matches cross the network.
set -euo pipefail

slaves --hostnames "$1" --script - -- "$2" "$3" <<'END' | extsort -k2,2
zgrep -hF -e "$2" "$1"/* || [ $? -eq 1 ] # a host without a match has not failed
END
