"""p-values, and the assets behind them."""

import numpy as np
import pytest
from scipy.stats import kstest

import regauge as rg

both_modes = pytest.mark.parametrize("adaptive", [False, True])


def p_values(rows, adaptive):
    return rg.Tracker(adaptive=adaptive).update_many(rows).p_value.to_numpy()


@both_modes
@pytest.mark.parametrize("d", [1, 5, 40])
@pytest.mark.parametrize("tails", ["nig", "gaussian", "t3"])
def test_they_are_near_uniform_whether_or_not_the_model_is_right(draw, d, tails, adaptive):
    rng = np.random.default_rng(d)
    rows = {
        "nig": draw(8000, d),
        "gaussian": rng.normal(size=(8000, d)),
        "t3": rng.standard_t(3, (8000, d)),
    }
    values = p_values(rows[tails], adaptive)[500:]
    assert 0.006 < (values < 0.01).mean() < 0.015
    assert kstest(values, "uniform").statistic < 0.04


@pytest.mark.parametrize(("d", "quoted"), [(2, 1), (6, 1), (20, 1), (20, 3)])
def test_rows_with_few_cells_raise_as_many_alarms_as_full_ones(d, quoted):
    rng = np.random.default_rng(d)
    rows = 0.01 * (0.55 * rng.normal(size=(10_000, 1)) + 0.84 * rng.normal(size=(10_000, d)))
    weekend = np.arange(len(rows)) % 7 >= 5
    rows[weekend, quoted:] = np.nan
    values = p_values(rows, adaptive=True)
    for kind in weekend, ~weekend:
        assert 0.006 < (values[kind][300:] < 0.01).mean() < 0.015
        assert 0.04 < (values[kind][300:] < 0.05).mean() < 0.06


@pytest.mark.parametrize(("d", "k"), [(3, 1), (10, 2), (30, 3), (100, 10)])
@pytest.mark.parametrize("signs", [[1], [1, -1]])
def test_a_few_jumps_among_ordinary_moves_are_named_even_if_tails_were_thin(d, k, signs):
    rng = np.random.default_rng(d)
    rows = 0.01 * (0.55 * rng.normal(size=(1020, 1)) + 0.84 * rng.normal(size=(1020, d)))
    (tracker := rg.Tracker(adaptive=True)).update_many(rows[:1000])
    for row in 0.7 * rows[1000:]:
        row[:k] = np.resize(signs, k) * np.linspace(0.1, 0.15, k)
        word, _, named = tracker.score(row).cause.partition(": ")
        assert word == "assets"
        assert len({int(name) for name in named.split(", ")} & set(range(k))) == min(k, 3)


@both_modes
def test_a_shock_in_one_asset_is_an_alarm_that_names_it(draw, frame, adaptive):
    returns = frame(draw(801, 30))
    tracker, row = rg.Tracker(adaptive=adaptive), returns.iloc[-1].copy()
    tracker.update_many(returns.iloc[:-1])
    row["A7"] = -0.6
    assert tracker.explain(row).index[0] == "A7"
    assert tracker.p_value(row) == tracker.p_value(row[::-1]) == tracker.update(row).p_value < 0.001


@both_modes
@pytest.mark.parametrize("gaps", [[], [4], [1, 6, 8]])
def test_explain_is_the_regression_of_each_cell_on_the_rest(draw, adaptive, gaps):
    rows, tracker = draw(601, 10), rg.Tracker(adaptive=adaptive)
    rows[:200, 0] = rows[300:-1, 9] = np.nan  # a listing and a retirement reorder the slots
    tracker.update_many(rows[:-1])
    row, model = rows[-1], tracker.model
    assert model.labels == tuple(range(9))
    row[gaps] = np.nan
    y, seen = np.exp(model.mixing.mean_log), [j for j in range(9) if j not in gaps]
    mean, sigma = model.arrays.mu + y * model.arrays.gamma, y * model.arrays.sigma
    if adaptive:
        mean, sigma = model.mean().to_numpy(), model.cov().to_numpy()
    table = tracker.explain(row)
    for j in seen:
        rest = [i for i in seen if i != j]
        slopes = np.linalg.solve(sigma[np.ix_(rest, rest)], sigma[rest, j])
        expected = mean[j] + slopes @ (row[rest] - mean[rest])
        z = (row[j] - expected) / np.sqrt(sigma[j, j] - slopes @ sigma[rest, j])
        assert table.loc[j].tolist() == pytest.approx([row[j], expected, z], rel=1e-9)
    assert sorted(table.index) == [*seen, 9]  # which is back from a halt
    assert table.z.abs().is_monotonic_decreasing


@both_modes
def test_alarms_die_down_after_a_lasting_rise_in_volatility(draw, adaptive):
    rows = draw(2000, 10)
    rows[1000:] *= 5
    alarms = p_values(rows, adaptive) < 0.01
    assert alarms[1000:1005].any()
    assert alarms[1100:].mean() < 0.02


@both_modes
def test_neither_a_listing_nor_the_end_of_a_stale_run_raises_alarms(draw, adaptive):
    alarms = 0
    for seed in range(10):
        rows = draw(720, 10, seed=seed)
        rows[:660, 0], rows[600:660, 1] = np.nan, 0
        alarms += (p_values(rows, adaptive)[660:] < 0.01).sum()
    assert alarms < 0.025 * 600
