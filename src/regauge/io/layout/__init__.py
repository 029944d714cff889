"""What the cells of a `RawTable` stand for: which are dates, and which are an asset's values."""
