"""Gaps, listings, holidays, stale quotes and bad ticks, under the default settings."""

import numpy as np
import pandas as pd
import pytest

import regauge as rg


def variances(tracker):
    covariance = tracker.model.cov()
    return pd.Series(np.diag(covariance), tracker.assets)


def tracked(rows, **settings):
    tracker = rg.Tracker(**settings)
    return tracker, tracker.update_many(rows)


def test_one_gap_is_reported_and_hardly_matters(draw):
    rows = draw(300, 10)
    full, _ = tracked(rows, half_life=136)
    rows[250, 3] = np.nan
    tracker, path = tracked(rows, half_life=136)
    assert path.status[249:252].tolist() == ["ok", "missing", "ok"]
    assert path.n_assets[249:252].tolist() == [10, 9, 10]
    np.testing.assert_allclose(variances(tracker), variances(full), rtol=0.02)


@pytest.mark.parametrize("shrinkage", [0, "auto"])
def test_a_fifth_of_the_cells_missing(draw, hide, shrinkage):
    rows = draw(1200, 20)
    (full, _), (tracker, _) = (
        tracked(x, shrinkage=shrinkage, half_life=146) for x in (rows, hide(rows, 0.2))
    )
    expected = full.model.cov()
    assert tracker.model.cv2 == pytest.approx(full.model.cv2, rel=0.1)
    assert np.linalg.norm(tracker.model.cov() - expected) < 0.1 * np.linalg.norm(expected)
    assert np.linalg.eigvalsh(tracker.model.sigma)[0] > 0


@pytest.mark.parametrize("warmup", ["auto", 300])
@pytest.mark.parametrize("shrinkage", [0, "auto"])
def test_half_a_history_does_not_halve_the_variance(draw, shrinkage, warmup):
    ratios = []
    for seed in range(7):
        rows = draw(300, 5, seed=seed)
        full, _ = tracked(rows, shrinkage=shrinkage, warmup=warmup)
        rows[:150, 2] = np.nan
        tracker, _ = tracked(rows, shrinkage=shrinkage, warmup=warmup)
        ratios.append(variances(tracker)[2] / variances(full)[2])
    assert np.median(ratios) == pytest.approx(1, abs=0.15)


@pytest.mark.parametrize("shrinkage", [0, "auto"])
def test_an_asset_lists_halts_and_goes(draw, frame, shrinkage):
    table, tracker = frame(draw(900, 8)), rg.Tracker(shrinkage=shrinkage)
    table.iloc[np.r_[:500, 650:655, 800:900], 3] = np.nan
    paths, members = [], []
    for start in range(0, 900, 5):
        paths.append(tracker.update_many(table[start : start + 5]))
        if start >= 400:
            members.append("A3" in tracker.assets)
            assert np.linalg.eigvalsh(tracker.model.sigma)[0] > 0
    path = pd.concat(paths, ignore_index=True)
    events = path[path.status.isin(["listed", "retired", "suspect"])]
    assert events.detail.tolist() == ["listed A3", "retired A3"]
    listed, retired = events.index
    assert 500 <= listed < 530
    assert 805 < retired < 850
    assert (path.status[500:listed] == "entering").all()
    assert (path.status[650:655] == "missing").all()
    assert (path.status[np.r_[200:500, 655:800, retired + 1 : 900]] == "ok").all()
    assert np.count_nonzero(np.diff(members)) == 2
    assert np.isfinite(path.log_density[200:]).all()


def test_an_asset_that_comes_back_is_learned_anew(draw):
    rows = draw(900, 8)
    rows[300:500, 3] = np.nan
    rows[500:, 3] *= 4
    tracker, path = tracked(rows)
    assert path.status[path.detail != ""].tolist() == ["retired", "listed"]
    assert variances(tracker)[3] == pytest.approx(rows[500:, 3].var(), rel=0.3)


def test_every_asset_is_replaced_at_once(draw):
    rows = draw(900, 8)
    rows[300:, :4] = rows[:300, 4:] = np.nan
    tracker, path = tracked(rows)
    assert tracker.assets == (4, 5, 6, 7)
    assert np.isfinite(path.log_density[340:]).all()
    np.testing.assert_allclose(variances(tracker), rows[300:, 4:].var(axis=0), rtol=0.3)


def test_half_a_year_after_a_listing(market):
    def risk(model):
        covariance = np.asarray(model.cov())
        with_market = covariance[-1].sum() / np.sqrt(covariance[-1, -1] * covariance.sum())
        return np.sqrt(covariance[-1, -1]), with_market

    errors = []
    for seed in range(15):
        truth = market(50, seed=seed)
        rows = truth.rvs(626, seed)
        rows[:500, -1] = np.nan
        got, expected = risk(tracked(rows)[0].model), risk(truth)
        errors.append([abs(got[0] / expected[0] - 1), abs(got[1] - expected[1])])
    volatility, correlation = np.median(errors, axis=0)
    assert volatility < 0.12
    assert correlation < 0.10


@pytest.mark.parametrize(("filling", "status"), [(0.0, "closed"), (np.nan, "empty")])
def test_holidays_are_as_if_they_were_not_there(
    draw, invariants, assert_columns, assert_same, filling, status
):
    rows, holiday = draw(500, 10), np.arange(500) % 28 == 0
    rows[holiday] = filling
    (tracker, path), (without, expected) = tracked(rows), tracked(rows[~holiday])
    assert ((path.status == status) == holiday).all()
    assert path.log_density[holiday].isna().all()
    assert_columns(path[~holiday], expected, 0, invariants)
    assert_same(tracker.model, without.model, 0)


def test_a_lone_zero_is_a_return_and_not_a_holiday(draw):
    tracker, _ = tracked(draw(100, 3))
    assert tracker.update([0, np.nan, np.nan]).status == "missing"
    assert tracker.update([0, 0, np.nan]).status == "closed"


def test_a_stale_asset_keeps_its_variance(draw):
    rows = draw(500, 10)
    clean, _ = tracked(rows[:360], half_life=21)
    rows[300:360, 4] = 0
    tracker, path = tracked(rows[:360], half_life=21)
    assert (path.status[305:] == "stale").all()
    assert variances(tracker)[4] > 0.6 * variances(clean)[4]
    assert (tracker.update_many(rows[360:]).status == "ok").all()
    kept, _ = tracked(rows[:360], half_life=21, stale_runs="keep")
    assert variances(kept)[4] < 0.3 * variances(clean)[4]


@pytest.mark.parametrize("family", rg.FAMILIES)
@pytest.mark.parametrize("at", [30, 300], ids=["in_the_warmup", "later"])
@pytest.mark.parametrize("glitch", ["tick", "percent"])
def test_a_glitch_is_named_and_barely_moves_the_model(draw, frame, family, at, glitch):
    table = frame(draw(at + 70, 10, cv2=0.4))
    clean, _ = tracked(table, family=family)
    if glitch == "tick":
        table.iloc[at : at + 2, 5] = 4.6, -4.6
    else:
        table.iloc[at] *= 100
    tracker, path = tracked(table, family=family)
    assert tracker.model.cv2 == pytest.approx(clean.model.cv2, rel=0.2)
    np.testing.assert_allclose(variances(tracker), variances(clean), rtol=0.3)
    if at > 63:
        suspect = path[path.status == "suspect"]
        assert suspect.index.equals(table.index[at : at + (2 if glitch == "tick" else 1)])
        assert suspect.detail.str.contains("A5" if glitch == "tick" else "percent").all()


def test_a_wild_value_is_scored_as_it_is(draw):
    tracker, _ = tracked(draw(300, 10))
    row = np.r_[4.6, np.full(9, 1e-3)]
    expected = tracker.model.logpdf(row)
    step = tracker.update(row)
    assert (step.status, step.log_density) == ("suspect", pytest.approx(expected, rel=1e-10))


@pytest.mark.parametrize("d", [2, 10, 50])
def test_a_market_wide_crash_is_learned_in_full(draw, assert_same, d):
    rows = draw(320, d)
    rows[300:305] = np.outer([-8, 6, -11, 9, -12], rows.std(axis=0)) + 4 * rows[300:305]
    (guarded, path), (kept, _) = tracked(rows), tracked(rows, bad_ticks="keep")
    assert (path.status != "suspect").all()
    assert_same(guarded.model, kept.model, 1e-12)


@pytest.mark.parametrize("factor", [5, 100])
@pytest.mark.parametrize("columns", [slice(1), slice(None)], ids=["one", "all"])
def test_a_lasting_rise_in_volatility_is_learned(draw, columns, factor):
    rows = draw(1200, 10)
    rows[300:, columns] *= factor
    tracker, path = tracked(rows, half_life=63)
    assert (path.status[600:] == "ok").all()
    np.testing.assert_allclose(variances(tracker), rows[900:].var(axis=0), rtol=0.5)


@pytest.mark.parametrize("adaptive", [False, True])
@pytest.mark.parametrize("seed", range(5))
def test_a_row_that_lacks_only_assets_that_have_just_joined(draw, seed, adaptive):
    """Their skew is then exactly its regression on the quoted cells, and the slope is rounding."""
    rows = draw(225, 8, seed=seed)
    rows[:200, 3:] = rows[210:212, 3:] = np.nan
    tracker = rg.Tracker(shrinkage=0, adaptive=adaptive, stale_runs="keep")
    tracker.update_many(rows[:210])
    assert tracker.model.d == 8
    for row in rows[210:]:
        law = tracker.forecast() if adaptive else tracker.model
        expected, step = law.logpdf(row), tracker.update(row)
        assert step.log_density == pytest.approx(expected, abs=1e-9)
        assert step.kappa_lev == pytest.approx(tracker.model.kappa_lev, rel=1e-9)


def test_labels_that_are_gone_do_not_prolong_an_unshrunk_warm_up(draw):
    tracker = rg.Tracker(shrinkage=0)
    for t, row in enumerate(draw(126, 11)):
        tracker.update(dict(zip([*range(10), f"passing {t}"], row, strict=True)))
    assert tracker.assets == tuple(range(10))
