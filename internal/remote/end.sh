# shellcheck shell=sh
# Ends processes on a host. Run by sh, with the id of the session to end, or with
# none for the other sessions of this SSH connection. sshd gives each command a
# session of its own, which only a daemon leaves.
trap '' TERM HUP PIPE
export LC_ALL=C

# Prints each process's id, parent, session, state and name.
processes() {
	if [ -r /proc/self/stat ]; then
		cat /proc/[0-9]*/stat 2>/dev/null |
			sed -n 's/^\([0-9]*\) (\(.*\)) \(.\) \([0-9]*\) [0-9]* \([0-9]*\) .*/\1 \4 \5 \3 \2/p'
	else
		ps -A -o pid= -o ppid= -o pgid= -o state= -o ucomm=
	fi
}

# Only OpenSSH is known to give a connection a parent process of its own.
other_sessions() {
	processes | awk -v me=$$ '
		{ parent[$1] = $2; session[$1] = $3; name[$1] = $5 }
		END {
			server = parent[session[me]]
			if (name[server] !~ /^sshd/) exit 1
			for (p in parent) if (parent[p] == server && p != session[me]) printf "%s ", p
		}'
}

# Succeeds if there was a process to signal.
signal() {
	members=$(processes | awk -v sessions=" $sessions " -v me=$$ \
		'index(sessions, " " $3 " ") && $4 !~ /^Z/ && $1 != me { print $1 }')
	[ -n "$members" ] || return 1
	# shellcheck disable=SC2086 # a list of numbers
	kill -s "$1" $members 2>/dev/null || true
}

sessions=${1:-$(other_sessions)} || exit 1
signal TERM || exit 0
for pause in 0.02 0.1 0.4 0.5 1; do
	sleep $pause
	signal CONT || exit 0
done
signal KILL || exit 0
