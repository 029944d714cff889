"""Positions files. They share the decoding, dialects, numbers and dates of price files.

`reader` has the two layouts. In a long table, `columns` says which column holds what, `amounts`
makes signed amounts of them, and `totals` tells positions from the sums among them.
"""
