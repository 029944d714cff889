"""Dates that a spreadsheet has read in the wrong order of day and month.

It turns 02/01 into 1 February, but must leave 13/01 alone. The order of the rows shows this.
"""

import numpy as np
import pandas as pd

from regauge.io.dates.numeric import Times, is_ordered

_FEWEST = 10  # Fewer dates may fall into order by chance.


def unswapped(times: Times) -> Times | None:
    """The times with day and month exchanged wherever both are up to 12.

    None unless that alone puts the rows in order, and brings them closer together.
    """
    if times.dtype.kind != "M" or (times[1:] >= times[:-1]).all():
        return None
    distinct = pd.unique(times)  # A long table repeats its dates.
    if len(distinct) < _FEWEST or is_ordered(distinct.view(np.int64)):
        return None
    other = _exchanged(distinct)
    is_typo = np.count_nonzero(other != distinct) < 2
    if is_typo or not is_ordered(other.view(np.int64)):
        return None
    is_closer = np.abs(np.diff(other)).max() < np.diff(np.sort(distinct)).max()
    return _exchanged(times) if is_closer else None


def _exchanged(times: Times) -> Times:
    days, months, years = (times.astype(f"M8[{unit}]") for unit in "DMY")
    day, month = (days - months).view(np.int64), (months - years).view(np.int64)
    other = years + day.view("m8[M]") + month.view("m8[D]") + (times - days)
    return np.where(day < 12, other, times)
