"""Positions as users give them, checked and made plain.

They are "equal", a list by position, a dict by label, or `Dated`. NumPy and pandas are imported
only when there are any, since `regauge --help` reads this module.
"""

from collections.abc import Hashable
from decimal import Decimal
from typing import TYPE_CHECKING, Any

from regauge.checks import check_number, check_word
from regauge.errors import InputError
from regauge.weights import seem_weights

if TYPE_CHECKING:
    from regauge.arrays import Floats, Integers

_LARGEST, _DAY = 10**15, 86_400


def is_money(positions: Any) -> bool:
    """For those of `checked_positions`. Weights give their risk in the unit of the returns."""
    import numpy as np

    if isinstance(positions, Dated):
        return not seem_weights(positions["amounts"])
    amounts = [*positions.values()] if isinstance(positions, dict) else positions
    return not isinstance(amounts, str) and not seem_weights(np.array(amounts, float))


class Dated(dict[str, Any]):
    """A line of `amounts` in `assets` for each of `starts`, the seconds from which it is held."""

    def lines_at(self, times: Floats) -> Integers:
        """-1 before the first."""
        import numpy as np

        return np.searchsorted(self["starts"], times, "right") - 1

    def at(self, time: float) -> dict[Hashable, float]:
        line = int(self.lines_at(time))  # type: ignore[arg-type]
        amounts = self["amounts"][line].tolist() if line >= 0 else ()
        return {asset: each for asset, each in zip(self["assets"], amounts, strict=False) if each}

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Dated)
            and self["assets"] == other["assets"]
            and all(self[name].tobytes() == other[name].tobytes() for name in ("starts", "amounts"))
        )

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __repr__(self) -> str:
        return f"<positions in {len(self['assets'])} asset(s) on {len(self['starts'])} date(s)>"


def checked_positions(name: str, positions: Any) -> Any:
    """`name` is what an error calls them."""
    import numpy as np

    from regauge.frames import as_pandas, by_asset, has_dates, is_frame

    if isinstance(positions, str):
        check_word(name, positions, ["equal"], ", a list of weights or a dict")
        return positions
    if isinstance(positions, dict) and isinstance(positions.get("amounts"), np.ndarray):
        return Dated(positions)
    if is_frame(positions := as_pandas(positions)):
        if has_dates(positions) or is_frame(book := by_asset(positions)):
            return _dated(name, positions)
        positions = book
    by_label = hasattr(positions, "keys")
    if by_label and hasattr(positions, "tolist"):
        assets, amounts = positions.index.tolist(), positions.tolist()
    elif by_label:
        assets, amounts = list(positions), list(positions.values())
    else:
        amounts = np.atleast_1d(np.asanyarray(positions, object)).tolist()
        assets = list(range(len(amounts)))
    given: dict[Hashable, float] = {}
    for asset, amount in zip(assets, amounts, strict=True):
        if type(amount) is not float or not abs(amount) <= _LARGEST:
            amount = float(amount) if isinstance(amount, Decimal) else amount
            check_number(f"{name}[{asset!r}]", amount, -_LARGEST, _LARGEST)
        given[asset] = given.get(asset, 0.0) + float(amount)  # a Series may have several lots
    return given if by_label else list(given.values())


def _dated(name: str, frame: Any) -> Dated:
    import numpy as np
    import pandas as pd

    from regauge.frames import has_dates
    from regauge.rows import cells_of, numbers_in

    try:
        if not has_dates(frame):
            raise ValueError("it has no dates")
        is_periods = hasattr(frame.index, "start_time")
        index = (frame.index + 1).start_time if is_periods else frame.index
        dates = pd.to_datetime(index, format="ISO8601").tz_localize(None)
        cells = numbers_in(cells_of(frame)).astype(float)
        amounts = np.nan_to_num(cells, posinf=np.inf, neginf=-np.inf)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"{name} is a table, so it needs dates in its index or in a column, a column for each "
            f"asset, and only numbers ({str(error).partition('. ')[0]})."
        ) from None
    if dates.hasnans or not (dates.is_unique and frame.columns.is_unique and frame.size):
        raise InputError(f"{name} needs one row for each date, and one column for each asset.")
    check_number(f"The largest of {name}", float(np.abs(amounts).max()), 0, _LARGEST)
    seconds, order = (dates - pd.Timestamp(0)).total_seconds().to_numpy(), dates.argsort()
    # A day's or a period's positions are those at its end. Those of an hour hold for later rows.
    starts = np.nextafter(seconds, np.inf) if (seconds % _DAY).any() else seconds + _DAY
    starts = seconds if is_periods else starts
    return Dated(starts=starts[order], assets=frame.columns.tolist(), amounts=amounts[order])
