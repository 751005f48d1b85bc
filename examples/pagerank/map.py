#!/usr/bin/env python3
"""Share each page's rank among its links, and pass the page itself on to the next round."""
import sys

for line in sys.stdin:
    page, rank, links = line.rstrip("\n").split("\t")
    print(page, "page", rank, links, sep="\t")
    targets = links.split()
    for target in targets:
        print(target, "share", float(rank) / len(targets), sep="\t")
