"""Positions files. They share the decoding, dialects, numbers and dates of price files.

`reader` has the two layouts. In a long table, `columns` says which column holds what, and `totals`
and `groups` tell positions from the sums among them. A position has its size from `amounts` and
`weights`, its sign from `sides`, and its book from `snapshots`. `repeats` and `versions` say
whether rows may be added, and `absences` what a missing one means. Where a column that is not used
could change any of these, the reader asks.
"""
