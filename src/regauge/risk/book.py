"""The risk of one book."""

from __future__ import annotations  # pd.Series[...] cannot be evaluated

from collections.abc import Hashable, Mapping
from functools import cached_property
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from regauge._kernels.native.threads import one_blas_thread, one_numpy_thread
from regauge._kernels.risk.tuning import WITH_THE_BOOK
from regauge.adapter.risk import REASONS, Assessed, Scene, losses_of_stand_ins, with_stand_ins
from regauge.arrays import Floats, Integers
from regauge.errors import InputError
from regauge.forecast.law import Forecast
from regauge.frames import by_asset
from regauge.positions import Dated, checked_positions
from regauge.risk.compounding import Compounded, Draws
from regauge.risk.names import check_length, warn_of_unknown
from regauge.rows import Labels, listing


class RiskContext(NamedTuple):
    """What a Risk shares with those that `what_if` makes of it."""

    scene: Scene
    mixture: Floats | None
    draws: Draws | None
    assets: Labels
    """All that the tracker has seen."""
    column: dict[Hashable, int]
    """Of those that the scene has."""
    levels: tuple[float, ...]
    own_past: bool
    n_rows: int


def by_label(name: str, positions: Any, context: RiskContext) -> dict[Hashable, float]:
    positions = checked_positions(name, positions)
    if isinstance(positions, Dated):
        positions = positions.at(np.inf)
    elif isinstance(positions, str):
        listed = [asset for asset, j in context.column.items() if context.scene.is_listed[j]]
        return dict.fromkeys(listed, 1 / len(listed))
    elif isinstance(positions, list):
        check_length(name, positions, context.assets)
        return dict(zip(context.assets, positions, strict=True))
    return dict(positions)


class Risk:
    """What a book can lose over `horizon` rows, in the unit of its positions. Immutable.

    `Tracker.risk` makes it. Losses are positive. It stays as it is when the tracker goes on.
    """

    var: Mapping[float, float]
    """By level, the loss that is exceeded with that chance."""
    es: Mapping[float, float]
    """By level, the mean loss beyond the VaR."""
    volatility: float
    horizon: int
    levels: tuple[float, ...]
    n_rows: int
    """The rows of history behind it."""
    _context: RiskContext
    _held: dict[Hashable, float]
    _columns: Integers  # -1 for an asset that the scene lacks
    _amounts: Floats
    _stand_ins: Floats  # each one's volatility a row, or NaN if it is covered
    _stretches: Floats  # by slot: the factor on a volatility for the gap that a return spans
    _assessed: Assessed
    _compounded: Compounded | None
    # The volatility, and then each level's VaR and ES: of the covered part, and of each stand-in.
    _ours: Floats
    _theirs: Floats

    def __init__(self, context: RiskContext, held: dict[Hashable, float]) -> None:
        scene, levels = context.scene, context.levels
        columns = np.fromiter((context.column.get(asset, -1) for asset in held), int, len(held))
        amounts = scene.worth * np.fromiter(held.values(), float, len(held))
        stand_ins = np.append(scene.stand_ins, scene.unknown)[columns]
        covered, by_column = np.isnan(stand_ins), np.zeros(len(scene.reasons))
        by_column[columns[covered]] = amounts[covered]
        rows, by_slot = scene.far.horizon, by_column[scene.columns]
        by_span = np.sqrt(np.append(scene.variances, rows) / rows)
        stretches, deviations = by_span[scene.columns], rows**0.5 * by_span[columns] * stand_ins
        assessed = Assessed(
            scene, context.mixture, by_slot * stretches, stretches, levels, context.own_past
        )
        ours, compounded = np.append(assessed.volatility, assessed.losses), None
        if context.draws is not None and assessed.volatility:
            with one_numpy_thread():
                compounded = Compounded(
                    context.draws, scene.bend, by_slot, stretches, levels, assessed.losses
                )
            ours = np.append(compounded.volatility, compounded.losses)
        sizes, deviations = amounts[~covered], deviations[~covered]
        alone = losses_of_stand_ins(scene, sizes, deviations, levels)
        theirs = np.vstack([np.abs(sizes) * deviations, *alone])
        volatility, *figures = (
            with_stand_ins(loss, each.sum(), each @ each)
            for loss, each in zip(ours, theirs, strict=True)
        )
        var, es = (dict(zip(levels, figures[kind::2], strict=True)) for kind in range(2))
        vars(self).update(var=MappingProxyType(var), es=MappingProxyType(es), levels=levels)
        vars(self).update(volatility=volatility, horizon=rows, n_rows=context.n_rows)
        vars(self).update(_context=context, _held=held, _columns=columns, _amounts=amounts)
        vars(self).update(_stand_ins=stand_ins, _stretches=stretches, _assessed=assessed)
        vars(self).update(_compounded=compounded, _ours=ours, _theirs=theirs)

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"A Risk is immutable, so {name} cannot be set. Use what_if.")

    def __reduce__(self) -> tuple[Any, ...]:
        return Risk, (self._context, self._held)

    def __repr__(self) -> str:
        figures = ", ".join(
            f"{100 * level:g}% VaR {self.var[level]:,.4g} and ES {self.es[level]:,.4g}"
            for level in self.levels
        )
        uncovered = (
            f"; uncovered: {listing(self.uncovered.index, 4)}" if len(self.uncovered) else ""
        )
        return f"<Risk over {self.horizon} row(s): {figures}{uncovered}>"

    @property
    def _index(self) -> pd.Index[Any]:
        return pd.Index(list(self._held), name="asset", tupleize_cols=False)

    @property
    def positions(self) -> pd.Series[float]:
        return pd.Series(list(self._held.values()), self._index, float, name="position")

    def _shares(self, slopes: Floats, ours: float, theirs: Floats) -> Floats:
        """Each amount times the figure's slope in it. By Euler's theorem they sum to the figure."""
        scene, point = self._context.scene, np.array([ours, theirs.sum(), theirs @ theirs])
        of_ours, of_sum, of_squares = (
            (
                (with_stand_ins(*(point + step)) - with_stand_ins(*(point - step)))
                / (2 * step.sum())
                if step.any()
                else 0.0
                for step in np.diag(1e-6 * point)
            )
            if theirs.any()
            else (1.0, 0.0, 0.0)
        )
        by_column = np.zeros(len(scene.reasons) + 1)
        by_column[scene.columns] = of_ours * slopes
        shares: Floats = self._amounts * by_column[self._columns]
        shares[~np.isnan(self._stand_ins)] = of_sum * theirs + 2 * of_squares * theirs**2
        # The slopes are good to six digits, and the sum is to be exact.
        missing = with_stand_ins(*point) - float(shares.sum())
        return shares + missing * abs(shares) / (abs(shares).sum() or 1.0)

    @cached_property
    def _contributions(self) -> dict[str, Floats]:
        with one_blas_thread():
            of_volatility, of_losses = (each * self._stretches for each in self._assessed.slopes())
        if self._compounded:
            of_volatility, of_losses = self._compounded.slopes(of_losses)
        slopes = np.vstack([of_volatility, *of_losses])
        volatility, *shares = map(self._shares, slopes, self._ours, self._theirs, strict=True)
        return {"position": np.array(list(self._held.values())), "volatility": volatility} | {
            f"{name}_{level:g}": shares[2 * k + kind]
            for kind, name in ((1, "es"), (0, "var"))
            for k, level in enumerate(self.levels)
        }

    @property
    def contributions(self) -> pd.DataFrame:
        """By asset: its position, and its share of each figure. Those sum to the figure."""
        table = self._contributions
        return pd.DataFrame(np.column_stack(list(table.values())), self._index, list(table))

    @property
    def uncovered(self) -> pd.DataFrame:
        """The positions that the forecast does not cover, with each one's next `volatility`.

        `reason` is "unknown", "new", "halted", "stale" or "constant". `rows` counts a new asset's
        returns, a stale one's rows for each move, or the rows since another one moved.
        """
        scene, at = (
            self._context.scene,
            np.flatnonzero(~np.isnan(self._stand_ins) & (self._amounts != 0)),
        )
        columns = self._columns[at]
        table = {
            "position": self._amounts[at] / scene.worth,
            "reason": pd.array(
                [REASONS[scene.reasons[j]] if j >= 0 else "unknown" for j in columns], "str"
            ),
            "rows": np.append(scene.rows, 0)[columns],
            "volatility": scene.worth
            * self._stand_ins[at]
            * np.append(scene.spans, 1)[columns] ** 0.5,
        }
        return pd.DataFrame(table, self._index[at])

    def what_if(self, trade: Any) -> Risk:
        """The risk after adding these positions."""
        held, trade = dict(self._held), by_label("The trade", trade, self._context)
        warn_of_unknown(
            "The trade", list(trade), (*self._context.assets, *held), some_must_be_known=False
        )
        for asset, amount in trade.items():
            held[asset] = held.get(asset, 0.0) + amount
        return Risk(self._context, held)

    def stress(self, moves: Any) -> pd.Series[float]:
        """Each position's expected profit or loss over the horizon, given these simple returns.

        A stand-in moves with the market, but is never credited with a gain.
        """
        context, scene = self._context, self._context.scene
        moves = by_asset(moves)
        moves = checked_positions("moves", moves) if hasattr(moves, "keys") else {}
        if not moves:
            raise InputError('Give the moves by asset, as in {"SPY": -0.07}.')
        if unknown := [
            asset for asset in moves if asset not in context.column and asset not in self._held
        ]:
            raise InputError(
                f"There is no asset {listing(unknown)}. The assets are {listing(context.assets)}."
            )
        worst = min(moves.values())
        if scene.compounds and (worst < -1 or (worst == -1 and scene.from_log)):
            raise InputError(
                "A price cannot fall by 100% or more. Give moves as decimals: -0.07 for 7%."
            )
        row = np.full(len(scene.reasons) + 1, np.nan)
        for asset, move in moves.items():
            row[context.column.get(asset, -1)] = (
                np.log1p(move) if scene.from_log else move / scene.worth
            )
        expected, size = np.zeros(len(row)), 0.0
        if not np.isnan(given := row[scene.columns]).all():
            law = Forecast(scene.far, None)
            expected[scene.columns] = law.given(given)
            cov = law.cov() / self.horizon
            market = cov.diagonal() ** -0.5
            size = market @ expected[scene.columns] / np.sqrt(market @ cov @ market)
        elif any(amount and asset not in moves for asset, amount in self._held.items()):
            raise InputError(
                f"The forecast has no recent rows of {listing(moves)}, so it cannot tell how the "
                "other positions would move. Give a move for an asset that trades, too."
            )
        adverse = WITH_THE_BOOK * size * self._stand_ins * (size * self._amounts < 0)
        returns = np.where(np.isnan(adverse), expected[self._columns], adverse)
        returns = np.expm1(returns) if scene.from_log else returns
        named = np.array([moves.get(asset, np.nan) for asset in self._held]) / scene.worth
        profits = self._amounts * np.where(np.isnan(named), returns, named)
        return pd.Series(profits, self._index, name="profit")
