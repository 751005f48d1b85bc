#!/usr/bin/env python3
"""Merge each user's bitmaps. This is also the combiner."""
from itertools import groupby

from typedbytes import read_pairs, write_pair

for user, group in groupby(read_pairs(), key=lambda pair: pair[0]):
    days = 0
    for _, bitmap in group:
        days |= int.from_bytes(bitmap, "big")
    write_pair(user, days.to_bytes(4, "big"))
