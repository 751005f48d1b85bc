#!/bin/sh
# Runs a command on every host; see slaves --help.
command=$(dirname "$(readlink -f "$0")")/../../../bin/slaves
[ -x "$command" ] || command=slaves # this folder was copied elsewhere
exec "$command" "$@"
