"""The figures of the morning report: a book's risk, and what has changed since the last row."""

import copy
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from regauge.errors import InputError, RegaugeWarning
from regauge.online.tracker import Tracker
from regauge.positions import checked_positions
from regauge.return_types import gains_of
from regauge.risk.book import Risk
from regauge.settings import Options

_LATEST_ROWS = 256


class LastRow(NamedTuple):
    before: Tracker
    """As it was before the row."""
    returns: pd.Series[float]


class Standpoint(NamedTuple):
    """A tracker, and what is known of the rows that it has come by."""

    tracker: Tracker
    times: pd.Index[Any]
    """Those of the latest rows, if they are known."""
    last_row: LastRow | None


def after_history(returns: pd.DataFrame, settings: Options) -> Standpoint:
    """Rows at the end in which nothing moved, such as a holiday's, are left out."""
    moved = np.flatnonzero((returns.abs() > 0).any(axis=1))
    returns = returns.iloc[: moved.max(initial=0) + 1]
    tracker = Tracker(**settings | Options(adaptive=True))
    tracker.update_many(returns.iloc[:-1], progress=True)
    last_row = LastRow(copy.deepcopy(tracker), returns.iloc[-1])
    tracker.update_many(returns.iloc[-1:])
    return Standpoint(tracker, returns.index[-_LATEST_ROWS:], last_row)


class Change(NamedTuple):
    """From the risk before the last row, through the market's move, to the book of now."""

    table: pd.DataFrame
    """By figure: before, market, trades and now."""
    by_asset: pd.Series[float]
    """The change in each asset's share of the first ES."""
    profit: float
    """That of the last row, on the positions that were held over it."""
    before: Risk
    """Over that one row."""


def _figures(risk: Risk) -> dict[str, float]:
    pairs = ((kind, level) for level in risk.levels for kind in ("var", "es"))
    losses = {f"{kind}_{level:g}": getattr(risk, kind)[level] for kind, level in pairs}
    return losses | {"volatility": risk.volatility}


@dataclass(frozen=True, eq=False)
class Morning:
    """Contributions, the change and the stress are those of the first horizon."""

    standpoint: Standpoint
    positions: pd.Series[float] | pd.DataFrame
    levels: Sequence[float]
    horizons: Sequence[int]
    shocks: Mapping[str, float]
    trade: pd.Series[float] | None

    @cached_property
    def book(self) -> pd.Series[float]:
        """The latest positions."""
        held = self.positions
        book = held.iloc[-1] if isinstance(held, pd.DataFrame) else held
        if not book.any():
            raise InputError("The latest positions are all 0, so the book has no risk to report.")
        return book[book != 0]

    @property
    def book_date(self) -> pd.Timestamp | None:
        return self.positions.index[-1] if isinstance(self.positions, pd.DataFrame) else None

    @property
    def last_time(self) -> Any:
        times = self.standpoint.times
        return times[-1] if len(times) else None

    @cached_property
    def risks(self) -> list[Risk]:
        tracker, horizons = self.standpoint.tracker, dict.fromkeys(self.horizons)
        return [tracker.risk(self.book, self.levels, horizon) for horizon in horizons]

    @property
    def risk(self) -> Risk:
        return self.risks[0]

    @property
    def first_es(self) -> str:
        return f"es_{self.risk.levels[0]:g}"

    @cached_property
    def traded(self) -> list[Risk]:
        return [] if self.trade is None else [risk.what_if(self.trade) for risk in self.risks]

    @staticmethod
    def _losses(risks: list[Risk]) -> pd.DataFrame:
        rows = [
            (risk.horizon, level, risk.var[level], risk.es[level], risk.volatility)
            for risk in risks
            for level in risk.levels
        ]
        table = pd.DataFrame(rows, columns=["horizon", "level", "var", "es", "volatility"])
        return table.set_index(["horizon", "level"])

    @cached_property
    def losses(self) -> pd.DataFrame:
        """By horizon and level: var, es and volatility."""
        return self._losses(self.risks)

    @cached_property
    def contributions(self) -> pd.DataFrame:
        """The largest share of the first ES first."""
        return self.risk.contributions.sort_values(self.first_es, ascending=False, kind="stable")

    @cached_property
    def raised_by_past(self) -> tuple[float, Any]:
        """The first ES over the forecast's alone, and the asset whose share gains most by that."""
        risk, es = self.risk, self.first_es
        with warnings.catch_warnings(action="ignore", category=RegaugeWarning):
            alone = self.standpoint.tracker.risk(
                self.book, risk.levels, risk.horizon, own_past=False
            )
        level, gains = risk.levels[0], risk.contributions[es] - alone.contributions[es]
        return risk.es[level] / alone.es[level] if alone.es[level] > 0 else 1.0, gains.idxmax()

    @cached_property
    def what_if(self) -> pd.DataFrame | None:
        if not self.traded:
            return None
        return self.losses.join(self._losses(self.traded).add_suffix("_after"))

    @cached_property
    def stress(self) -> pd.DataFrame | None:
        """By asset, the worst first: position and profit."""
        if not self.shocks:
            return None
        if self.standpoint.tracker.settings.return_type != "difference":
            for asset, move in self.shocks.items():
                if move < -1:
                    raise InputError(
                        f"{asset}={move:g} is a fall of {-move:.0%}. For {-move:g}%, write "
                        f"{asset}={move / 100:g} or {asset}={move:g}%."
                    )
        table = pd.DataFrame({"position": self.book, "profit": self.risk.stress(self.shocks)})
        return table.rename_axis("asset").sort_values("profit", kind="stable")

    @cached_property
    def earlier_book(self) -> pd.Series[float] | None:
        """The positions that were held over the last row, if the dates tell."""
        if self.book_date is None or not isinstance(self.last_time, pd.Timestamp):
            return None
        dated = checked_positions("positions", self.positions)
        if dated.lines_at(seconds := self.last_time.timestamp()) < 0:
            return None
        return pd.Series(dated.at(seconds), dtype=float)

    @cached_property
    def change(self) -> Change | None:
        """None if the tracker from before the last row is not to be had, or was too young."""
        if (last_row := self.standpoint.last_row) is None:
            return None
        old = self.book if self.earlier_book is None else self.earlier_book
        tracker, levels, horizon = self.standpoint.tracker, self.risk.levels, self.risk.horizon
        return_type = tracker.settings.return_type
        gains = gains_of(last_row.returns.reindex(old.index).fillna(0), return_type)
        # An amount that the file repeats was not revalued, and so was not traded either.
        grows = (old != self.book.reindex(old.index)) & (return_type != "difference")
        with warnings.catch_warnings(action="ignore", category=RegaugeWarning):
            try:
                before, one_row = (last_row.before.risk(old, levels, h) for h in (horizon, 1))
                moved = tracker.risk(old * (1 + gains * grows), levels, horizon)
            except InputError:
                return None
        was, between, now = (pd.Series(_figures(each)) for each in (before, moved, self.risk))
        steps = {"before": was, "market": between - was, "trades": now - between, "now": now}
        shares = (each.contributions[self.first_es] for each in (self.risk, before))
        by_asset = next(shares).sub(next(shares), fill_value=0)
        table = pd.DataFrame(steps).rename_axis("figure")
        return Change(table, by_asset, float(old @ gains), one_row)

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """All that there are, in full precision."""
        tables = {
            "risk": self.losses,
            "contributions": self.contributions,
            "change": self.change and self.change.table,
            "stress": self.stress,
            "what_if": self.what_if,
            "uncovered": self.risk.uncovered,
        }
        return {name: table for name, table in tables.items() if table is not None}
