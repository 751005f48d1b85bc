#!/usr/bin/env python3
"""Add up each word's counts. Its output has the form of its input, so it is also the combiner."""
import sys
from itertools import groupby

pairs = (line.split(b"\t") for line in sys.stdin.buffer)
for word, group in groupby(pairs, key=lambda pair: pair[0]):
    sys.stdout.buffer.write(b"%s\t%d\n" % (word, sum(int(count) for _, count in group)))
