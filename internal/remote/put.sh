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

# Renames $1 to $2, or all that it holds if both are folders.
place() {
	if [ ! -d "$2" ]; then
		if [ -d "$1" ] && [ ! -h "$1" ] && [ ! -w "$1" ]; then
			chmod u+w "$1" && mv -f "$1" "$2" && chmod u-w "$2"
		else
			mv -f "$1" "$2"
		fi
	elif [ -d "$1" ] && [ ! -h "$1" ]; then
		chmod u+rwx "$1"
		for entry in "$1"/* "$1"/.[!.]* "$1"/..?*; do
			if [ -e "$entry" ] || [ -h "$entry" ]; then
				place "$entry" "$2/${entry##*/}" || return
			fi
		done
	elif [ -h "$1" ] && [ -h "$2" ]; then
		rm "$2" && mv "$1" "$2"
	else
		echo "$2 is a folder" >&2
		return 1
	fi
}

if [ "$folder" = "$target" ]; then
	place "$staging/files" "$folder"
else
	place "$staging/files/$2" "$target"
fi
