#!/bin/sh
# Usage: packaging/manuals.sh BIN SHARE
# Has each command in BIN write its manual page and completions into SHARE, which
# is laid out like PREFIX/share.
set -eu

bin=$1 share=$2 new=$2.new
rm -rf "$new"
mkdir -p "$new/man/man1" "$new/bash-completion/completions" "$new/zsh/site-functions" "$new/fish/vendor_completions.d"
for command in "$bin"/*; do
	name=${command##*/}
	"$command" --help=man >"$new/man/man1/$name.1"
	"$command" --help=bash >"$new/bash-completion/completions/$name"
	"$command" --help=zsh >"$new/zsh/site-functions/_$name"
	"$command" --help=fish >"$new/fish/vendor_completions.d/$name.fish"
done
rm -rf "$share"
mv "$new" "$share"
