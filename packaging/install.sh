#!/bin/sh
# Usage: packaging/install.sh BIN SHARE DESTDIR PREFIX
#        packaging/install.sh --remove DESTDIR PREFIX
# Lays out the commands of BIN, the manuals of SHARE, the scripts, examples and
# docs. No installed file names PREFIX, so the tree can be moved.
set -eu
umask 022

# zsh and sh leave the tilde of "make install PREFIX=~/.local" as it is.
locate() { case $2 in \~ | \~/*) top=$1$HOME${2#?} ;; *) top=$1$2 ;; esac; }

# share/pipemr/bin has a link for each installed command, and so is their list.
remove() {
	for link in "$top"/share/pipemr/bin/*; do
		[ -L "$link" ] || continue
		name=${link##*/}
		rm -f "$top/bin/$name" "$top/share/man/man1/$name.1" "$top/share/bash-completion/completions/$name" \
			"$top/share/zsh/site-functions/_$name" "$top/share/fish/vendor_completions.d/$name.fish"
	done
	# Not share/pipemr as a whole: under ~/.local it also holds the data of "hadoop fs".
	rm -rf "$top/share/pipemr/bin" "$top/share/pipemr/examples" "$top/share/doc/pipemr"
	find scripts ! -type d | while read -r file; do rm -f "$top/share/pipemr/$file"; done
	find scripts -depth -type d | while read -r dir; do rmdir "$top/share/pipemr/$dir" 2>/dev/null || true; done
	rmdir "$top/share/pipemr" 2>/dev/null || true
}

# copy FROM TO PATH... copies files and links with modes that do not depend on the checkout's.
copy() {
	from=$1 to=$2
	shift 2
	files=$(cd "$from" && find "$@" -name __pycache__ -prune -o ! -type d ! -name '.*' -print)
	printf '%s\n' "$files" | while read -r file; do
		mkdir -p "$to/$(dirname "$file")"
		if [ -L "$from/$file" ]; then
			ln -sfn "$(readlink "$from/$file")" "$to/$file"
		elif [ -x "$from/$file" ]; then
			install -m 755 "$from/$file" "$to/$file"
		else
			install -m 644 "$from/$file" "$to/$file"
		fi
	done
}

if [ "$1" = --remove ]; then
	locate "$2" "$3"
	remove
	exit
fi

bin=$1 share=$2
locate "$3" "$4"
copy "$bin" "$top/bin" .
copy "$share" "$top/share" .
copy . "$top/share/pipemr" scripts examples
copy . "$top/share/doc/pipemr" ./*.md docs
ln -sfn ../../pipemr/examples "$top/share/doc/pipemr/examples"

# The scripts look for the commands in ../bin, as they do in a checkout.
mkdir -p "$top/share/pipemr/bin"
for command in "$bin"/*; do
	ln -sf "../../../bin/${command##*/}" "$top/share/pipemr/bin/"
done
