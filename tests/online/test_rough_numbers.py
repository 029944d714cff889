"""Listings, pegs, coarse ticks, halts and short histories give the right numbers by default."""

import numpy as np
import pandas as pd
import pytest

import regauge as rg


def volatilities(rows, **settings):
    tracker = rg.Tracker(**settings)
    path = tracker.update_many(rows)
    return np.sqrt(np.diag(tracker.model.cov())), path


@pytest.mark.parametrize(("n_old", "d"), [(10, 30), (2, 12)])
@pytest.mark.parametrize("own_factor", [False, True])
def test_many_listings_at_once_have_their_common_risk(market, n_old, d, own_factor):
    ratios = []
    for seed in range(9):
        truth = market(d, kappa_lev=0, seed=seed)
        sigma = np.array(truth.sigma)
        if own_factor:
            sigma[:n_old, n_old:] = sigma[n_old:, :n_old] = 0
        rows = rg.Mixture(truth.mu, truth.gamma, sigma, truth.mixing).rvs(360, seed)
        rows[:300, n_old:] = np.nan
        tracker = rg.Tracker()
        tracker.update_many(rows)
        ratios.append(np.sqrt(np.sum(tracker.model.cov()) / sigma.sum()))
    assert np.median(ratios) == pytest.approx(1, abs=0.15)


@pytest.mark.parametrize("adaptive", [False, True])
def test_a_late_cash_listing_has_its_own_mean_and_scale(draw, adaptive):
    rows, tracker = draw(360, 6), rg.Tracker(adaptive=adaptive)
    rows[:, 5] = 2e-4 + 1e-6 * np.random.default_rng(0).standard_normal(360)
    rows[:300, 5] = np.nan
    tracker.update_many(rows)
    assert 0.5e-6 < np.sqrt(tracker.model.cov()[5, 5]) < 2e-6
    assert tracker.model.mean()[5] == pytest.approx(2e-4, abs=1e-6)


def test_a_listing_on_a_frozen_market_keeps_its_volatility(draw):
    rows = draw(315, 3)
    rows[300:, :2] /= 1000
    rows[:300, 2] = np.nan
    assert volatilities(rows)[0][2] < 5 * np.nanstd(rows[:, 2])


@pytest.mark.parametrize("d", [1, 4])
@pytest.mark.parametrize("start", [0, 20, 200])
@pytest.mark.parametrize("length", [3, 50, 55, 58, 62, 130, 400])
def test_a_peg_of_any_length_breaks(draw, d, start, length):
    rows = draw(start + length + 200, d)
    truth = rows[:, 0].std()
    rows[start : start + length, 0], rows[start + length, 0] = 0, -0.2
    assert volatilities(rows)[0][0] == pytest.approx(truth, rel=0.35)


@pytest.mark.parametrize("d", [1, 2, 5])
@pytest.mark.parametrize("wild", [1, 100])
def test_a_wild_value_that_is_kept_in_the_warm_up(draw, d, wild):
    rows = draw(600, d)
    truth, rows[30, 0] = rows[:, 0].std(), wild
    assert volatilities(rows, bad_ticks="keep")[0][0] == pytest.approx(truth, rel=0.35)


def on_ticks(rows, share):
    """The returns of prices that are rounded so that about this share of them is zero."""
    tick = np.abs(rows).mean(axis=0) * (1 / (1 - share) if share > 0.5 else 3 * share)
    return np.diff(np.round(rows.cumsum(axis=0) / tick), axis=0, prepend=0) * tick


@pytest.mark.parametrize("share", [0.3, 0.6, 0.85])
@pytest.mark.parametrize(("d", "n_coarse"), [(1, 1), (2, 1), (2, 2), (5, 4), (10, 10)])
def test_coarse_ticks_give_the_volatility_and_few_alarms(draw, share, d, n_coarse):
    ratios, alarms = [], []
    for seed in range(5):
        rows = draw(1500, d, seed=seed)
        rows[:, :n_coarse] = on_ticks(rows[:, :n_coarse], share)
        got, path = volatilities(rows)
        ratios.append(got / rows.std(axis=0))
        alarms.append((path.p_value[300:] < 0.01).mean())
    np.testing.assert_allclose(np.median(ratios, axis=0), 1, atol=0.25)
    assert np.mean(alarms) < 0.025


def test_a_coarse_asset_can_still_go_stale_and_leave(draw):
    rows = draw(1000, 4)
    rows[:, :1] = on_ticks(rows[:, :1], 0.7)
    rows[800:, 0] = 0
    _, path = volatilities(rows)
    assert (path.status[200:800] == "stale").mean() < 0.02
    assert (path.status[860:900] == "stale").all()
    assert "retired 0" in path.detail.tolist()


def shut_cells(pattern, n, d, n_open):
    """The first `n_open` assets always trade. The others are on one exchange, or on three."""
    t, exchange = np.arange(n)[:, None], np.arange(d) % 3
    return (np.arange(d) >= n_open) & {
        "weekends": t % 7 > 4,
        "nights": t % 24 > 6,
        "time zones": (t - 7 * exchange) % 24 > 7,
        "holidays": (np.random.default_rng(0).random((n, 3)) < 0.04)[:, exchange],
    }[pattern]


@pytest.mark.parametrize("adaptive", [False, True])
@pytest.mark.parametrize(
    ("pattern", "d", "n_open"),
    [
        *(("weekends", d, n_open) for d, n_open in [(3, 1), (6, 4), (10, 1), (30, 1), (30, 20)]),
        *(("nights", 5, 1), ("time zones", 16, 1), ("time zones", 7, 1), ("holidays", 30, 0)),
    ],
)
def test_the_zeros_of_a_shut_market_are_as_gaps(draw, pattern, d, n_open, adaptive):
    rows, shut = draw(800, d), shut_cells(pattern, 800, d, n_open)
    filled, gapped = rg.Tracker(adaptive=adaptive), rg.Tracker(adaptive=adaptive)
    path = filled.update_many(np.where(shut, 0, rows))
    expected = gapped.update_many(np.where(shut, np.nan, rows))
    assert ((path.status == "stale") == (expected.status == "missing"))[300:].mean() > 0.99
    assert filled.model.cv2 == pytest.approx(gapped.model.cv2, rel=0.03)
    laws = [tracker.forecast() if adaptive else tracker.model for tracker in (filled, gapped)]
    np.testing.assert_allclose(*(np.sqrt(np.diag(law.cov())) for law in laws), rtol=0.03)


@pytest.mark.parametrize(
    ("pattern", "d", "share"),
    [
        *(("weekends", d, share) for d, share in [(3, 0.1), (10, 0.3), (10, 0.63), (30, 0.63)]),
        *(("nights", 5, 0.3), ("time zones", 16, 0.02)),
    ],
)
def test_a_shut_market_is_told_from_coarse_ticks(draw, pattern, d, share):
    rows, shut = draw(800, d), shut_cells(pattern, 800, d, 1)
    rows[:, 1:] = on_ticks(rows[:, 1:], share)
    filled, gapped = np.where(shut, 0, rows), np.where(shut, np.nan, rows)
    ratios = volatilities(filled)[0] / volatilities(gapped)[0]
    np.testing.assert_allclose(ratios, 1, atol=0.1)
    got = np.sqrt(np.diag(rg.fit_batch(filled).model.cov()))
    np.testing.assert_allclose(got, np.nanstd(gapped, axis=0), rtol=0.1)


@pytest.mark.filterwarnings("ignore:Every asset has coarse ticks")
@pytest.mark.parametrize("share", [0.6, 0.85])
@pytest.mark.parametrize(("d", "n_fine"), [(1, 0), (2, 1), (3, 0), (10, 1), (10, 0), (10, 5)])
def test_a_batch_fit_of_coarse_ticks_has_their_covariance(draw, d, n_fine, share):
    rows = draw(800, d)
    rows[:, n_fine:] = on_ticks(rows[:, n_fine:], share)
    fit, deviations = rg.fit_batch(rows), rows.std(axis=0)
    expected = np.corrcoef(rows, rowvar=False)
    np.testing.assert_allclose(
        fit.model.cov() / np.outer(deviations, deviations), expected, 0, 0.15
    )
    assert "coarse ticks" in " ".join(fit.notes)
    if n_fine:
        assert fit.model.cv2 == pytest.approx(rg.fit_batch(rows[:, :n_fine]).model.cv2, rel=0.1)
    else:
        assert fit.model.kappa == 0


def test_one_fine_asset_teaches_the_tails_as_fast_beside_coarse_ones(draw):
    def tails(seed):
        rows = draw(1250, 10, cv2=2, kappa_lev=0, seed=seed)
        rows[:, 1:] = on_ticks(rows[:, 1:], 0.7)
        return volatilities(rows)[1].cv2.iloc[-1]

    assert 1 < np.median([tails(seed) for seed in range(7)]) < 3


@pytest.mark.parametrize(("d", "share"), [(3, 0), (30, 0), (30, 0.3)])
def test_a_batch_fit_takes_weekends_of_zeros_as_gaps(draw, d, share):
    rows, shut = draw(700, d), shut_cells("weekends", 700, d, 1)
    rows[:, 1:][np.random.default_rng(0).random((700, d - 1)) < share] = 0
    fits = [rg.fit_batch(np.where(shut, filling, rows)) for filling in (0, np.nan)]
    np.testing.assert_allclose(*(np.diag(fit.model.cov()) for fit in fits), rtol=0.05)


@pytest.mark.parametrize("share", [0.05, 0.15, 0.3, 0.6, 0.85])
@pytest.mark.parametrize("d", [3, 10, 40])
def test_coarse_ticks_are_not_taken_for_a_shut_market(draw, share, d):
    paths = [volatilities(on_ticks(draw(1300, d, seed=seed), share))[1] for seed in range(3)]
    assert np.mean([path.status[300:] == "stale" for path in paths]) < 0.01


def after_a_halt(rows, length, filling):
    """A tracker, and the next row, whose first return spans the halt."""
    row, tracker = np.r_[rows[-length - 1 :, 0].sum(), rows[-1, 1:]], rg.Tracker()
    rows[-length - 1 :, 0] = filling
    tracker.update_many(rows[:-1])
    return tracker, row


@pytest.mark.parametrize("filling", [np.nan, 0])
@pytest.mark.parametrize("length", [1, 4, 25, 150, 600])
@pytest.mark.parametrize("d", [1, 10, 60])
def test_a_collapse_after_a_halt_is_an_alarm_that_names_the_asset(draw, d, length, filling):
    rows = draw(300 + length, d)
    rows[:, 0] *= 0.015 / rows[:, 0].std()
    tracker, row = after_a_halt(rows, length, filling)
    row[0] = -0.8
    assert tracker.explain(row).index[0] == 0
    assert tracker.update(row).p_value < 0.002


@pytest.mark.parametrize("filling", [np.nan, 0])
@pytest.mark.parametrize("length", [4, 15, 50])
@pytest.mark.parametrize("d", [1, 3])
def test_an_ordinary_return_after_a_halt_is_no_alarm(draw, d, length, filling):
    halts = [after_a_halt(draw(250, d, seed=seed), length, filling) for seed in range(30)]
    assert sum(tracker.p_value(row) < 0.01 for tracker, row in halts) <= 2


@pytest.mark.parametrize("from_prices", [False, True])
@pytest.mark.parametrize("pattern", ["scattered", "weekends", "fortnights"])
def test_gaps_leave_the_volatility_whether_or_not_returns_span_them(draw, pattern, from_prices):
    rows, rng = draw(1000, 10), np.random.default_rng(0)
    gaps = {
        "scattered": rng.random(rows.shape) < 0.25,
        "weekends": np.tile(np.arange(1000)[:, None] % 7 > 4, 10),
        "fortnights": np.repeat(rng.random((100, 10)) < 0.25, 10, axis=0),
    }[pattern] & (np.arange(10) > 0)
    levels = pd.DataFrame(rows.cumsum(axis=0)).mask(gaps)
    seen = np.where(gaps, np.nan, levels.ffill().diff() if from_prices else rows)
    got, path = volatilities(seen)
    assert np.mean(got / volatilities(rows)[0][: len(got)]) == pytest.approx(1, abs=0.06)
    assert (path.p_value[200:] < 0.01).mean() < 0.025


@pytest.mark.parametrize(("cv2", "low", "high"), [(0.1, 0.05, 0.25), (2, 1.3, 2.6)])
def test_the_shape_of_one_asset_is_learned_within_a_few_years(draw, cv2, low, high):
    paths = (volatilities(draw(1250, 1, cv2=cv2, kappa_lev=0, seed=seed))[1] for seed in range(15))
    assert low < np.median([path.cv2.iloc[-1] for path in paths]) < high


@pytest.mark.parametrize("at", [5, 35, 70, 500])
def test_a_crash_is_forgotten_within_a_year_however_early(at):
    def excess(at, seed):
        rows = np.random.default_rng(seed).standard_t(8, (at + 250, 1)) / 100
        clean = volatilities(rows, portfolios={"p": "equal"})[1].var_p
        rows[at] = -0.22
        return (volatilities(rows, portfolios={"p": "equal"})[1].var_p / clean)[-50:].mean()

    assert np.mean([excess(at, seed) for seed in range(6)]) < 1.08
