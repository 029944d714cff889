"""Ragged tables with ticks and twins, fitted with no options and held against their truth."""

import numpy as np
import pytest

import regauge as rg


def volatilities(model):
    return np.sqrt(np.diag(model.cov()))


def tick(table, row, asset, size):
    table.loc[table.index[row : row + 2], asset] += np.array([size, -size])


def test_a_clean_complete_table_gets_the_plain_maximum_likelihood_fit(draw, assert_same):
    rows = draw(1000, 12)
    fit, plain = rg.fit_batch(rows), rg.fit_batch(rows, shrinkage=0, bad_ticks="keep")
    assert (fit.notes, fit.shrunk, fit.log_likelihood) == ([], False, plain.log_likelihood)
    assert_same(fit.model, plain.model, 0)


@pytest.mark.parametrize(
    ("n", "d", "family"), [(1500, 8, "nig"), (1200, 30, "gh"), (600, 80, "nig")]
)
def test_listings_delistings_ticks_and_twins(market, frame, n, d, family):
    truth, rng = market(d, family), np.random.default_rng(d)
    rows = truth.rvs(n, 1)
    table, clean = frame(rows), rg.fit_batch(rows, family).model
    names = list(table)
    table["copy"] = table["A0"]
    for j in range(d // 2, d):
        table.iloc[np.s_[: rng.integers(n // 2, n - 60)] if j % 3 else np.s_[n // 4 :], j] = np.nan
    table = table.mask(rng.random(table.shape) < 0.02)
    for row in range(50, n - 2, 100):
        tick(table, row, rng.choice(names), rng.choice([0.69, 4.6]))
    tick(table, 7, "copy", 5 * rows[:, 0].std())

    fit = rg.fit_batch(table, family)
    model = fit.model.marginal(names)
    assert (fit.converged, fit.shrunk, fit.model.labels) == (True, False, tuple(table))
    assert fit.assets.role[["A1", "A" + str(d - 1), "copy"]].tolist() == [
        "fitted",
        "joined: short record",
        "joined: redundant",
    ]
    assert model.cv2 == pytest.approx(clean.cv2, rel=0.15)
    assert model.kappa_lev < clean.kappa_lev + 0.1
    np.testing.assert_allclose(volatilities(model), volatilities(truth), rtol=0.3)
    assert model.cov().sum().sum() == pytest.approx(clean.cov().sum(), rel=0.1)
    fresh = truth.rvs(1000, 2)
    # k parameters from m rows cost k/2m a row. Allow each asset twenty, where plain EM has d.
    cost = (10 / table[names].count()).sum()
    assert model.logpdf(fresh).mean() > clean.logpdf(fresh).mean() - cost
    assert fit.log_likelihood == pytest.approx(fit.model.logpdf(fit.rows).mean())


def test_a_joined_asset_is_close_to_its_maximum_likelihood_fit(draw, assert_same):
    rows = draw(6000, 5, kappa_lev=0.5)
    rows[:4000, 2] = np.nan
    fit, exact = rg.fit_batch(rows), rg.fit_batch(rows, shrinkage=0)
    assert fit.assets.role[2] == "joined: short record"
    assert (exact.assets.role == "fitted").all()
    assert 0 < exact.log_likelihood - fit.log_likelihood < 1e-3
    np.testing.assert_allclose(fit.model.cov(), exact.model.cov(), rtol=0.05)
    assert_same(rg.m_step(fit.eta), fit.model, 1e-9)


def test_a_late_share_class_finds_its_twin_among_more_assets_than_it_has_rows(draw, frame):
    table = frame(draw(1000, 61))
    noise = 0.05 * table.pop("A60")
    table["B"] = (table["A7"] + noise).iloc[-40:]
    cov = rg.fit_batch(table).model.marginal(["A7", "B"]).cov().to_numpy()
    spread = np.sqrt(cov @ [1, -1] @ [1, -1])
    assert 0.6 < spread / noise.std() < 1.6


def test_a_tick_that_is_wild_only_beside_a_near_twin(draw, frame):
    table = frame(draw(800, 20))
    table["B"] = table["A3"] + 0.01 * draw(800, 1, seed=5)[:, 0]
    clean = rg.fit_batch(table).model.cv2
    tick(table, 100, "B", 6 * table["B"].std())
    fit = rg.fit_batch(table)
    assert fit.assets.suspect[["A3", "B"]].sum() == 2
    assert fit.model.cv2 == pytest.approx(clean, rel=0.03)
    assert rg.fit_batch(table, bad_ticks="keep").model.cv2 > 2 * clean


def test_the_end_of_a_peg_is_learned_and_a_month_of_bad_quotes_is_not(draw, frame):
    table = frame(draw(2000, 8))
    clean = rg.fit_batch(table.drop(columns="A3")).model
    table.iloc[:1500, 3] *= 0.01
    for row in range(600, 630, 2):
        tick(table, row, "A5", 0.69)
    fit = rg.fit_batch(table)
    assert fit.assets.role[["A3", "A5"]].tolist() == ["joined: changes scale", "fitted"]
    assert fit.model.cv2 == pytest.approx(clean.cv2, rel=0.05)
    expected = table["A3"].std(), volatilities(clean)[4]
    assert volatilities(fit.model)[[3, 5]] == pytest.approx(expected, rel=0.1)


def test_what_is_left_out_is_said(draw, frame):
    table = frame(draw(1000, 20))
    table.iloc[:700, 1:], table.iloc[:-5, 4] = np.nan, np.nan
    tick(table, 800, "A2", 4.6)
    with pytest.warns(rg.RegaugeWarning, match="leaves out A4, which have under 10 returns"):
        fit = rg.fit_batch(table)
    assert fit.summary[["assets", "left_out_assets", "suspect_cells"]].tolist() == [19, 1, 2]
    for words in "under 10 returns, and are left out: A4.", "reversed, in A2.", "700 row(s)":
        assert words in repr(fit)
