"""Reading price and return files as their providers export them, and writing CSV.

`reader` takes a file through these stages:

    source    a path or stream becomes bytes
    table/    the bytes become a `RawTable`: cells under the names of their columns
    layout/   the table becomes `AssetSeries`: values by asset and date
    days      the rows of one day are merged, if the values are daily
    splits    prices are adjusted by the factors or previous closes beside them
    returns   prices become log returns, and levels differences

`positions/` takes a `RawTable` to a book. `stream/` reads a feed a line at a time. All share one
parser of `numbers` and one of `dates/`. A `ReadContext` goes along, with the user's options and a
record of every guess.
"""

from regauge.io.context import Assumption
from regauge.io.options import ReadOptions
from regauge.io.positions.reader import read_positions
from regauge.io.reader import Reading, read, read_returns
from regauge.io.writer import write_csv

__all__ = [
    "Assumption",
    "ReadOptions",
    "Reading",
    "read",
    "read_positions",
    "read_returns",
    "write_csv",
]
