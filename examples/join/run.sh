#!/usr/bin/env bash
# Joins orders to customers, each customer's largest order first. The key has three
# fields. The first alone picks the reducer and all three set the order (a
# secondary sort), so the reducer holds one row at a time.
set -euo pipefail
cd "$(dirname "$0")"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

streamjob --quiet \
	-D stream.num.map.output.key.fields=3 \
	-D mapreduce.partition.keypartitioner.options=-k1,1 \
	-D mapreduce.job.output.key.comparator.class=org.apache.hadoop.mapred.lib.KeyFieldBasedComparator \
	-D mapreduce.partition.keycomparator.options='-k1,1 -k2,2n -k3,3nr' \
	-partitioner org.apache.hadoop.mapred.lib.KeyFieldBasedPartitioner -numReduceTasks 2 \
	-input customers.tsv -input orders.tsv -output "$work/joined" \
	-files map.py,reduce.py -mapper map.py -reducer reduce.py
cat "$work"/joined/part-*
