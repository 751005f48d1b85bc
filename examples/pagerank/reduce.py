#!/usr/bin/env python3
"""Add up each page's shares, and count the pages whose rank is still moving."""
import sys
from itertools import groupby

DAMPING, TOLERANCE = 0.85, 0.01

rows = (line.rstrip("\n").split("\t") for line in sys.stdin)
for page, group in groupby(rows, key=lambda row: row[0]):
    old, links, shares = 0.0, "", 0.0
    for _, kind, number, *rest in group:
        if kind == "page":
            old, links = float(number), rest[0]
        else:
            shares += float(number)
    rank = 1 - DAMPING + DAMPING * shares
    print(page, f"{rank:.6f}", links, sep="\t")
    if abs(rank - old) > TOLERANCE:
        print("reporter:counter:PageRank,Moving,1", file=sys.stderr)
