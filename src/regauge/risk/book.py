"""The risk of one book."""

from collections.abc import Hashable, Mapping
from functools import cached_property
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from regauge._kernels.native.threads import one_blas_thread
from regauge._kernels.risk.tuning import WITH_THE_BOOK
from regauge.adapter.risk import REASONS, Assessed, Scene, Slopes
from regauge.arrays import Floats, Integers
from regauge.errors import InputError
from regauge.forecast.law import Forecast
from regauge.frames import by_asset
from regauge.positions import Dated, checked_positions
from regauge.risk.names import check_length, warn_of_unknown
from regauge.rows import Labels, listing


class Setting(NamedTuple):
    """What a Risk shares with those that `what_if` makes of it."""

    scene: Scene
    mixture: Floats | None
    assets: Labels
    """All that the tracker has seen."""
    column: dict[Hashable, int]
    """Of those that the scene has."""
    levels: tuple[float, ...]
    own_past: float
    n_rows: int


def by_label(name: str, positions: Any, setting: Setting) -> dict[Hashable, float]:
    positions = checked_positions(name, positions)
    if isinstance(positions, Dated):
        positions = positions.at(np.inf)
    elif isinstance(positions, str):
        listed = [asset for asset, j in setting.column.items() if setting.scene.is_listed[j]]
        return dict.fromkeys(listed, 1 / len(listed))
    elif isinstance(positions, list):
        check_length(name, positions, setting.assets)
        return dict(zip(setting.assets, positions, strict=True))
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
    _setting: Setting
    _held: dict[Hashable, float]
    _columns: Integers  # -1 for an asset that the scene lacks
    _amounts: Floats
    _stand_ins: Floats  # each one's volatility, or NaN if it is covered
    _assessed: Assessed

    def __init__(self, setting: Setting, held: dict[Hashable, float]) -> None:
        scene, levels = setting.scene, setting.levels
        columns = np.fromiter((setting.column.get(asset, -1) for asset in held), int, len(held))
        amounts = scene.worth * np.fromiter(held.values(), float, len(held))
        stand_ins = np.append(scene.stand_ins, scene.unknown)[columns]
        covered, by_column = np.isnan(stand_ins), np.zeros(len(scene.reasons))
        by_column[columns[covered]] = amounts[covered]
        theirs = np.abs(amounts[~covered]) * stand_ins[~covered]
        assessed = Assessed(
            scene, setting.mixture, by_column[scene.columns], theirs, levels, setting.own_past
        )
        var, es = (
            MappingProxyType(dict(zip(levels, each, strict=True)))
            for each in assessed.losses.T.tolist()
        )
        vars(self).update(var=var, es=es, volatility=assessed.volatility, levels=levels)
        vars(self).update(
            horizon=scene.far.horizon, n_rows=setting.n_rows, _setting=setting, _held=held
        )
        vars(self).update(
            _columns=columns, _amounts=amounts, _stand_ins=stand_ins, _assessed=assessed
        )

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"A Risk is immutable, so {name} cannot be set. Use what_if.")

    def __reduce__(self) -> tuple[Any, ...]:
        return Risk, (self._setting, self._held)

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

    def _shares(self, slopes: Slopes) -> Floats:
        """Each amount times the figure's slope in it. By Euler's theorem they sum to the figure."""
        scene, sizes = self._setting.scene, np.abs(self._amounts) * self._stand_ins
        by_column = np.zeros(len(scene.reasons) + 1)
        by_column[scene.columns] = slopes.by_slot
        theirs = slopes.of_sum * sizes + 2 * slopes.of_squares * sizes**2
        shares: Floats = np.where(np.isnan(sizes), self._amounts * by_column[self._columns], theirs)
        # The slopes are good to six digits, and the sum is to be exact.
        return shares + (slopes.value - shares.sum()) * abs(shares) / (abs(shares).sum() or 1.0)

    @cached_property
    def _contributions(self) -> dict[str, Floats]:
        with one_blas_thread():
            volatility, by_level = self._assessed.slopes()
        slopes = {"volatility": volatility}
        for kind, name in (1, "es"), (0, "var"):
            slopes |= {
                f"{name}_{level:g}": pair[kind]
                for level, pair in zip(self.levels, by_level, strict=True)
            }
        return {"position": np.array(list(self._held.values()))} | {
            name: self._shares(each) for name, each in slopes.items()
        }

    @property
    def contributions(self) -> pd.DataFrame:
        """By asset: its position, and its share of each figure. Those sum to the figure."""
        table = self._contributions
        return pd.DataFrame(np.column_stack(list(table.values())), self._index, list(table))

    @property
    def uncovered(self) -> pd.DataFrame:
        """The positions that the forecast does not cover, with their stand-in's `volatility` a row.

        `reason` is "unknown", "new" or "halted". `rows` counts a new asset's returns, or the rows
        since a halted one moved.
        """
        scene, at = (
            self._setting.scene,
            np.flatnonzero(~np.isnan(self._stand_ins) & (self._amounts != 0)),
        )
        columns = self._columns[at]
        table = {
            "position": self._amounts[at] / scene.worth,
            "reason": pd.array(
                [REASONS[scene.reasons[j]] if j >= 0 else "unknown" for j in columns], "str"
            ),
            "rows": np.append(scene.rows, 0)[columns],
            "volatility": scene.worth * self._stand_ins[at],
        }
        return pd.DataFrame(table, self._index[at])

    def what_if(self, trade: Any) -> Risk:
        """The risk after adding these positions."""
        held, trade = dict(self._held), by_label("The trade", trade, self._setting)
        warn_of_unknown(
            "The trade", list(trade), (*self._setting.assets, *held), some_must_be_known=False
        )
        for asset, amount in trade.items():
            held[asset] = held.get(asset, 0.0) + amount
        return Risk(self._setting, held)

    def stress(self, moves: Any) -> pd.Series[float]:
        """Each position's expected profit or loss over the horizon, given these simple returns.

        A stand-in moves against its holder, by its correlation times the largest shock's size in
        standard deviations.
        """
        setting, scene = self._setting, self._setting.scene
        moves = by_asset(moves)
        moves = checked_positions("moves", moves) if hasattr(moves, "keys") else {}
        if not moves:
            raise InputError('Give the moves by asset, as in {"SPY": -0.07}.')
        if unknown := [
            asset for asset in moves if asset not in setting.column and asset not in self._held
        ]:
            raise InputError(
                f"There is no asset {listing(unknown)}. The assets are {listing(setting.assets)}."
            )
        if scene.from_log and min(moves.values()) <= -1:
            raise InputError(
                "A price cannot fall by 100% or more. Give moves as decimals: -0.07 for 7%."
            )
        row = np.full(len(scene.reasons) + 1, np.nan)
        for asset, move in moves.items():
            row[setting.column.get(asset, -1)] = (
                np.log1p(move) if scene.from_log else move / scene.worth
            )
        expected, size = np.zeros(len(row)), 0.0
        if not np.isnan(given := row[scene.columns]).all():
            law = Forecast(scene.far, None)
            expected[scene.columns] = law.given(given)
            size = np.nanmax(np.abs(given) / np.sqrt(law.cov().diagonal() / self.horizon))
        adverse = -np.sign(self._amounts) * WITH_THE_BOOK * size * self._stand_ins
        returns = np.where(np.isnan(adverse), expected[self._columns], adverse)
        returns = np.expm1(returns) if scene.from_log else returns
        named = np.array([moves.get(asset, np.nan) for asset in self._held]) / scene.worth
        profits = self._amounts * np.where(np.isnan(named), returns, named)
        return pd.Series(profits, self._index, name="profit")
