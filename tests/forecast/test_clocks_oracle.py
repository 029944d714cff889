"""The compiled step with several clocks against the dense oracle, row by row."""

import numpy as np
import pandas as pd
import pytest
from oracle.clocks import Clocks
from oracle.clocks_law import covariance

import regauge as rg
from regauge.words import SUSPECT

WARMUP, ROWS, TOLERANCE = 40, 300, 1e-7
STRIDE = 37  # rows between two looks at the forecast


def follow(rows, times=None, warmup=WARMUP):
    """Hold a tracker to the oracle after the warm-up. Returns its path, and the oracle."""
    tracker = rg.Tracker(adaptive=True, warmup=warmup, stale_runs="keep")
    rows, d = pd.DataFrame(rows, times), rows.shape[1]
    tracker.update_many(rows[:warmup])
    slow = tracker.engine.core._current_clocks().slow
    clocks = Clocks(slow.mean[:d].copy(), slow.matrix[:d, :d].copy(), slow.count)
    assert clocks.slow.rank == min(np.linalg.matrix_rank(rows[:warmup]), warmup - 1)
    seconds = [None] * len(rows) if times is None else times.as_unit("s").asi8.tolist()

    paths = []
    for start in range(warmup, len(rows), STRIDE):
        forecast = tracker.forecast(time=None if times is None else times[start])
        law = clocks.law(seconds[start])
        # Whitened, so that the smallest eigenvalues count as much as the largest.
        whiten = np.linalg.inv(np.linalg.cholesky(covariance(law)))
        same(whiten @ np.asarray(forecast.mean()), whiten @ law.centre)
        same(whiten @ np.asarray(forecast.cov()) @ whiten.T, np.eye(d))

        part = rows[start : start + STRIDE]
        path, marks, _ = tracker.trace(part)
        wild = marks.to_numpy() == SUSPECT
        refused = (path.status == "suspect") & (wild.all(axis=1) | ~wild.any(axis=1))
        at = seconds[start : start + STRIDE]
        steps = map(clocks.update, part.to_numpy(), wild, refused, at, strict=True)
        log_densities, p_values, causes = zip(*steps, strict=True)
        same(path.log_density, log_densities)
        same(np.log(path.p_value), np.log(p_values))
        assert path.cause.tolist() == list(causes)
        same(tracker.engine.core._current_clocks().changes.evidence[:, :d], clocks.changes.evidence)
        paths.append(path)
    assert len(tracker.assets) == d
    return pd.concat(paths), clocks


def same(got, expected):
    np.testing.assert_allclose(got, expected, rtol=TOLERANCE, atol=TOLERANCE)


@pytest.fixture
def returns(draw):
    """Rows with a common clock, jumps of their own, and a volatility that comes and goes."""

    def make(d, n=WARMUP + ROWS):
        own = np.sqrt(5 / np.random.default_rng(d).chisquare(5, (n, d)))
        return draw(n, d, cv2=0.3) * own * np.exp(0.4 * np.sin(np.arange(n) / 30))[:, None]

    return make


@pytest.mark.parametrize("d", [1, 2, 5, 23])
def test_complete_rows(returns, d):
    path, _ = follow(returns(d))
    assert (path.cause != "").any()


def test_more_assets_than_rows(returns):
    _, clocks = follow(returns(45), warmup=30)
    assert clocks.slow.rank == 45


@pytest.mark.parametrize(("d", "share"), [(2, 0.2), (5, 0.15), (5, 0.6), (23, 0.05), (23, 0.6)])
def test_gaps(returns, hide, d, share):
    rows = returns(d)
    rows[WARMUP:] = hide(rows[WARMUP:], share)
    path, _ = follow(rows)
    assert share < 0.5 or (path.n_assets < d / 2).mean() > 0.5


@pytest.mark.parametrize("d", [1, 5, 23])
def test_wild_cells_and_a_row_in_percent(returns, d):
    rows = returns(d)
    rows[100, 0], rows[220] = 1.5, 300 * np.abs(rows[220]) + 1
    if d > 1:
        rows[160, 1:4] = -2, np.nan, 3
    path, _ = follow(rows)
    assert (path.status[[100, 220]] == "suspect").all()
    assert d == 1 or path.cause[160] in ("assets: 1, 3", "assets: 3, 1")


@pytest.mark.parametrize("d", [1, 2, 5])
def test_a_leap_in_volatility_and_ticks_that_are_undone(returns, d):
    rows = returns(d)
    rows[90:92, 0] += 0.3, -0.3
    rows[150, -1], rows[151:153, -1], rows[153, -1] = 1, 0.001, -0.5
    rows[-10:, 0] *= 10  # any longer, and it would be started anew from eta
    rows[-11, 0] = 0.5
    _, clocks = follow(rows)
    assert clocks.surges[0].level > 0


def test_a_duplicate(returns):
    rows = returns(5)
    _, clocks = follow(np.column_stack([rows, -2 * rows[:, 0]]))
    assert clocks.slow.twins.sum() == 1


@pytest.mark.parametrize("apart", [0, 0.05])
def test_a_relation_that_breaks_for_a_day(returns, apart):
    rows = returns(5)
    rows[:, 0] = rows[:, 1] + apart * rows[:, 0]
    rows[[150, 290], 0] += 0.8 * rows[:, 1].std()  # too small to open a surge
    _, clocks = follow(rows)
    assert clocks.slow.eigenvalues[-1] < 0.1  # the relation is tight


def test_jumps_that_come_back_each_quarter(returns):
    rows = returns(12, WARMUP + 420)
    for j in range(12):
        rows[WARMUP + 5 * j :: 63, j] += 0.12
    _, clocks = follow(rows)
    assert clocks.echo.gains.value[[4, 13, 21, 31]].min() > 0.01  # 63, 126, 189 and 252 rows


@pytest.mark.parametrize("d", [1, 5])
def test_intraday_rows_across_nights_and_a_change_to_summer_time(returns, d):
    days = pd.bdate_range("2024-02-26", periods=27)
    bars = pd.timedelta_range("10:00:00", "16:00:00", freq="30min")
    times = pd.DatetimeIndex([day + bar for day in days for bar in bars], tz="America/New_York")
    scale = np.tile([3, 1.5, *[1] * 10, 1.5], len(days))[:, None] / 5
    _, clocks = follow(returns(d, len(times)) * scale, times.tz_convert("UTC"))
    assert clocks.seasons.summer == -3600
    assert clocks.seasons.levels["opening"] > 1
