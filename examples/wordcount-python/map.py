#!/usr/bin/env python3
"""Write "word TAB 1" for each word. Working on bytes suits any encoding."""
import sys

for line in sys.stdin.buffer:
    for word in line.split():
        sys.stdout.buffer.write(word + b"\t1\n")
