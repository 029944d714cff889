"""Inputs at the edge of what floats, or the rows, can tell."""

import math
import pickle

import numpy as np
import oracle
import pytest
from scipy.signal import lfilter

import regauge as rg

SCORES = ["log_density", "y_posterior", "y_linear", "q_perp"]


def is_sound(tracker):
    model = tracker.model
    return np.isfinite(model.gamma).all() and np.linalg.eigvalsh(model.sigma)[0] > 0


@pytest.mark.parametrize(("d", "half_life"), [(50, 21), (200, 63)])
def test_cv2_is_recovered_although_the_assets_outnumber_the_memory(draw, d, half_life):
    path = rg.Tracker(half_life=half_life).update_many(draw(3000, d))
    assert path.cv2[600:].mean() == pytest.approx(0.6, rel=0.2)


@pytest.mark.parametrize("shrinkage", [0, "auto"])
@pytest.mark.parametrize("family", rg.FAMILIES)
def test_a_row_at_mu_among_500_assets(market, family, shrinkage):
    model = market(500, family)
    tracker = rg.Tracker.from_model(model, shrinkage=shrinkage)
    path = tracker.update_many([model.mu, *model.rvs(3, 0)])
    assert np.isfinite(path[SCORES]).all(axis=None)
    assert is_sound(tracker)


@pytest.mark.filterwarnings("ignore::regauge.GaugeWarning")
@pytest.mark.parametrize("cells", [slice(1), slice(None)], ids=["one", "all"])
@pytest.mark.parametrize("bad_ticks", ["guard", "keep"])
@pytest.mark.parametrize("shrinkage", [0, "auto"])
@pytest.mark.parametrize("family", rg.FAMILIES)
def test_a_row_a_million_deviations_out(draw, family, shrinkage, bad_ticks, cells):
    rows = draw(400, 8)
    rows[300, cells] = 1e6 * rows.std(axis=0)[cells]
    tracker = rg.Tracker(family=family, shrinkage=shrinkage, bad_ticks=bad_ticks)
    path = tracker.update_many(rows)[200:]
    assert np.isfinite(path[SCORES]).all(axis=None)
    assert path.log_density.idxmin() == 300
    assert is_sound(tracker)


@pytest.mark.parametrize("shrinkage", [0, "auto"])
@pytest.mark.parametrize("family", rg.FAMILIES)
def test_gaussian_rows(family, shrinkage):
    rows = np.random.default_rng(0).standard_normal((2000, 5))
    path = rg.Tracker(family=family, shrinkage=shrinkage).update_many(rows)[500:]
    assert np.isfinite(path[[*SCORES, "cv2", "kappa_lev", "kappa"]]).all(axis=None)
    assert path.cv2.iloc[-1] < 0.15
    assert path.log_density.mean() == pytest.approx(-2.5 * math.log(2 * math.pi * math.e), abs=0.2)


@pytest.mark.parametrize("one_by_one", [False, True])
def test_without_a_mean_the_geometric_gauge_stands_in_and_says_so_once(one_by_one):
    rows = rg.Mixture(np.zeros(4), np.zeros(4), np.eye(4), rg.GIG(-0.75, 0, 1.5)).rvs(1500, 0)
    tracker = rg.Tracker(family="ninvg", bad_ticks="keep", half_life=130)
    feed = (lambda x: list(map(tracker.update, x))) if one_by_one else tracker.update_many
    with pytest.warns(rg.GaugeWarning, match="geometric") as caught:
        feed(rows[:-1])
    assert len(caught) == 1
    step = tracker.update(rows[-1])
    assert step.mean_y == step.cv2 == tracker.model.mean_y == math.inf
    assert np.isfinite([getattr(step, name) for name in SCORES]).all()
    assert tracker.model.mixing.mean_log == pytest.approx(0, abs=1e-9)
    assert -tracker.model.mixing.p == pytest.approx(0.75, rel=0.2)


@pytest.mark.parametrize("family", rg.FAMILIES)
@pytest.mark.parametrize("settings", [{"warmup": 20}, {"half_life": 5}], ids=str)
def test_too_few_rows_for_the_assets_need_shrinkage(draw, family, settings):
    rows, tracker = draw(400, 50), rg.Tracker(family=family, **settings)
    assert np.isfinite(tracker.update_many(rows)[63:][SCORES]).all(axis=None)
    assert is_sound(tracker)
    with pytest.raises(rg.InputError, match="shrinkage"):
        rg.Tracker(family=family, shrinkage=0, **settings).update_many(rows)


REDUNDANT = {
    "duplicate": (lambda rows: rows[:, 1], "A1, A6"),
    "index": (lambda rows: rows[:, :3].mean(axis=1), "A0, A1, A2, A6"),
    "peg": (lambda rows: rows[:, 1] + 1e-5 * np.sin(np.arange(len(rows)) ** 2), None),
    "fixed": (lambda rows: np.zeros(len(rows)), None),
}


@pytest.mark.parametrize("kind", REDUNDANT)
def test_a_redundant_column_leaves_the_others_sane(draw, frame, kind):
    table, alone, beside = frame(draw(1500, 6)), rg.Tracker(), rg.Tracker()
    expected = alone.update_many(table)
    path = beside.update_many(table.assign(A6=REDUNDANT[kind][0](table.to_numpy())))[63:]
    assert np.isfinite(path[SCORES]).all(axis=None)
    assert (path.status != "suspect").all()
    assert (path.status == "duplicate").any() == (kind == "duplicate")
    assert path.cv2[500:].mean() == pytest.approx(expected.cv2[563:].mean(), rel=0.3)
    others = beside.model.marginal(list(table))
    np.testing.assert_allclose(np.diag(others.cov()), np.diag(alone.model.cov()), rtol=0.25)


def test_a_constant_return_is_no_asset(draw, frame):
    table = frame(draw(3000, 4))
    path, expected = (
        rg.Tracker(half_life=21).update_many(x)[1500:] for x in (table.assign(cash=1e-4), table)
    )
    assert path.cv2.mean() == pytest.approx(expected.cv2.mean(), rel=0.1)
    assert path.log_density.mean() == pytest.approx(expected.log_density.mean(), abs=0.1)


@pytest.mark.parametrize("kind", ["duplicate", "index"])
def test_without_shrinkage_the_singular_columns_are_named(draw, frame, kind):
    rows, (column, names) = draw(300, 6), REDUNDANT[kind]
    with pytest.raises(rg.InputError, match=f"columns {names}:.*shrinkage"):
        rg.Tracker(shrinkage=0).update_many(frame(rows).assign(A6=column(rows)))


def test_invariants_outlive_the_overflow_of_mean_y(draw, invariants, assert_columns):
    rows = draw(100_000, 10)
    free, pinned = (
        rg.Tracker(policy=policy, half_life=5, shrinkage=0) for policy in ("none", "eta_consistent")
    )
    path = free.update_many(rows)
    assert path.mean_y.iloc[-1] == math.inf
    assert np.isfinite(path[200:][invariants]).all(axis=None)
    assert_columns(path, pinned.update_many(rows), 1e-9, invariants)
    with pytest.warns(rg.GaugeWarning, match="drifted"):
        model = free.model
    assert model.kappa == pytest.approx(path.kappa.iloc[-1], rel=1e-6)


@pytest.mark.parametrize(("half_life", "shrinkage"), [(1e7, 0), (50, 0), (50, "auto")])
def test_a_long_stream_leaves_no_drift_and_takes_no_room(market, dense, half_life, shrinkage):
    model = market(6)
    tracker = rg.Tracker.from_model(model, half_life=half_life, shrinkage=shrinkage)
    size = len(pickle.dumps(tracker))
    tracker.update_many(model.rvs(300_000, 0))
    row = model.rvs(1, 1)[0]
    fresh = oracle.log_density(dense(tracker.model), row)
    assert tracker.score(row).log_density == pytest.approx(fresh, abs=1e-10)
    assert len(pickle.dumps(tracker)) < size + 100


def test_the_running_mean_is_the_ewma_of_the_rows(market, plain):
    model, w = market(3), 1 - 2 ** (-1 / 500)
    rows, tracker = model.rvs(50_000, 0), rg.Tracker.from_model(model, half_life=500, **plain)
    tracker.update_many(rows)
    np.testing.assert_allclose(tracker.eta.x, lfilter([w], [1, w - 1], rows, axis=0)[-1], 1e-9)


@pytest.mark.parametrize("family", rg.FAMILIES)
def test_one_asset_as_numbers_or_as_a_series(draw, frame, family):
    series = frame(draw(900, 1, cv2=0.4)).A0
    whole, single = rg.Tracker(family=family), rg.Tracker(family=family)
    path = whole.update_many(series)
    np.testing.assert_array_equal([single.update(x).log_density for x in series], path.log_density)
    assert np.isfinite(path[63:][SCORES]).all(axis=None)
    assert whole.assets == ("A0",)
    assert whole.model.sigma.iloc[0, 0] == pytest.approx(series.var(), rel=0.3)


@pytest.mark.filterwarnings("ignore::regauge.GaugeWarning")
@pytest.mark.parametrize("family", rg.FAMILIES)
def test_one_asset_with_its_weekends_and_holidays_filled_does_not_collapse(draw, family):
    rows, day = draw(3000, 1, cv2=0.4), np.arange(3000)
    rows[(day % 7 > 4) | (day % 28 == 2)] = 0
    tracker = rg.Tracker(family=family)
    path = tracker.update_many(rows)[63:]
    assert np.isfinite(path[SCORES]).all(axis=None)
    moves = rows[63:, 0] != 0
    gaussian = -0.5 * math.log(2 * math.pi * math.e * rows[rows != 0].var())
    assert path.log_density[moves].mean() > gaussian - 0.7
    assert path.log_density.max() < gaussian + 5
