#!/usr/bin/env python3
"""Write each word with the documents that hold it."""
import sys
from itertools import groupby

pairs = (line.rstrip("\n").split("\t", 1) for line in sys.stdin)
for word, group in groupby(pairs, key=lambda pair: pair[0]):
    print(word, ",".join(sorted({document for _, document in group})), sep="\t")
