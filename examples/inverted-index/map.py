#!/usr/bin/env python3
"""Write "word TAB document" for each word. The environment names the file being read."""
import os
import re
import sys

document = os.path.basename(os.environ["mapreduce_map_input_file"])
for line in sys.stdin:
    for word in re.findall(r"\w+", line.lower()):
        print(word, document, sep="\t")
