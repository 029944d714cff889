"""Reading price and return files as their providers export them, and writing CSV."""

from regauge.io.context import Assumption
from regauge.io.options import ReadOptions
from regauge.io.reader import Reading, read, read_returns
from regauge.io.writer import write_csv

__all__ = ["Assumption", "ReadOptions", "Reading", "read", "read_returns", "write_csv"]
