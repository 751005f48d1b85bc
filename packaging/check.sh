#!/bin/sh
# Usage: packaging/check.sh PREFIX
# Runs a job in each way from an installed tree. Nothing of ours is on PATH at first,
# so the commands and scripts must find each other.
set -eu

prefix=$1 share=$1/share/pipemr
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
export PATH=/usr/bin:/bin PIPEMR_FS_ROOT="$work/fs"
cp "$share"/examples/wordcount-awk/* .

"$prefix/bin/streamjob" --quiet -input input.txt -output by-streamjob -mapper 'awk -f map.awk' -reducer 'awk -f reduce.awk'
cmp by-streamjob/part-00000 expected.txt

ln -s "$share/scripts/local-run.sh" "$share/scripts/hadoop/bin/hadoop" .
./local-run.sh -r 2 'awk -f map.awk' 'awk -f reduce.awk' by-script input.txt
sort by-script/part-* | cmp - expected.txt

./hadoop fs -put input.txt
./hadoop jar "$share"/scripts/hadoop/share/hadoop/tools/lib/hadoop-streaming-*.jar --quiet -input input.txt -output counts \
	-files map.awk,reduce.awk -mapper 'awk -f map.awk' -reducer 'awk -f reduce.awk' 2>log || { cat log >&2 && exit 1; }
./hadoop fs -cat 'counts/*' | cmp - expected.txt

PATH=$prefix/bin:$PATH "$share/examples/top-urls/run.sh" | cmp - "$share/examples/top-urls/expected.txt"

for link in "$share"/bin/*; do
	name=${link##*/}
	"$prefix/bin/$name" --version
	ls "$prefix/share/man/man1/$name".1* "$prefix/share/bash-completion/completions/$name" \
		"$prefix"/share/zsh/*/"_$name" "$prefix/share/fish/vendor_completions.d/$name.fish" >/dev/null
done
