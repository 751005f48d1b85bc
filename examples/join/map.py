#!/usr/bin/env python3
"""Give the rows of both tables one form: customer, side, amount, and the rest."""
import os
import sys

is_customers = os.environ["mapreduce_map_input_file"].endswith("customers.tsv")
for line in sys.stdin:
    customer, *fields = line.rstrip("\n").split("\t")
    if is_customers:
        print(customer, 0, 0, *fields, sep="\t")
    else:
        print(customer, 1, *fields, sep="\t")
