"""`kappa_debiased`, its interval and the floor, on streams whose truth is known."""

import numpy as np
import pandas as pd
import pytest

import regauge as rg


def stream(n, d, kappa_lev, seed=0, family="nig", decay=None, across=False):
    """Equally correlated assets, or neighbours whose correlation decays at this rate."""
    apart = np.abs(np.subtract.outer(np.arange(d), np.arange(d)))
    sigma = 1e-4 * (np.where(apart, 0.3, 1) if decay is None else decay**apart)
    gamma = np.linspace(-1, 1, d) if across else -sigma.sum(axis=1)
    gamma *= np.sqrt(kappa_lev / (gamma @ np.linalg.solve(sigma, gamma)))
    model = rg.Mixture(-gamma, gamma, sigma, rg.GIG.with_cv2(0.6, family))
    rng = np.random.default_rng(seed)
    return model.rows_given(model.mixing.rvs(n, rng), rng)


def assert_true(path, kappa_lev):
    assert path.kappa_lev_debiased.mean() == pytest.approx(kappa_lev, rel=0.2, abs=0.02)
    for name, truth in ("kappa_lev", kappa_lev), ("kappa", 0.6 * kappa_lev):
        covered = (path[f"{name}_low"] <= truth) & (truth <= path[f"{name}_high"])
        assert 0.9 <= covered.mean() <= 0.98


@pytest.mark.parametrize("kappa_lev", [0, 0.1, 0.3])
@pytest.mark.parametrize("d", [5, 50])
def test_it_reads_the_truth(d, kappa_lev):
    path = rg.Tracker().update_many(stream(60_000, d, kappa_lev))[63:]
    assert_true(path, kappa_lev)
    assert path.kappa_debiased.mean() == pytest.approx(0.6 * kappa_lev, rel=0.2, abs=0.02)
    assert path.kappa_lev_debiased.std() == pytest.approx(path.kappa_lev_se.mean(), rel=0.25)


@pytest.mark.parametrize(
    ("d", "law", "settings"),
    [
        (150, {}, {}),
        (30, {"across": True, "decay": 0.8}, {}),
        (30, {}, {"half_life": 21}),
        (30, {}, {"shrinkage": 0}),
        (10, {"family": "vg"}, {"family": "vg"}),
        (5, {"family": "ninvg"}, {"family": "ninvg"}),
        (10, {"family": "ninvg"}, {"family": "ninvg"}),
        (10, {}, {"family": "gh"}),
    ],
    ids=str,
)
def test_other_markets_and_settings(d, law, settings):
    assert_true(rg.Tracker(**settings).update_many(stream(40_000, d, 0.3, **law))[200:], 0.3)


def test_missing_cells_hide_none_of_it(hide):
    rows = hide(stream(20_000, 12, 0.3, across=True), 0.3)
    assert_true(rg.Tracker().update_many(rows)[200:], 0.3)


@pytest.mark.parametrize("across", [False, True])
def test_the_first_months(across):
    streams = (stream(250, 25, 0.3, seed, across=across) for seed in range(150))
    assert_true(pd.concat(rg.Tracker().update_many(rows)[63:] for rows in streams), 0.3)


def test_without_skew_the_warm_start_reads_none():
    firsts = [rg.Tracker().update_many(stream(64, 50, 0, seed)).iloc[-1] for seed in range(300)]
    path = pd.DataFrame(firsts)
    assert path.kappa_lev_debiased.mean() == pytest.approx(0, abs=0.06)
    assert path.kappa_lev_debiased.std() == pytest.approx(path.kappa_lev_se.mean(), rel=0.25)


def test_without_skew_all_is_floor_after_a_mass_listing():
    paths = []
    for seed in range(20):
        rows = stream(600, 60, 0, seed)
        rows[:200, 6:] = np.nan
        paths.append(rg.Tracker().update_many(rows)[215:])
    path = pd.concat(paths)
    assert path.kappa_lev_floor.mean() / path.kappa_lev.mean() == pytest.approx(1, abs=0.1)
    assert path.kappa_lev_debiased.mean() == pytest.approx(0, abs=0.04)


def test_without_skew_all_is_floor_if_the_memory_is_hardly_longer_than_the_row():
    path = rg.Tracker(half_life=14, shrinkage=0).update_many(stream(20_000, 30, 0))[200:]
    assert path.kappa_lev_floor.mean() / path.kappa_lev.mean() == pytest.approx(1, abs=0.15)


def without_skew(kind, seed, n=700, d=60):
    rng, level = np.random.default_rng(seed), np.ones((n + 1, 1))
    rows = rng.standard_normal((n + 1, d)) + 0.7 * rng.standard_normal((n + 1, 1))
    if kind == "a stormy year":
        level[300:550] = 3
    if kind == "bounces in storms":
        level[np.arange(n + 1) % 40 < 8], rows[1:] = 3, rows[1:] - 0.6 * rows[:-1]
    return level * np.sqrt(rng.wald(1, 3, (n + 1, 1))) * rows / 100


@pytest.mark.parametrize("kind", ["a stormy year", "bounces in storms"])
def test_rows_that_depend_on_each_other_give_no_negative_skew(kind):
    paths = [rg.Tracker().update_many(without_skew(kind, seed))[400:] for seed in range(16)]
    assert abs(np.mean([path.kappa_debiased / path.kappa_se for path in paths])) < 0.45
    for path in paths:
        assert path.kappa_debiased.between(path.kappa_low, path.kappa_high).all()
