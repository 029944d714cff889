"""From the bytes of a file to a `RawTable`: its cells, under the names of their columns."""
