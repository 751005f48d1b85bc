#!/usr/bin/env bash
# Runs a MapReduce job on the hosts in a file, with nothing installed on them.
# Each input is mapped on one host, and the shuffle passes through this machine.
# MAPPER and REDUCER are bash commands; they run beside the files given with -f.
# OUTPUT appears only if everything succeeds.
# shellcheck disable=SC2016 # what is in single quotes is expanded on the hosts
set -euo pipefail
usage() { echo "usage: ${0##*/} [-r REDUCERS] [-f FILE]... HOSTS MAPPER REDUCER OUTPUT INPUT..." >&2; exit 2; }
bin=$(dirname "$(readlink -f "$0")")/../bin
PATH=$bin:$PATH

reducers=1 ship=("$bin/pipemap" "$bin/pipesplit" "$bin/extsort" "$bin/pipereduce")
while getopts r:f: flag; do
	case $flag in r) reducers=$OPTARG ;; f) ship+=("$OPTARG") ;; *) usage ;; esac
done
shift $((OPTIND - 1))
[[ $# -ge 5 && $reducers =~ ^[1-9][0-9]*$ ]] || usage
mapper=$2 reducer=$3 output=${4%/}
[[ ! -e $output && ! -L $output ]] || { echo "${0##*/}: $output already exists" >&2; exit 2; }
hosts=$(slaves --hosts "$1" --raw --script <(echo 'printenv SLAVES_HOST'))
count=$(wc -l <<<"$hosts")
shift 4

staging=$(mktemp -d "$(dirname -- "$output")/.cluster-run.XXXXXXXXXX")
parts=$staging/$(basename -- "$output")
work=/tmp/${staging##*/.} # the job's folder on every host
tidy() { if [[ -d $staging ]]; then slaves --hostnames "$hosts" rm -rf "$work" >&2 || true; rm -rf -- "$staging"; fi; }
trap tidy EXIT
# SIGKILL runs no trap, so a process outside our group waits for all of ours to close a pipe.
exec 9> >(exec >/dev/null 2>&1; set -m; { cat; tidy; } <&0 &)

# host N: the host for task N.
host() { sed -n "$(($1 % count + 1))p" <<<"$hosts"; }
# step CODE: a script that runs CODE in the job's folder.
step() { printf '#!/usr/bin/env bash\nset -euo pipefail; cd %s/job; PATH=$PWD:$PATH\n%s\n' "$work" "$1"; }

map() { # map N INPUT: partitions the mapper's output into a pack, which stays on the host.
	slaves --hostnames "$(host "$1")" --put -- "$2" "$work/input/$1/"
	slaves --hostnames "$(host "$1")" --raw --script <(step '
		mkdir -p "../packs/$1"
		pipemap "../input/$2/$5" -- bash -o pipefail -c "$3" | pipesplit -n "$4" --unordered --pack "../packs/$1/$2"
	') -- $(($1 % count)) "$1" "$mapper" "$reducers" "$(basename -- "$2")"
}

reduce() { # reduce N: pipes partition N from all the hosts to one, and its output back here.
	slaves --hostnames "$hosts" --raw --script <(step '
		if [[ -d ../packs/$SLAVES_INDEX ]]; then pipesplit --part "$1" --pack - "../packs/$SLAVES_INDEX"; fi
	') "$1" |
		slaves --hostnames "$(host "$1")" --raw --stdin --script <(step '
			extsort --part "$1" - | pipereduce -- bash -o pipefail -c "$2"
		') "$1" "$reducer" >"$parts/$(printf part-%05d "$1")"
}

# each FUNCTION N: calls it with every N words of the input, as many at once as there are hosts.
each() { xargs -0 -n "$2" -P "$count" bash -euo pipefail -c "$1"' "$@"' "$1" || exit 1; }
export -f host step map reduce
export hosts count work parts mapper reducer reducers

slaves --hostnames "$hosts" mkdir -p -m 700 "$work" '&&' test -O "$work" >&2
slaves --hostnames "$hosts" --put -- "${ship[@]}" "$work/job/"
for ((n = 1; n <= $#; n++)); do printf '%s\0' $((n - 1)) "${!n}"; done | each map 2
mkdir -- "$parts"
seq 0 $((reducers - 1)) | tr '\n' '\0' | each reduce 1
touch -- "$parts/_SUCCESS"
mv -- "$parts" "$(dirname -- "$output")/" # fails, rather than nests, if OUTPUT has appeared meanwhile
