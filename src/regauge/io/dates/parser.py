"""From stamps to times. A stamp is the cell that says when a row is from."""

import math
import re
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from itertools import chain
from statistics import mode
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from regauge.arrays import Floats
from regauge.io.context import CellError, ReadContext, shown
from regauge.io.dates.numeric import UNIX_FORMS, Times, find_form, to_times
from regauge.io.dates.written import OpenOrderError, in_one_era, is_date, open_parts, parse_date
from regauge.io.numbers import find_decimal, is_missing, is_number, parse_number
from regauge.io.options import DATE_FORMAT_WORDS
from regauge.io.zones import MixedZonesError, Zones, in_zone

type Time = datetime | int
"""A date and time without a zone, or the number of a row."""

WRITTEN, ROW_NUMBERS = "written dates", "row numbers"
_ORDERS = {"dmy": "day before month", "mdy": "month before day"}
_FEW = 5  # stamps, which outvote a wrong one or two
_MICROSECONDS = pa.timestamp("us")


class DateParser:
    """Turns the stamps of one file or feed into times, and remembers how they are spelled.

    What one stamp leaves open is settled by all that are given together: a file's whole column,
    or the first lines of a feed. A CellError names the stamp that nothing settles.
    """

    def __init__(self, context: ReadContext, are_rows: bool = True) -> None:
        """Stamps that `are_rows` must agree with the earlier ones in having a zone."""
        self.form: str | None = None
        """WRITTEN, ROW_NUMBERS or a form from `dates.numeric`. None until a stamp shows it."""
        self.order: str | None = context.options.get("date_order")
        """That of day, month and year in dates like 01/02/2024."""
        self._zones = context.zones or Zones()
        self._context, self._are_rows = context, are_rows
        self._zone = ZoneInfo(name) if (name := context.options.get("zone")) else None
        self._latest = self._first_pace()
        self._lone: float | None = None
        """The number on which the form rests, while there has been no other."""
        self._given = context.options.get("date_format")
        self._pattern = None if self._given in DATE_FORMAT_WORDS else self._given

    def _first_pace(self) -> deque[float]:
        return deque((each / 1e6 for each in self._context.latest), maxlen=3)

    def parse(self, stamp: object) -> Time:
        """The time of one row of a feed. Raises CellError if the stamp is none."""
        found: Time | None
        if self.form is None and not isinstance(stamp, datetime):
            self.settle([stamp])
        if isinstance(stamp, datetime):
            [found] = self._without_zones([stamp])
        elif self.form in (WRITTEN, None):
            [found] = self._parse_written([_text(stamp)])
        elif self.form == ROW_NUMBERS:
            number = self._number(stamp)
            found = int(number) if number.is_integer() and abs(number) < 1e18 else None
        elif math.isnan(number := self._number(stamp)) and self._lone is not None:
            # A stray number that came first and alone must not shut out the written dates.
            form = self.form
            [found] = self._parse_written([_text(stamp)])
            self.form = form
        else:
            found = self.times_of(np.array([number]), self.form).item()
            self._lone = number if number == self._lone else None
        if found is None:
            raise CellError(why_no_date(_text(stamp)))
        return found

    def settle(self, stamps: Sequence[object]) -> None:
        """Learn the spelling from the first stamps of a feed."""
        texts = list(map(_text, stamps))
        if not self.are_numbers(texts):
            self._parse_written(texts)
            self._latest = self._first_pace()  # These rows are yet to be read, one by one.
        elif numbers := list(filter(math.isfinite, map(self._number, stamps))):
            self.times_of(np.array(numbers), self.settle_numbers(np.array(numbers), named=True))

    def times_of(self, values: Floats, form: str) -> Times:
        """Stamps that are numbers. A feed in local time needs its Unix times on that clock."""
        if form == ROW_NUMBERS:
            return np.empty(0, "M8[us]")
        times = to_times(values, form)
        if form in UNIX_FORMS and self._zones.is_zoned() is False:
            instants = [each and each.replace(tzinfo=UTC) for each in times.tolist()]
            return np.array(self._without_zones(instants), times.dtype)
        if form in UNIX_FORMS:
            self._zones.see_instant()
        return times

    def are_numbers(self, stamps: Sequence[str]) -> bool:
        """Whether a column that starts with these stamps holds numbers, not written dates."""
        if self._given:
            return self._pattern is None
        filled = [stamp for stamp in stamps if stamp]
        undated = [stamp for stamp in filled if not is_date(stamp)]
        numbers = sum(map(is_number, undated))
        if numbers <= len(filled) - len(undated):  # The first stamp may be the damaged one.
            return False
        return is_number(filled[0]) or 2 * numbers > len(filled)

    def numbers_in(self, column: pa.ChunkedArray) -> Floats:
        """A column of stamps as floats, with NaN where one is no number."""
        if column.type == pa.float64() or self._context.options.get("decimal") != ",":
            with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):
                return np.asarray(column.cast(pa.float64()).to_numpy())
        return np.array(list(map(self._number, column.to_pylist())))

    def settle_numbers(self, values: Floats, named: bool, unlabelled: bool = False) -> str:
        """Decide on the form of stamps that are numbers.

        Their header has `named` them as dates, or has left them `unlabelled` as pandas does with
        an index, or else calls them something else.
        """
        form = find_form(values, named or unlabelled, self._given)
        is_dated = self._context.rows_are_days is not None
        if form is None and named and is_dated and len(values) < _FEW and not self._given:
            # In a feed of dates these are wrong ones, and must not settle the form of the next.
            self.form = find_form(values.max(keepdims=True), named)
            return self.form or "YYYYMMDD"
        if form is None and named and not self._given and values.min() > 9_999:
            raise CellError(
                f"{shown(f'{values[0]:.15g}')} is no date in a known form. Give its pattern with "
                "--date-format or, if these only number the rows, pass --date-format rows."
            )
        if form is None:
            self._context.settled["date_format"] = "rows"
        self.form = form or ROW_NUMBERS
        self._lone = float(values[0]) if len(values) == 1 and not self._given else None
        return self.form

    def parse_column(self, column: pa.ChunkedArray) -> Times:
        """The times in a column of written dates, with NaT where a stamp is none."""
        self.form = WRITTEN
        is_bulk = not (self._zone or self._zones.is_zoned())
        if column.type == _MICROSECONDS and is_bulk:
            return np.asarray(column.to_numpy())
        if (is_typed := pa.types.is_timestamp(column.type)) or self._zone:
            # With a zone, one stamp may stand for two times.
            cells = column.to_pylist()
            found = (
                self._without_zones(cells)
                if is_typed
                else self._parse_written([*map(_text, cells)])
            )
            self._latest = self._first_pace()
            return np.asarray(pa.array(found, _MICROSECONDS).to_numpy(zero_copy_only=False))
        stamps = column.cast(pa.string()).fill_null("").combine_chunks().dictionary_encode()
        distinct, places = stamps.dictionary, stamps.indices.to_numpy()
        if (times := _cast(distinct) if is_bulk and not self._pattern else None) is None:
            try:
                found = self._parse_written(distinct.to_pylist())
            except CellError as error:
                raise CellError(str(error), int(np.argmax(places == error.position))) from None
            times = pa.array(found, _MICROSECONDS).to_numpy(zero_copy_only=False)
        return np.asarray(times[places])

    def _without_zones(self, times: list[datetime | None]) -> list[datetime | None]:
        if (zone := self._zone) and self._zones.is_zoned() is False:
            return [
                t and (t.astimezone(zone) if t.tzinfo else t).replace(tzinfo=None) for t in times
            ]
        if zone and self._are_rows:
            times = [each and in_zone(each, zone, self._latest) for each in times]
        if not (self._zones.is_zoned() or any(each and each.tzinfo for each in times)):
            self._zones.see_plain(times)
            return times
        if self._are_rows:
            times = self._on_one_clock(times)
        if not (zoned := [each for each in times if each and each.tzinfo]):
            return times
        self._zones.settle(times)
        if self._zones.days is False:
            how = "moved to" if any(each.utcoffset() for each in zoned) else "in"
            self._context.assume("date_format", f"times {how} UTC")
        return [self._without_zone(each) if each and each.tzinfo else each for each in times]

    def _on_one_clock(self, times: list[datetime | None]) -> list[datetime | None]:
        try:
            return self._zones.on_one_clock(times)
        except MixedZonesError as error:
            [odd] = error.args
            raise CellError(
                f"{odd} has {'a' if odd.tzinfo else 'no'} time zone, unlike other stamps. Correct "
                "it, or name the zone of those without one, as in --zone America/New_York or UTC.",
                times.index(odd),
            ) from None

    def _without_zone(self, zoned: datetime) -> datetime | None:
        try:
            return self._zones.place(zoned)
        except OverflowError:
            return None

    def _parse_written(self, stamps: list[str]) -> list[datetime | None]:
        stamps = stamps if self._pattern else in_one_era(stamps)
        try:
            found = [parse_date(stamp, self.order, self._pattern) for stamp in stamps]
        except OpenOrderError:
            try:
                self._settle_order(stamps)
            except CellError:
                first = next(filter(is_date, stamps), None)
                if first is None or open_parts(first):
                    raise
                # Among dates of another spelling, such a stamp is a flaw of its own row.
                stamps = ["" if open_parts(stamp) else stamp for stamp in stamps]
            return self._parse_written(stamps)
        if any(found):
            self.form = WRITTEN
        if self.order in _ORDERS and not self._pattern and found.count(None) > 2:
            self._check_order(stamps)
        return self._without_zones(found)

    def _check_order(self, stamps: list[str]) -> None:
        """Refuse an input that has the other order throughout, and not only in a row or two."""
        votes = _votes(stamps)
        if len(votes) > 2 and self.order not in votes.values():
            at, order = next(iter(votes.items()))
            raise CellError(
                f"{shown(stamps[at])} has the {_ORDERS[order]}, unlike what was given or read "
                f"before. Pass --date-order {order}.",
                at,
            )

    def _settle_order(self, stamps: list[str]) -> None:
        """Take the order of day and month from the first few dates that allow only one."""
        votes = _votes(stamps)
        order = mode(votes.values()) if votes else None
        doubts = (
            at
            for at, parts in enumerate(map(open_parts, stamps))
            if parts and int(parts[0]) != int(parts[1])
        )
        witness = next(chain((at for at in votes if votes[at] == order), doubts), None)
        stamp = stamps[witness or 0]
        order = order or _order_of_months(stamps)
        if order is None and re.match(r"\s*\d+\.", stamp):
            order = "dmy"  # No country writes the month first with dots.
        if order is None or _year_may_lead(stamps, stamp, order):
            raise CellError(
                f"the order of day, month and year in {shown(stamp)} is open, and no other date "
                "settles it. Pass --date-order dmy, mdy or ymd.",
                witness or 0,
            )
        self._context.assume("date_order", _ORDERS[order])
        self.order = self._context.settled["date_order"] = "dmy" if order == "dmy" else "mdy"

    def _number(self, stamp: object) -> float:
        if type(stamp) is float:
            return stamp
        text = _text(stamp)
        decimal = find_decimal([text]) or self._context.options.get("decimal") or "."
        return math.nan if (value := parse_number(text, decimal)) is None else value


def why_no_date(stamp: str) -> str:
    """What to tell the user about a stamp that cannot be read."""
    if is_missing(stamp):
        return "the date is missing. Correct or remove the line."
    return (
        f"{shown(stamp)} cannot be read as a date{'' if is_number(stamp) else ' or a number'}. "
        "Correct or remove the line, or see --date-format, --date-order and --date-column."
    )


def _text(stamp: object) -> str:
    return "" if stamp is None else str(stamp).strip()


def _cast(stamps: pa.Array) -> Times | None:
    """Arrow's cast, if every stamp is in ISO 8601, but for its separators, and has no offset."""
    if len(stamps) and (other := re.match(r"\d{4}([/.])\d\d\1\d\d( \d\d:|$)", stamps[0].as_py())):
        stamps = pc.replace_substring(stamps, other[1], "-", max_replacements=2)
    try:
        stamps[:8].cast(_MICROSECONDS)  # A cast that fails is slow, and most fail at the start.
        times: Times = stamps.cast(_MICROSECONDS).to_numpy()
    except pa.ArrowInvalid:
        return None
    return None if (times < np.datetime64(datetime.min)).any() else times  # Arrow has a year 0.


def _votes(stamps: list[str]) -> dict[int, str]:
    """By their place, the order of the first few dates that allow only one."""
    votes = {}
    for at, parts in enumerate(map(open_parts, stamps)):
        if parts and max(int(parts[0]), int(parts[1])) > 12:
            votes[at] = "dmy" if int(parts[0]) > 12 else "mdy"
        if len(votes) == _FEW:
            break
    return votes


def _order_of_months(stamps: list[str]) -> str | None:
    """The order in which dates are the firsts of months over years, not days of each January."""
    parts = np.array(list(filter(None, map(open_parts, stamps))), int)
    for order, day, month in ("dmy", 0, 1), ("mdy", 1, 0):
        if len(parts) > 12 and (parts[:, day] == 1).all() and parts[:, month].max() >= 10:
            return order
    return None


def _year_may_lead(stamps: list[str], stamp: str, order: str) -> bool:
    """Whether dates like 24/01/15 lie closer together with the year first than in `order`."""
    parts = open_parts(stamp)
    if parts is None or len(parts[2]) != 2:
        return False
    start = list(filter(open_parts, stamps[:40]))

    def misfit(trial: str) -> tuple[int, int]:
        days = [day.toordinal() for each in start if (day := parse_date(each, trial))]
        return len(start) - len(days), max(days, default=0) - min(days, default=0)

    return misfit("ymd") < misfit(order)
