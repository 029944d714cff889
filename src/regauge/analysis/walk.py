"""From a tracker's walk through a history to what is validated of each of its portfolios."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from regauge._kernels.tuning import RETIRE_ABSENT
from regauge.analysis.coverage import Record
from regauge.analysis.days import kinds_of_day, years_of
from regauge.analysis.filtered import filtered_history
from regauge.analysis.holdings import all_held_over, held_over
from regauge.analysis.validation import Validation
from regauge.arrays import Floats
from regauge.history_checks import ordered_dates
from regauge.online.portfolios import level_suffixes
from regauge.online.steps import Trace
from regauge.online.times import seconds_of_rows
from regauge.return_types import gains_of
from regauge.rows import as_table
from regauge.settings import Settings
from regauge.words import MISSING, STALE

_MOST_NAMED = 3


def _cause(profits: Floats, assets: pd.Index[Any]) -> str:
    """The few assets that made half of what the losing positions lost, if there are such."""
    losses = np.maximum(-profits, 0)
    if not losses.any():  # as when cash gains less than it was sure to
        return ""
    order = np.argsort(-losses, kind="stable")[:_MOST_NAMED]
    shares = losses[order] / losses.sum()
    if shares.sum() < 0.5:
        return f"broad: {np.count_nonzero(losses)} of {np.count_nonzero(profits)} positions lost"
    named = int(np.searchsorted(shares.cumsum(), 0.5)) + 1
    return ", ".join(f"{assets[order[i]]} ({shares[i]:.0%})" for i in range(named))


def _at_risk(realised: Floats, var: Floats) -> Any:
    """A row in which nothing is at risk cannot be breached, and would flatter the rate."""
    return ~np.isnan(realised + var) & ((realised != 0) | (var != 0))


@dataclass(frozen=True, eq=False)
class _Walk:
    """What all the portfolios of a backtest share, on all its rows."""

    returns: pd.DataFrame
    """As they meet positions: simple, and NaN where there is no quote."""
    dates: pd.DatetimeIndex | None
    """By the local clock."""
    path: pd.DataFrame
    start: int

    def validations(
        self, name: str, positions: Any, book: pd.DataFrame, suffixes: Mapping[float, str]
    ) -> Iterator[tuple[str, Validation]]:
        """For each level, whose columns in the path end in its suffix."""
        returns, path = self.returns.to_numpy(), self.path
        held = book.reindex(columns=self.returns.columns, fill_value=0.0).to_numpy()
        # Equal weights leave out an asset that has no quotes.
        unpriced = self.unpriced(book) * (not isinstance(positions, str))
        fhs = filtered_history(returns, held, list(suffixes))
        # A book that is chosen by recent moves would itself look stressed on most days.
        long = filtered_history(returns, np.abs(held)) if (held < 0).any() else fhs
        kinds = kinds_of_day(self.dates, ~np.isnan(returns), held, long.stress)
        realised = path[f"return_{name}"].to_numpy()
        for at, (level, suffix) in enumerate(suffixes.items()):
            var, es = (path[f"{risk}_{name}{suffix}"].to_numpy() for risk in ("var", "es"))
            scored = _at_risk(realised, var)
            scored[: self.start] = False
            rows = np.flatnonzero(scored)
            record = Record(realised, var, es, level)[rows]
            yield (
                name + suffix,
                Validation(
                    name,
                    rows - self.start,
                    path.index[rows].to_flat_index(),
                    self.dates is not None,
                    record,
                    Record(realised, fhs.var[:, at], fhs.es[:, at], level)[rows],
                    years_of(self.dates, rows),
                    {
                        kind: of_it[rows]
                        for kind, of_it in kinds.items()
                        if 0 < of_it[rows].sum() < len(rows)
                    },
                    self.causes(rows[record.breached], held),
                    unpriced.iloc[rows].mean().loc[lambda share: share > 0].to_dict(),
                ),
            )

    def unpriced(self, book: pd.DataFrame) -> pd.DataFrame:
        """Each position's share of its book, on rows before its first quote or after its last."""
        quoted = self.returns.reindex(columns=book.columns).notna().to_numpy()
        begun = np.maximum.accumulate(quoted)
        goes_on = np.maximum.accumulate(quoted[::-1])[::-1] | quoted[-RETIRE_ABSENT:].any(axis=0)
        sizes = book.abs()
        return sizes.mask(begun & goes_on, 0.0).div(sizes.sum(axis=1), axis=0).fillna(0.0)

    def causes(self, rows: Any, held: Floats) -> pd.DataFrame:
        profits = np.nan_to_num(held[rows] * self.returns.to_numpy()[rows])
        causes = pd.array([_cause(each, self.returns.columns) for each in profits], dtype="str")
        steps = self.path.iloc[rows]
        return pd.DataFrame(
            {"cause": causes, "alarm": steps["cause"].array, "detail": steps["detail"].array}
        )


def _in_money(
    returns: pd.DataFrame, path: pd.DataFrame, marks: pd.DataFrame, return_type: str
) -> pd.DataFrame:
    """What a position of 1 gained. The zeros of a shut market or a halted asset are no quotes."""
    closed = (path["status"] == "closed").to_numpy()[:, None]
    values = returns.to_numpy()
    shut = (values == 0) & (closed | np.isin(marks, [STALE, MISSING]))
    gains = gains_of(values, return_type)
    return pd.DataFrame(np.where(shut, np.nan, gains), returns.index, returns.columns)


def losses_of(
    returns: pd.DataFrame, path: pd.DataFrame, marks: pd.DataFrame, settings: Settings, name: str
) -> pd.DataFrame:
    """A portfolio's rows at risk, without a backtest's tests. Each breach has its cause."""
    realised, var = path[f"return_{name}"].to_numpy(), path[f"var_{name}"].to_numpy()
    held, breached = held_over(settings.portfolios[name], returns).to_numpy(), -realised > var
    walk = _Walk(_in_money(returns, path, marks, settings.return_type), None, path, 0)
    causes = np.full(len(path), "", object)
    causes[breached] = walk.causes(np.flatnonzero(breached), held)["cause"]
    columns = {"loss": -realised, "var": var, "cause": causes}
    return pd.DataFrame(columns, path.index).iloc[np.flatnonzero(_at_risk(realised, var))]


def validate(
    returns: pd.DataFrame, trace: Trace, settings: Settings, start: int
) -> dict[str, Validation]:
    """By portfolio and level, named as in the path's columns, from the row `start` on."""
    dates = ordered_dates(as_table(returns))
    if dates is not None:
        dates = pd.to_datetime(seconds_of_rows(returns.index, dates), unit="s")
    walk = _Walk(
        _in_money(returns, trace.path, trace.marks, settings.return_type), dates, trace.path, start
    )
    suffixes = level_suffixes(settings)
    validations: dict[str, Validation] = {}
    for name, positions in settings.portfolios.items():
        book = all_held_over(positions, returns)
        validations.update(walk.validations(name, positions, book, suffixes))
    return validations
