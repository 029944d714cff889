"""Sizes past which input is refused at once."""

MAX_ASSETS = 10_000
"""In a model at one time. It holds two square matrices: 1.6 GB at this width."""

MAX_FILE_BYTES = 2**30
"""One file, both as stored and decompressed. Thirty years of 5,000 daily series take 0.4 GB."""

MAX_COLUMNS = 100_000
"""The width of a table, or of a file, which may hold several fields for each asset."""

MAX_CELLS = 250_000_000
"""Dates times assets, 2 GB of floats: a small long table can spread into a huge, empty panel."""

LARGEST_VALUE = 1e50
"""Squares of ratios of values must not overflow."""

LONGEST_HORIZON = 1_000
"""Rows. Each is simulated, and four years on, today has nothing left to say."""
