"""The word count that the benchmark runs: wordcount.py map, or wordcount.py reduce."""
import itertools
import sys

if sys.argv[1] == "map":
    for line in sys.stdin:
        sys.stdout.write("".join(word + "\t1\n" for word in line.split()))
else:
    rows = (line.split("\t") for line in sys.stdin)
    for word, group in itertools.groupby(rows, key=lambda row: row[0]):
        print(word, sum(int(row[1]) for row in group), sep="\t")
