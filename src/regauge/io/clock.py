"""The time of each row of a feed, by the rules that a whole column of dates is read with."""

from contextlib import suppress
from datetime import UTC, datetime, time, timedelta

import numpy as np

from regauge.io.cells import is_number
from regauge.io.context import ReadContext
from regauge.io.date_numbers import UNIX_TIMES, numeric_dates
from regauge.io.dates import ISO, open_parts, parse_date
from regauge.io.options import DATE_FORMAT_WORDS, ReadOptions

Time = datetime | int
"""A date and time without a zone, or the number of a row."""

EPOCH = datetime(1970, 1, 1)


class Clock:
    """Reads one time after another. The first settles what a number stands for."""

    def __init__(self, options: ReadOptions, numbered: bool | None = None) -> None:
        self._report = ReadContext("", options)
        self._order = options.get("date_order")
        given = options.get("date_format")
        self._pattern = None if given in DATE_FORMAT_WORDS else given
        self._convention = "rows" if numbered else None
        self._daily = True

    def __call__(self, cell: str) -> Time | None:
        """None if the cell is no time, or leaves the order of day and month open."""
        cell = cell.strip()
        if self._pattern is None:
            if ISO.fullmatch(cell):
                try:
                    return self.settled(datetime.fromisoformat(cell))
                except ValueError:
                    pass
            elif is_number(cell):
                with suppress(ValueError, OverflowError):
                    return self._numeric(cell)
            elif self._order is None and (parts := open_parts(cell)):
                one, two = int(parts[0]), int(parts[1])
                if max(one, two) > 12 or cell.startswith(parts[0] + "."):
                    self._order = "mdy" if two > 12 else "dmy"
                elif one != two:
                    return None
        found = parse_date(cell, self._order or "dmy", self._pattern)
        return found and self.settled(found)

    def settled(self, found: datetime) -> datetime:
        """Without its zone: daily rows keep their calendar day, and others move to UTC."""
        if found.tzinfo is None:
            return found
        self._daily = self._daily and found.time() == time()
        return (found if self._daily else found.astimezone(UTC)).replace(tzinfo=None)

    def _numeric(self, cell: str) -> Time | None:
        value = float(cell)
        if self._convention in UNIX_TIMES:
            seconds = value / UNIX_TIMES[self._convention]
            return EPOCH + timedelta(microseconds=round(seconds * 10**6))
        if self._convention != "rows":
            found = numeric_dates(np.array([value]), True, self._report)
            if found is not None and self._convention in (None, found[1]):
                self._convention = found[1]
                day: datetime | None = found[0][0].item()
                return day
            if self._convention is not None or (
                value > 9_999 and "date_format" not in self._report.options
            ):
                return None
            self._convention = "rows"
        return int(value) if value.is_integer() and abs(value) < 1e18 else None
