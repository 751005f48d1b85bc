#!/bin/sh
# Usage: nightly.sh DIR
# Counts the HTTP statuses of DIR/logs into DIR/statuses. For crontab:
#   PATH=/usr/local/bin:/usr/bin:/bin
#   15 3 * * * /srv/site/nightly.sh /srv/site
#
# --cache maps only the files that are new or changed. --overwrite keeps the last
# result until the new one is whole. --quiet leaves cron nothing to mail but trouble.
exec streamjob --quiet --overwrite --cache "$1/cache" --report "$1/report.html" \
	-input "$1/logs" -output "$1/statuses" \
	-file "$(dirname "$0")/map.awk" -mapper 'awk -f map.awk' -reducer aggregate
