"""The dates in a frame's index of text or numbers, by the rules for a file's column of dates."""

from datetime import datetime

import numpy as np
import pyarrow as pa

from regauge.arrays import Floats
from regauge.io.context import CellError, ReadContext
from regauge.io.dates.numeric import SPREADSHEET, Times, find_form, to_times
from regauge.io.dates.parser import DateParser
from regauge.io.dates.written import OpenOrderError, parse_date


def dates_of_numbers(numbers: Floats) -> Times | None:
    """Years and day numbers are left out, since the numbers of rows look the same."""
    form = find_form(numbers, named=True) if np.isfinite(numbers).all() else None
    return None if form is None or form in ("years", SPREADSHEET) else to_times(numbers, form)


def dates_of_texts(texts: list[str]) -> Times | None:
    """With NaT for a text that is no date. None if the order of day and month is open."""
    if all(text.isdecimal() for text in texts):
        return dates_of_numbers(np.array(texts, float))
    column = pa.chunked_array([texts], pa.string())
    try:
        return DateParser(ReadContext()).parse_column(column)
    except CellError:
        # Dates that are out of order however they are read can be refused all the same.
        readings = [
            DateParser(ReadContext(options={"date_order": order})).parse_column(column)
            for order in ("mdy", "dmy", "ymd")
        ]
        return None if any((each[1:] > each[:-1]).all() for each in readings) else readings[0]


def date_of_text(text: str) -> datetime | None:
    """None also if it could be several."""
    try:
        return parse_date(text, order=None)
    except OpenOrderError:
        return None
