#!/bin/sh
# Usage: packaging/build.sh DIR
# Builds every command into DIR. Each arrives by a rename, so builds may overlap
# with each other and with running commands. The Makefile sets GO and VERSION.
set -eu

dir=$1
mkdir -p "$dir"
stage=$(mktemp -d "$dir/.stage.XXXXXX")
trap 'rm -rf "$stage"' EXIT

# cmd/split must never shadow the system's split.
name() { case $1 in */split) echo pipesplit ;; *) basename "$1" ;; esac; }

# Go links a command again only if the one that it finds is stale.
for source in cmd/*; do
	cp "$dir/$(name "$source")" "$stage/${source#cmd/}" 2>/dev/null || true
done
"$GO" build -trimpath -buildvcs=false -ldflags "-s -w -X pipemr/internal/version.release=$VERSION" -o "$stage/" ./cmd/...
for source in cmd/*; do
	mv -f "$stage/${source#cmd/}" "$dir/$(name "$source")"
done
