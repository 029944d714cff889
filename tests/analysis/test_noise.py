"""The noise floor, the sign-flip nulls and the bootstrap."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

import regauge as rg
from regauge.analysis.skew import flip_test


@pytest.mark.parametrize("shrinkage", [0, "auto"])
@pytest.mark.parametrize("half_life", [21, 63, 252])
@pytest.mark.parametrize("d", [5, 20, 50])
def test_the_floor_takes_out_the_bias(draw, d, half_life, shrinkage):
    n = 6000 * half_life // d + 20_000
    none, some = (
        rg.Tracker(half_life=half_life, shrinkage=shrinkage).update_many(draw(n, d, kappa_lev=k))
        for k in (0, 0.3)
    )
    assert 0.9 < none.kappa_lev_floor.mean() / none.kappa_lev.mean() < 1.1
    assert some.kappa_lev_debiased.mean() == pytest.approx(
        0.3, abs=0.08 if half_life == 21 else 0.05
    )


@pytest.mark.parametrize(("shrinkage", "warmup"), [("auto", 63), (0, 300)])
def test_the_floor_is_right_on_the_first_row(draw, shrinkage, warmup):
    samples = draw(200 * (warmup + 1), 10, kappa_lev=0).reshape(200, -1, 10)
    first = pd.concat(
        rg.Tracker(shrinkage=shrinkage, warmup=warmup).update_many(x).tail(1) for x in samples
    )
    assert first.kappa_lev_floor.mean() / first.kappa_lev.mean() == pytest.approx(1, abs=0.1)


def test_a_warm_up_with_fewer_rows_than_assets_keeps_the_skew_of_the_market():
    def reading(kappa_lev, seed):
        returns = rg.simulate(90, 473, kappa_lev=kappa_lev, seed=seed).returns
        return rg.Tracker().update_many(returns).kappa_lev_debiased[63:].mean()

    # The same seed has the same noise, so most of it cancels.
    gained = sum(reading(1, seed) - reading(0, seed) for seed in range(10)) / 10
    assert gained == pytest.approx(1, abs=0.7)  # two standard errors


def test_the_noise_level_of_the_cosine(draw):
    tracker = rg.Tracker(half_life=40)
    path = tracker.update_many(draw(20_000, 30, kappa_lev=0))
    assert path.cosine.mean() == pytest.approx(tracker.noise_cosine, abs=0.05)


def test_the_quick_test_has_its_size_under_no_skew(draw):
    samples = draw(400 * 400, 4, kappa_lev=0).reshape(400, 400, 4)
    rejected = [rg.skew_test(x, seed=i).p_value <= 0.05 for i, x in enumerate(samples)]
    assert 0.02 <= np.mean(rejected) <= 0.08


@pytest.mark.parametrize("null", [rg.null_of_fit, rg.null_of_path])
def test_the_nulls_tell_skew_from_none(draw, null):
    assert null(draw(1500, 4, kappa_lev=0.5), 39).p_value == 1 / 40
    without = [null(draw(400, 4, kappa_lev=0, seed=seed), 19).p_value for seed in range(12)]
    assert 0.3 < np.mean(without) < 0.75


def test_the_null_of_a_fit_has_power_with_two_rows_an_asset(draw):
    p_values = [rg.null_of_fit(draw(80, 40, kappa_lev=2, seed=s), 19).p_value for s in range(4)]
    assert np.median(p_values) == 1 / 20


def test_a_bad_tick_does_not_move_the_null(draw):
    rows = draw(300, 4, kappa_lev=0)
    clean = rg.null_of_fit(rows, 19).draws.kappa_lev
    rows[100, 2] = 4.6
    assert rg.null_of_fit(rows, 19).draws.kappa_lev.mean() == pytest.approx(clean.mean(), rel=0.2)


def test_the_band_covers_a_path_without_skew_and_ignores_the_workers(draw):
    rows = draw(3000, 5, kappa_lev=0)
    rows[::30] = 0
    null, path = rg.null_of_path(rows, 59), rg.Tracker().update_many(rows)
    band = null.bands["kappa"]
    assert path.kappa.between(band.low, band.high)[100:].mean() > 0.85
    assert null.bands["cosine", "median"][::30].isna().all()
    with ThreadPoolExecutor(1) as one:
        pd.testing.assert_frame_equal(
            rg.null_of_path(rows, 59, executor=one).draws, null.draws, check_exact=True
        )


def test_the_bootstrap_is_tight_only_where_the_direction_is_real(draw, frame):
    real, none = (rg.bootstrap_direction(frame(draw(1500, 6, kappa_lev=k)), 40) for k in (1, 0))
    assert np.median(real.cosines) > 0.95 > 0.85 > np.median(none.cosines)
    assert real.weights.weight.abs().sum() == pytest.approx(1)
    assert real.weights.weight.between(real.weights.low, real.weights.high).all()


def test_a_null_of_a_short_path_has_rows_to_stand_on():
    returns = rg.simulate(60, 5, kappa_lev=0).returns
    assert rg.null_of_path(returns, 19).observed[["kappa_lev", "kappa"]].notna().all()
    with pytest.raises(rg.InputError, match="warm-up"):
        rg.null_of_path(returns, 19, warmup=100)


@pytest.mark.parametrize("test", [rg.skew_test, rg.null_of_fit, rg.null_of_path])
def test_a_negative_seed_is_refused(test):
    with pytest.raises(rg.InputError, match="seed"):
        test(rg.simulate(300, 3).returns, seed=-1)


@pytest.mark.parametrize(("n", "d"), [(300, 1), (200, 40), (80, 40), (30, 60)])
@pytest.mark.parametrize("ragged", [False, True])
def test_the_quick_test_has_its_size_at_every_width(draw, hide, n, d, ragged):
    p_values = []
    for seed in range(200):
        rows = draw(n, d, kappa_lev=0, seed=seed)
        if ragged:
            rows[: n // 2] *= 2  # the late listings see only calm rows
            rows[: n // 2, 1 : d // 3] = np.nan
            rows = np.where(np.arange(d) > 0, hide(rows, 0.05, seed), rows)
        p_values.append(flip_test(rows, seed).p_value)
    assert 0.015 <= np.mean(np.array(p_values) <= 0.05) <= 0.09
    assert np.mean(p_values) == pytest.approx(0.5, abs=0.07)
