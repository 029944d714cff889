"""The records that a monitor writes, and the files that hold them."""
