#!/usr/bin/env python3
"""Turn "user day" into the user and a bitmap of the month with that day's bit set."""
from typedbytes import read_pairs, write_pair

for _offset, line in read_pairs():
    user, day = line.split()
    write_pair(user, (1 << int(day) - 1).to_bytes(4, "big"))
