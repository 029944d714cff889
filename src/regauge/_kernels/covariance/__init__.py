"""Sigma. No code outside this package knows how it is stored.

store    the part of the state, and what is kept true of it
update   learning a row, and rebuilding P
target   the ridge and the factors toward which S is shrunk
gaps     rows with missing cells; few_cells, if most are
assets   adding, dropping and re-seeding an asset
sigma    the forms of Sigma that the density and the gauges need
sample   S as a sum over a whole sample, for batch EM
dense    Sigma written out as a NumPy array, in Python
"""
