"""A book's losses, and their gradients in the positions, on a copy of what a tracker knows."""

import math
from collections.abc import Sequence

import numpy as np

from regauge._kernels.books import set_scene
from regauge._kernels.clocks.past import Past
from regauge._kernels.clocks.state import Clocks
from regauge._kernels.config import Config
from regauge._kernels.cover import COVERED, Cover, look_for_cover
from regauge._kernels.native.jit import interpreted
from regauge._kernels.risk import blend as at
from regauge._kernels.risk import losses, own_past, tuning
from regauge._kernels.risk.assess import Assessment
from regauge._kernels.risk.entries import (
    assess_book,
    blend_slopes,
    tail_window,
    to_weights,
    variance_slope,
)
from regauge._kernels.risk.exposure import Exposure
from regauge._kernels.risk.losses import N_NODES, VAR, Nodes
from regauge._kernels.state import State
from regauge.adapter.next_row import FrozenRow
from regauge.arrays import Floats, Integers
from regauge.return_types import check_are_decimals

REASONS = ("covered", "new", "halted", "constant", "stale")


class Scene:
    """All that the risk of any book needs of a tracker, as it is now."""

    def __init__(self, config: Config, state: State, clocks: Clocks, horizon: int) -> None:
        self.near = FrozenRow(clocks, math.nan, 1)
        self.far = self.near if horizon == 1 else FrozenRow(clocks, math.nan, horizon)
        self.past, cover = Past(**clocks.sizes), Cover(column=state.sizes["column"])
        self.past.n_rows, self.past.rows = clocks.past.n_rows, clocks.past.rows
        look_for_cover(state, clocks, cover)
        self.sizes, self.columns = clocks.sizes, clocks.columns[: clocks.law.d].copy()
        self.reasons, self.rows, self.is_listed = cover.reasons, cover.rows, cover.is_listed != 0
        self.stand_ins = np.where(cover.reasons == COVERED, np.nan, cover.volatilities)
        """Each column's volatility a row, or NaN if the forecast covers it."""
        self.spans: Floats = cover.spans
        """The rows' variance that each column's next return will have."""
        self.variances = self._variances(cover, horizon)
        """And all its returns over the horizon."""
        self.unknown = float(cover.unknown)
        self.worth, self.from_log = float(config.worth), config.from_log
        self.compounds = bool(config.compounds)
        job = Assessment(slot=0, level=0)
        interpreted(set_scene)(config, clocks, job)
        self.scalars = {name: getattr(job, name) for name in ("bend", "load", "n_rows")}
        self.bend = float(job.bend)
        """Over the horizon, a sum of returns x earns (exp(bend x) - 1) / bend."""
        if config.compounds and not config.from_log:
            self.bend = self.worth * (1 - 1 / horizon)
            if self.worth == 1:
                check_are_decimals(self.unknown / tuning.STAND_IN_OVER_TYPICAL, self.past.rows)
        if horizon > 1:
            self.scalars["bend"] = 0.0

    def _variances(self, cover: Cover, horizon: int) -> Floats:
        """An asset that keeps hours of its own gets the most quotes that so many rows have had."""
        later = np.full(len(cover.spans), horizon - 1.0)
        n = min(self.past.n_rows, len(self.past.rows))
        if horizon > 1 and len(slots := np.flatnonzero(cover.rests_when_shut[self.columns])):
            in_order = np.arange(self.past.n_rows - n, self.past.n_rows) % len(self.past.rows)
            counts = (self.past.rows[in_order][:, slots] != 0).cumsum(axis=0)
            rows = min(horizon, n // 2)
            most = (counts[rows:] - counts[:-rows]).max(axis=0) * horizon / rows
            later[self.columns[slots]] = np.maximum(most - 1, 0)
        return np.asarray(cover.spans + later)


class Assessed:
    """The covered part of a book, by slot; each weight has its stretch for a gap in it.

    For more than a row, `mixture` has the lines of `Nodes`, and returns are taken as they are.
    """

    def __init__(
        self,
        scene: Scene,
        mixture: Floats | None,
        weights: Floats,
        stretches: Floats,
        levels: Sequence[float],
        own_past: bool,
    ) -> None:
        self._scene, self._d = scene, len(weights)
        job = self._job = Assessment(slot=scene.sizes["slot"], level=len(levels))
        job.assign(scene.scalars | {"own_past": own_past, "levels": levels})
        job.weights[: self._d], job.stretches[: self._d] = weights, stretches
        self._one_row = self._nodes = Nodes(mixture=N_NODES)
        if mixture is not None:
            nodes = self._nodes = Nodes(mixture=mixture.shape[1])
            nodes.table, nodes.rows = mixture, scene.far.horizon
            nodes.shift_factor = math.exp(scene.far.levels[0] / 2)
            chance, centre, of_market, of_rest, _ = mixture
            nodes.market_variance, nodes.rest_factor = (
                chance @ (of_market + centre**2),
                chance @ of_rest,
            )
        self._book = job.near if mixture is None else job.far
        near, far, level = scene.near.law, scene.far.law, float(scene.near.levels[0])
        assess_book(near, level, self._one_row, far, self._nodes, scene.past, job)
        self.losses: Floats = job.losses
        """By level: the VaR and the ES."""
        self.volatility = math.sqrt(job.variance)

    def slopes(self) -> tuple[Floats, Floats]:
        """In the weights: of the volatility, and of `losses`. By the chain rule."""
        job, found = self._job, np.zeros((*self.losses.shape, self._d))
        if not self.volatility:
            return np.zeros(self._d), found
        figures = np.zeros((at.LOAD, len(job.weights)))  # the gradient of each
        self._fill_model(figures)
        self._fill_past(figures)
        parts, sizes = self._parts_of_the_mixture(), self._sizes()
        for k, level in enumerate(job.levels.tolist()):
            for kind in range(2):
                own = kind if job.losses[k, kind] > job.losses[k, VAR] else VAR
                blend_slopes(job.figures[k, own].copy(), sizes, by_figure := np.zeros(at.LOAD))
                figures[at.LOSS] = self._loss_partials(k, own) @ parts
                figures[[at.TAIL, at.JUMPS]] = self._tail_slopes(level, own)
                found[k, kind] = (by_figure @ figures)[: self._d]
        return self._variance_slope(job.weights)[: self._d] / (2 * self.volatility), found

    def _sizes(self) -> Floats:
        job, f = self._job, self._job.figures[0, VAR]
        sizes, deviation = np.abs(f), math.sqrt(job.variance)
        sizes[[at.LOSS, at.MEAN]], sizes[at.TAIL] = deviation, 1.0
        sizes[at.CURVE] = deviation and 1 / deviation
        sizes[[at.MARKET, at.FACTORS, at.FLAT]] = f[at.VARIANCE]
        sizes[[at.LONG_MEAN, at.SHORT_MEAN, at.JUMPS]] = math.sqrt(f[at.RECENT])
        return np.asarray(sizes)

    def _quadratic(
        self, row: FrozenRow, weights: Floats, of_market: float, of_rest: float
    ) -> Floats:
        slope, scratch = weights.copy(), Exposure(slot=len(weights))
        variance_slope(row.law, slope, of_market, of_rest, scratch, self._job.spare)
        return slope

    def _variance_slope(self, weights: Floats) -> Floats:
        nodes = self._nodes
        return self._quadratic(self._scene.far, weights, nodes.market_variance, nodes.rest_factor)

    def _pulled(self, row: FrozenRow, *slopes: Floats) -> Floats:
        lines = np.array(slopes)
        to_weights(row.law, lines, self._job.spare)
        return lines

    def _fill_model(self, figures: Floats) -> None:
        scene, job, book, one_row = self._scene, self._job, self._job.near, self._one_row
        near, far, of_market = (
            scene.near.law,
            scene.far.law,
            one_row.market_variance / one_row.rest_factor,
        )
        figures[at.VARIANCE] = self._quadratic(scene.near, job.weights, of_market, 1.0)
        leading = slice(1, min(tuning.N_FACTORS, self._d))
        factors = book.projections[leading] @ near.vectors[leading] / near.own
        market, factors = self._pulled(scene.near, near.market, factors)
        figures[at.MARKET] = 2 * of_market * (1 - 1 / self._d) * book.market * market
        figures[at.FACTORS] = 2 * book.factor_unit * factors
        figures[at.FLAT] = 2 * book.flat_unit * near.scale**2 * job.weights
        (shift,) = self._pulled(scene.far, far.shift @ far.vectors / far.own)
        figures[at.MEAN] = self._nodes.rows * far.mean + self._nodes.shift_factor * shift
        if job.bend:
            betas, curve = job.betas, job.figures[0, VAR, at.CURVE]
            through = self._variance_slope(job.weights * job.stretches * betas) / job.variance
            figures[at.CURVE] = job.bend * (job.stretches * betas**2 + through) - 4 * curve * betas

    def _parts_of_the_mixture(self) -> Floats:
        """The gradients of m, of the rest's variance and of its lumps."""
        book, row, v = self._book, self._scene.far, self._scene.far.law.market
        lumps = 2 * book.variances**2 * book.rest**3 / (book.lumps or 1.0)
        market, lumps = self._pulled(row, v, lumps - (lumps @ v) * v)
        return np.array([market, self._quadratic(row, self._job.weights, 0.0, 1.0), lumps])

    def _loss_partials(self, k: int, kind: int) -> Floats:
        """In those three. A quantile moves as the rows at it do, and an ES as those beyond it."""
        nodes, m = self._nodes, self._book.market
        table, deviations = nodes.table, nodes.deviations
        z = (-self._job.figures[k, VAR, at.LOSS] - nodes.means) / deviations
        heights = table[losses.CHANCE] * np.exp(-(z**2) / 2) / math.sqrt(2 * math.pi)
        if kind == VAR:
            of_means = -heights / deviations / (heights / deviations).sum()
            of_deviations = of_means * z
        else:
            from scipy.special import ndtr  # slow to import, and a replay has no use for it

            level = self._job.levels[k]
            of_means, of_deviations = -table[losses.CHANCE] * ndtr(z) / level, heights / level
        of_market, of_rest, of_lumps = table[losses.OF_MARKET :] @ (
            of_deviations / (2 * deviations)
        )
        return np.array(
            [of_means @ table[losses.CENTRE] + 2 * m * of_market, of_rest, of_lumps - of_rest]
        )

    def _to_assets(self, by_row: Floats) -> Floats:
        own, by_ring = self._job.past, np.zeros((*by_row.shape[:-1], len(self._scene.past.rows)))
        by_ring[..., own.places[: own.n]] = by_row
        return np.asarray(by_ring @ self._scene.past.rows)

    def _filter_weights(self, decay: float, before: Integers) -> Floats:
        """Of each row's square in the EWMA before each of these rows, with its start."""
        n = self._job.past.n
        age, start = before[:, None] - 1 - np.arange(n), min(n, tuning.FILTER_START)
        powers = decay ** np.arange(n + 1)
        weights = (1 - decay) * powers[np.maximum(age, 0)] * (age >= 0)
        weights[:, :start] += powers[before, None] / start
        return np.asarray(weights)

    def _fill_past(self, figures: Floats) -> None:
        own = self._job.past
        if not own.n:
            return
        returns, now, age = own.returns[: own.n], np.array([own.n]), np.arange(own.n)[::-1]
        long, short = ((1 - decay) * decay**age for decay in (tuning.LONG, tuning.SHORT))
        of_losses = (1 - tuning.LOSS_FILTER) * tuning.LOSS_FILTER**age
        start = self._filter_weights(tuning.LOSS_FILTER, now)[0] - of_losses
        recent = self._filter_weights(tuning.FILTER, now)[0] + start + 2 * of_losses * (returns < 0)
        by_row = np.array([recent * returns, long, 2 * long * returns, short])
        figures[[at.RECENT, at.LONG_MEAN, at.LONG_SQUARE, at.SHORT_MEAN]] = self._to_assets(by_row)

    def _tail_slopes(self, level: float, kind: int) -> Floats | float:
        """Of TAIL and of JUMPS, which are sums of returns over volatilities."""
        own = self._job.past
        if not own.n:
            return 0.0
        window, returns = tail_window(own.n, level, kind), own.returns[: own.n]
        n = min(own.filtered.n, math.ceil(window[1]))
        weights = np.array([interpreted(own_past.tail_weight)(k, *window) for k in range(n)])
        now = self._filter_weights(tuning.FILTER, np.array([own.n])) / own.variance
        by_row = np.zeros((2, own.n))
        for is_damped, worst in enumerate((own.filtered, own.damped)):
            rows, terms = worst.rows[:n], weights * worst.returns[:n]
            variances = own.variances[rows, None]
            of_logs = self._filter_weights(tuning.FILTER, rows) / variances
            if is_damped:
                of_logs = (of_logs - now) * (variances > own.variance)
            by_row[is_damped] -= terms @ of_logs * returns
            by_row[is_damped, rows] += terms / returns[rows]
        return self._to_assets(by_row)


def losses_of_stand_ins(
    scene: Scene, amounts: Floats, deviations: Floats, levels: Sequence[float]
) -> Floats:
    """By level, VaR or ES, and position: its loss if it stood alone."""
    alone, money = np.empty((len(levels), 2, len(amounts))), interpreted(at.in_money)
    for k, level in enumerate(levels if len(amounts) else ()):
        for kind, usual in enumerate(interpreted(losses.logistic_losses)(level)):
            moves = zip(usual * deviations, np.sign(amounts) * scene.bend, strict=True)
            alone[k, kind] = np.abs(amounts) * [money(*move) for move in moves]
    return alone


def with_stand_ins(loss: float, summed: float, squared: float) -> float:
    return float(interpreted(at.with_stand_ins)(loss, summed, squared))
