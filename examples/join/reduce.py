#!/usr/bin/env python3
"""Write each order with its customer's name, which the sort has put just before the orders."""
import sys

known, name = None, None
for line in sys.stdin:
    customer, side, amount, text = line.rstrip("\n").split("\t")
    if side == "0":
        known, name = customer, text
    elif customer == known:
        print(name, amount, text, sep="\t")
    else:
        print("reporter:counter:Join,Orders without a customer,1", file=sys.stderr)
