"""Neither the gauge, nor the units, nor the order of the columns may reach an invariant."""

import numpy as np
import oracle
import pytest

import regauge as rg

SHRINKAGES = [0, "auto"]


@pytest.fixture
def ragged(draw, hide):
    """Gaps, a bad tick, a listing and a retirement."""
    rows = hide(draw(420, 6, cv2=0.4), 0.03)
    rows[:200, 2], rows[330:, 4], rows[260, 0] = np.nan, np.nan, 4.6
    return rows


@pytest.mark.parametrize("shrinkage", SHRINKAGES)
@pytest.mark.parametrize("family", rg.FAMILIES)
@pytest.mark.filterwarnings("ignore::regauge.GaugeWarning")  # GH touches its boundary
def test_eta_consistent_is_none_in_every_gauge(
    ragged, dense, invariants, assert_columns, family, shrinkage
):
    settings = {"family": family, "shrinkage": shrinkage, "half_life": 40}
    free = rg.Tracker(policy="none", **settings)
    expected = free.update_many(ragged)
    assert expected.mean_y.std() > 0.01
    assert (expected.gauge_drift.dropna() == 0).all()
    for gauge in rg.GAUGES:
        if gauge == "a_eq_b" and family in ("vg", "ninvg"):
            continue
        tracker = rg.Tracker(gauge=gauge, **settings)
        path = tracker.update_many(ragged)
        assert path.status.equals(expected.status)
        assert_columns(path, expected, 1e-9, invariants)
        undone = {"mean_y": path.mean_y * np.exp(-path.gauge_drift)}
        assert_columns(undone, expected, 1e-9, ["mean_y"])
        if gauge != "det_sigma_x":
            assert oracle.size(dense(tracker.model), gauge) == pytest.approx(1, rel=1e-9)


@pytest.mark.parametrize("shrinkage", SHRINKAGES)
def test_det_sigma_x_keeps_the_first_determinant(draw, shrinkage):
    rows, tracker = draw(300, 4), rg.Tracker(gauge="det_sigma_x", warmup=100, shrinkage=shrinkage)
    tracker.update_many(rows[:100])
    first = np.linalg.slogdet(tracker.model.sigma)[1]
    tracker.update_many(3 * rows[100:])
    assert np.linalg.slogdet(tracker.model.sigma)[1] == pytest.approx(first, abs=1e-9)


def test_det_sigma_x_does_not_bring_in_the_units_when_assets_come_and_go(ragged, assert_columns):
    units = 10.0 ** np.arange(-3, 3)
    ours, theirs = (rg.Tracker(gauge="det_sigma_x").update_many(x) for x in (ragged * 100, ragged))
    assert_columns(ours, theirs, 1e-7, ["mean_y"])
    ours = rg.Tracker(gauge="det_sigma_x").update_many(ragged * units)
    assert_columns(ours, theirs, 1e-7, ["mean_y"])


def test_naive_is_another_estimator(draw):
    rows = draw(600, 20)
    naive, consistent = (
        rg.Tracker(policy=policy, half_life=15, shrinkage=0).update_many(rows)[200:]
        for policy in ("naive", "eta_consistent")
    )
    np.testing.assert_allclose(naive.mean_y, 1, rtol=1e-12)
    assert naive.log_density.mean() < consistent.log_density.mean() - 0.1


@pytest.mark.parametrize("units", [100.0, 1e-20, 1e20, 10.0 ** np.arange(-9, 9, 3)], ids=str)
@pytest.mark.parametrize("shrinkage", SHRINKAGES)
@pytest.mark.parametrize("family", rg.FAMILIES)
def test_units_move_only_the_jacobian(ragged, assert_columns, family, shrinkage, units):
    ours, theirs = (rg.Tracker(family=family, shrinkage=shrinkage, half_life=60) for _ in range(2))
    got, expected = ours.trace(ragged * units), theirs.trace(ragged)
    assert got.marks.equals(expected.marks)
    outside = got.marks.isin([rg.STATUSES.index(name) for name in ("entering", "listed")])
    jacobian = (np.log(units) * (np.isfinite(ragged) & ~outside.to_numpy())).sum(axis=1)
    got.path["log_density"] += jacobian
    names = ["log_density", "y_posterior", "y_linear", "q_perp", "cv2", "kappa_lev", "mean_y"]
    assert_columns(got.path, expected.path, 1e-6 if family == "gh" else 1e-9, names)


@pytest.mark.parametrize("shrinkage", SHRINKAGES)
@pytest.mark.parametrize("family", rg.FAMILIES)
def test_the_order_of_the_columns_does_not_matter(
    ragged, frame, invariants, assert_columns, family, shrinkage
):
    table, tolerance = frame(ragged), 1e-6 if family == "gh" else 1e-9
    ours, theirs = (rg.Tracker(family=family, shrinkage=shrinkage) for _ in range(2))
    path, expected = ours.update_many(table.iloc[:, [4, 2, 5, 0, 3, 1]]), theirs.update_many(table)
    assert_columns(path, expected, tolerance, invariants)
    labels = list(theirs.assets)
    np.testing.assert_allclose(ours.model.sigma.loc[labels, labels], theirs.model.sigma, tolerance)


@pytest.mark.parametrize("trouble", ["listings", "ticks"])
def test_the_order_does_not_matter_to_assets_that_list_or_go_wild_together(
    draw, frame, invariants, assert_columns, trouble
):
    rows = draw(400, 8)
    if trouble == "listings":
        rows[:150, :3] = np.nan
    else:
        rows[150, :3] = 4.6, -2.3, 1.0
    table = frame(rows)
    path, expected = (rg.Tracker().update_many(x) for x in (table.iloc[:, ::-1], table))
    assert_columns(path, expected, 1e-9, invariants)
