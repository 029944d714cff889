"""Simulated clocks are recovered, and an alarm names the clock that has struck."""

from functools import cache
from typing import NamedTuple

import numpy as np
import pytest
from scipy.signal import lfilter

import regauge as rg


class World(NamedTuple):
    common: float
    """The shape of an inverse gamma, as is `market`."""
    market: float
    skew: float
    freedom: float


USUAL = World(common=6, market=3.5, skew=-0.3, freedom=6)
JUMPS = World(common=20, market=10, skew=0, freedom=3.5)
STORMS = World(common=3, market=3, skew=-0.8, freedom=15)
SQUEEZES = World(common=10, market=2.5, skew=0.5, freedom=8)


def simulate(world, n, d, seed=0):
    """Assets that are all alike, with correlations near 0.4."""
    rng = np.random.default_rng(seed)
    y, u = (shape / rng.gamma(shape, size=(n, 1)) for shape in (world.common, world.market))
    s = np.sqrt(y) * rng.standard_t(world.freedom, (n, d))
    along = s.sum(1, keepdims=True) / np.sqrt(d)
    market = np.sqrt(u) * along + world.skew * (u - world.market / (world.market - 1))
    return (s + (np.sqrt(1 + d / 2) * market - along) / np.sqrt(d)) / 100


def forecasts(rows, every):
    """From the second half of the rows, each with the number of the row that it is for."""
    tracker, half = rg.Tracker(adaptive=True, stale_runs="keep"), len(rows) // 2
    tracker.update_many(rows[:half])
    for t in range(half, len(rows), every):
        yield t, tracker.forecast()
        tracker.update_many(rows[t : t + every])


@cache
def learned(world, d):
    return [law for _, law in forecasts(simulate(world, 6000, d), 300)]


@pytest.mark.parametrize("d", [5, 30])
@pytest.mark.parametrize("world", [JUMPS, STORMS, SQUEEZES], ids=["jumps", "storms", "squeezes"])
class TestTails:
    def test_the_shapes_are_recovered(self, world, d):
        tails = [law._row.law.tails for law in learned(world, d)]
        each = [(t.common.shape, t.market.shape, t.skew, np.median(t.freedom[:d])) for t in tails]
        got = World(*np.median(each, axis=0))
        # A tail's weight is about one over its shape, which near the normal can be anything large.
        assert 1 / got.common == pytest.approx(1 / world.common, abs=0.05)
        # One cell a row tells of the market's, and a heavy one comes out somewhat too thin.
        assert 1 / got.market == pytest.approx(1 / world.market, abs=0.12)
        assert 1 / got.freedom == pytest.approx(1 / world.freedom, abs=0.06)
        assert got.skew == pytest.approx(world.skew, abs=0.25)

    def test_the_tail_quantiles_are_recovered(self, world, d):
        def quantiles(rows):
            market = rows.mean(1)
            rest = rows - market[:, None]
            sizes = np.linalg.norm(rest, axis=1)
            levels = [0.01, 0.99], [0.5, 0.99], [0.5, 0.995]
            return np.concatenate(
                [*map(np.quantile, (market, sizes, np.abs(rest)), levels, strict=True)]
            )

        draws = np.vstack([law.rvs(3000, seed) for seed, law in enumerate(learned(world, d))])
        ratios = quantiles(draws) / quantiles(simulate(world, 30_000, d, seed=1))
        np.testing.assert_allclose(ratios, 1, atol=0.15)


def test_an_asset_with_a_tail_of_its_own_gets_it():
    freedom = np.tile([3, 20], 6)
    tails = learned(USUAL._replace(freedom=tuple(freedom)), 12)[-1]._row.freedom
    assert tails[freedom == 3].max() < 5 < 8 < tails[freedom == 20].min()


def with_memory(d, memory, gain, n=6000):
    """Rows whose log variance is a fading sum of their past sizes; and that log variance."""
    rows = simulate(USUAL._replace(freedom=12), n, d)
    sizes = np.log(np.var(rows, axis=1))
    levels = lfilter([0, gain], [1, -memory], (sizes - sizes.mean()) / sizes.std())
    return rows * np.exp(levels / 2)[:, None], levels


@pytest.mark.parametrize("d", [5, 30])
@pytest.mark.parametrize(("memory", "gain"), [(0, 0), (0.6, 0.12), (0.985, 0.07)])
def test_the_memory_of_the_volatility_is_recovered(d, memory, gain):
    """How the forecast's log variance answers to the sizes of past rows, by their age."""
    rows, levels = with_memory(d, memory, gain)
    at, laws = zip(*forecasts(rows, 23), strict=True)
    got = np.array([np.linalg.slogdet(law.cov()).logabsdet / d for law in laws])
    truth = levels[list(at)]
    sizes = np.log(np.var(rows, axis=1)) - levels
    sizes = (sizes - sizes.mean()) / sizes.std()
    spans = [range(1, 3), range(3, 10), range(10, 40), range(40, 200)]
    design = np.column_stack(
        [np.ones(len(at)), *(sizes[np.subtract.outer(at, lags)].mean(1) for lags in spans)]
    )
    answers = [
        np.linalg.lstsq(design, each)[0][1:] / [len(s) for s in spans] for each in (got, truth)
    ]
    # The first answer starts near 0.1, and a gain never falls below a fifth of its start.
    np.testing.assert_allclose(*answers, atol=0.02 if gain else 0.04)
    assert np.std(got - truth) < 0.12


@pytest.mark.parametrize("share", [-0.2, 0, 0.2])
def test_the_variance_over_ten_rows_counts_what_each_repeats_of_the_last(share):
    rows = lfilter([1, share], 1, simulate(World(20, 12, 0, 15), 20_000, 5), axis=0)
    tracker, variances = rg.Tracker(adaptive=True, stale_runs="keep"), []
    for part in np.split(rows[:6000], 12):
        tracker.update_many(part)
        variances.append(tracker.forecast(10).cov().sum())
    totals = np.convolve(rows.sum(1), np.ones(10), "valid")
    assert np.mean(variances[6:]) == pytest.approx(totals.var(), rel=0.15)


@cache
def watching(d):
    tracker = rg.Tracker(adaptive=True, stale_runs="keep")
    tracker.update_many(simulate(USUAL, 1500, d))
    return tracker


def causes(d, shock):
    """Of 40 quiet rows, each with this shock, given in an asset's own typical moves."""
    rng = np.random.default_rng(0)
    rows = [rng.standard_normal(d) * 0.7 + shock(rng) for _ in range(40)]
    return [watching(d).score(row / 100).cause for row in rows]


@pytest.mark.parametrize("d", [5, 30])
class TestCauses:
    def test_a_quiet_row_has_none(self, d):
        assert set(causes(d, lambda rng: 0)) == {""}

    @pytest.mark.parametrize("move", [-8, 8])
    def test_the_market(self, d, move):
        assert set(causes(d, lambda rng: move)) == {"market"}

    def test_everything_at_once(self, d):
        named = causes(d, lambda rng: 4.5 * rng.permutation(np.resize([-1, 1], d)))
        assert set(named) == {"everything"}

    @pytest.mark.parametrize("size", [-12, 100])
    def test_one_asset(self, d, size):
        assert set(causes(d, lambda rng: size * np.eye(d)[3])) == {"assets: 3"}


@pytest.mark.parametrize("d", [10, 30])
def test_two_assets_of_many_are_named_worst_first(d):
    assert set(causes(d, lambda rng: 13 * np.eye(d)[4] - 8 * np.eye(d)[1])) == {"assets: 4, 1"}
