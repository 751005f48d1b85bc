# shellcheck shell=sh
# Receives files on a host. The arguments are the target and, if a single source
# may take the target's name, that source's name. The input is a tar archive of
# files/..., then the entry "whole": tar would not notice a cut between entries.
target=$1
case $target in
"~" | "~"/*) target=$HOME${target#"~"} ;;
/*) ;;
*) target=./$target ;;
esac
if [ $# -eq 2 ] && [ ! -d "$target" ]; then
	folder=$(dirname "$target")
	[ -d "$folder" ] || { echo "$folder: no such folder" >&2; exit 1; }
else
	folder=$target
	mkdir -p "$folder" || exit
fi
staging=$(mktemp -d "$folder/.pipemr-put.XXXXXXXX") || exit
trap 'chmod -R u+rwx "$staging"; rm -rf "$staging"' EXIT
trap 'exit 143' HUP TERM PIPE
tar -xpof - -C "$staging" || exit
[ -e "$staging/whole" ] || { echo "the copy was cut short" >&2; exit 1; }

# Moves $1 into the folder $2, or all that it holds if a folder of its name is
# there, or gets there first: hosts may share a file system.
place() {
	set -- "$1" "$2" "$2/${1##*/}"
	if [ ! -d "$1" ] || [ -h "$1" ]; then
		mv -f "$1" "$2/"
	elif [ ! -d "$3" ] && [ -w "$1" ] && mv -f "$1" "$2/" 2>/dev/null; then
		return
	elif [ ! -d "$3" ]; then
		chmod u+w "$1" && mv -f "$1" "$2/" && chmod u-w "$3"
	else
		chmod u+rwx "$1"
		place_all "$1" "$3"
	fi
}

place_all() {
	for entry in "$1"/* "$1"/.[!.]* "$1"/..?*; do
		if [ -e "$entry" ] || [ -h "$entry" ]; then
			place "$entry" "$2" || return
		fi
	done
}

if [ "$folder" != "$target" ] && [ "$2" != "${target##*/}" ]; then
	mv "$staging/files/$2" "$staging/files/${target##*/}" || exit
fi
place_all "$staging/files" "$folder"
