"""Stamps with a time zone, as times without one.

Daily rows keep their calendar day, since in UTC a midnight east of London falls on the day before.
Other rows move to UTC, in which no hour comes twice.
"""

from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo
from itertools import pairwise

# The American names are those of RFC 5322. IST and others with several meanings are left out.
_HOURS_EAST = {
    **{"EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7},
    **{"BST": 1, "WET": 0, "WEST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3},
    **{"MEZ": 1, "MESZ": 2, "AEST": 10, "AEDT": 11, "ACST": 9.5, "ACDT": 10.5},
    **{"NZST": 12, "NZDT": 13},
}
NAMED_ZONES = {name: timezone(timedelta(hours=east), name) for name, east in _HOURS_EAST.items()}
"""The names that tell summer time from winter time."""

_MIDNIGHT = time()
_STAMPS_SHOW_DAYS = 5  # So many outvote a wrong one or two.
_STRAYS = 2


class MixedZonesError(Exception):
    """Its argument is a stamp that has an offset among those without, or the reverse."""


@dataclass
class Zones:
    """The rule for a file, which is seen whole."""

    days: bool | None = None
    """Whether the rows are days. None until the stamps show it."""

    def settle(self, times: Sequence[datetime | None]) -> None:
        timed = {each.date() for each in times if each and each.tzinfo and not is_midnight(each)}
        self.days = self.days is not False and (not timed or _are_few(timed, times))

    def is_zoned(self) -> bool | None:
        """Whether the times of day so far had a zone. None if unknown or of no account."""
        return None

    def on_one_clock(self, times: list[datetime | None]) -> list[datetime | None]:
        """Stamps that all have an offset, or all lack one, as most have or the earlier ones had.

        A stray or two are read on the clock of their neighbours. More raise MixedZonesError.
        """
        is_zoned = self.is_zoned()
        timed = [each for each in times if each and (is_zoned is False or _tells_hour(each))]
        zoned = [each for each in timed if each.tzinfo]
        if is_zoned is None:
            is_zoned = 2 * len(zoned) > len(timed)
        odd = [each for each in timed if bool(each.tzinfo) != is_zoned]
        if self.days or not odd:
            return times
        if len(odd) > _STRAYS or len(odd) == len(timed):
            raise MixedZonesError(odd[0])
        placed, own = list[datetime | None](), zoned[0].tzinfo
        for each in times:
            own = (each and each.tzinfo) or own
            placed.append(each and each.replace(tzinfo=own if is_zoned else None))
        return placed

    def see_instant(self) -> None:
        """Take note of a Unix time, which is in UTC without saying so."""

    def see_plain(self, times: Iterable[datetime | None]) -> None:
        """Take note of stamps without a zone, which matter only to a feed."""

    def place(self, zoned: datetime) -> datetime:
        """Raises OverflowError before the year 1, or after 9999."""
        return _bare(zoned.astimezone(UTC) if self.days is False else zoned)


@dataclass
class BookZones(Zones):
    """The rule for stamps that are set against other rows. Beside days, each keeps its date."""

    beside_days: bool | None = None
    """If that is not known, stamps move to UTC only where that serves rows of both kinds."""
    is_guess: bool = False

    def settle(self, times: Sequence[datetime | None]) -> None:
        super().settle(times)
        if self.beside_days is None and not self.days:
            zoned = (each for each in times if each and each.tzinfo)
            self.is_guess |= any(each.astimezone(UTC).date() != each.date() for each in zoned)
        self.days = self.days or self.beside_days or self.is_guess


@dataclass
class FeedZones(Zones):
    """The rule for a feed. Its first two stamps decide, however many arrive together.

    A monitor keeps it in its state, where the fields' names are keys and offsets are seconds.
    """

    offset: float = 0.0
    """That of the latest stamp."""
    lone: datetime | None = None
    """The first stamp, if it was a midnight that had to be taken for a day before a second came."""
    wall_until: datetime | None = None
    """Up to this time, a state of format 1 was made without regard to the names of zones."""
    wall_offset: float | None = None
    """The offset at which local times go on, so that they neither leap nor repeat."""
    timed: datetime | None = None
    """In a feed of days, the latest stamp with a time of day. A second that day makes it intraday,
    and with a `wall_offset` it stays the first."""
    first_offset: float | None = None
    """That of the first stamp, if it was a midnight. The clocks may have changed since."""
    plain: tuple[str, ...] = ()
    """The first few stamps, if they had no zone."""

    def see_instant(self) -> None:
        self.first_offset = self.first_offset or 0

    def is_zoned(self) -> bool | None:
        if self.first_offset is None and sum("T00:00:00" not in each for each in self.plain) > 1:
            return False
        return True if self.days is False and self.offset else None

    def see_plain(self, times: Iterable[datetime | None]) -> None:
        """After plain dates, a close at 20:00 in New York must stay on its own date."""
        for each in times:
            if self.days is not None or self.lone or len(self.plain) == _STAMPS_SHOW_DAYS:
                return
            if each and (text := each.isoformat()) not in self.plain:
                self.plain += (text,)
                n_days = sum(is_midnight(datetime.fromisoformat(one)) for one in self.plain)
                if len(self.plain) == _STAMPS_SHOW_DAYS < 2 * n_days:
                    self.days = True

    def settle(self, times: Sequence[datetime | None]) -> None:
        if self.days is None:
            first = min(
                (_bare(each) for each in times if each and each.tzinfo), default=datetime.max
            )
            self.see_plain(each for each in times if each and not each.tzinfo and each < first)
        for each in times if self.days is None else ():
            if each is None or each.tzinfo is None:
                continue
            if not is_midnight(each) or self.lone not in (None, _bare(each)):
                self.days = is_midnight(each)
                return
            self.lone, self.first_offset = _bare(each), _offset(each)

    def place(self, zoned: datetime) -> datetime:
        offset, utc, wall = _offset(zoned), _bare(zoned.astimezone(UTC)), _bare(zoned)
        if self.wall_until and any(zoned.tzinfo is zone for zone in NAMED_ZONES.values()):
            if self.wall_offset is None and wall > self.wall_until:
                self.wall_offset = offset
            kept = utc + timedelta(seconds=self.wall_offset or 0)
            is_new = self.wall_offset is not None and kept > self.wall_until
            return kept if is_new and not self.days else wall
        is_respelled = is_midnight(utc) and self.first_offset == 0  # Such days began in UTC.
        if self.days and self.wall_offset is None and not (is_midnight(wall) or is_respelled):
            is_today = self.timed and self.timed.date() == wall.date() and offset == self.offset
            if self.timed and is_today and self.timed < wall:
                self.wall_offset = offset
            else:
                self.timed = wall
        self.offset, self.plain = offset, self.plain if self.days is None else ()
        if self.days and self.timed and self.wall_offset is not None:
            kept = utc + timedelta(seconds=self.wall_offset)
            if kept >= self.timed:
                return kept
        return utc if is_respelled else super().place(zoned)


def in_zone(moment: datetime, zone: tzinfo, latest: deque[float]) -> datetime:
    """A time with its zone. Of an hour that comes twice, the one that keeps the rows' pace.

    `latest` has the Unix times of the rows before it, and gets this one's.
    """
    if not moment.tzinfo:
        steps = (after - before for before, after in pairwise(latest))
        due = latest[-1] + min(steps, key=abs, default=0) if latest else 0
        both = (moment.replace(tzinfo=zone, fold=fold) for fold in (0, 1))
        moment = min(both, key=lambda each: abs(each.timestamp() - due))
    latest.append(moment.timestamp())
    return moment


def is_midnight(moment: datetime) -> bool:
    return moment.time() == _MIDNIGHT


def _tells_hour(moment: datetime) -> bool:
    """Whether it matters what zone it is in. Without one, a time is taken as UTC."""
    return bool(moment.utcoffset()) if moment.tzinfo else not is_midnight(moment)


def _offset(moment: datetime) -> float:
    return (moment.utcoffset() or timedelta()).total_seconds()


def _bare(moment: datetime) -> datetime:
    return datetime.combine(moment, moment.time(), None)


def _are_few(timed: set[date], times: Sequence[datetime | None]) -> bool:
    """Whether the days with a time of day are exceptions among midnights.

    The last may have a live quote, and in some zones summer time begins with a day at 01:00.
    """
    days = {each.date() for each in times if each}
    is_rare = 10 * len(timed) < len(days) >= len(set(times)) - 1
    return len(days) > 2 and (is_rare or timed == {max(days)})
