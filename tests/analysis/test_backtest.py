import numpy as np
import pytest
from scipy import stats

import regauge as rg
from regauge.analysis.rivals import gaussian_ewma, two_speed_t
from regauge.analysis.statistics import mean_and_error


def ewma(values, half_life):
    weights = 2.0 ** (-np.arange(len(values))[::-1] / half_life)
    return np.tensordot(weights / weights.sum(), values, 1)


def covariance(variances, products, shrink):
    scale = np.sqrt(variances / products.diagonal())
    return (1 - shrink) * products * np.outer(scale, scale) + shrink * np.diag(variances)


def test_the_baselines_are_what_they_are_said_to_be(draw):
    rows, scored = draw(200, 4), np.zeros((200, 4), bool)
    past, row, seen = rows[:-1], rows[-1, :3], np.ix_(range(3), range(3))
    scored[-1, :3] = True
    products = ewma(np.einsum("ti,tj->tij", past, past), 50)
    normal = stats.multivariate_normal(cov=covariance(products.diagonal(), products, 0.1)[seen])
    assert gaussian_ewma(rows, scored, 50, 0.1)[-1] == pytest.approx(normal.logpdf(row))

    z = np.clip([past[t] / np.sqrt(ewma(past[:t] ** 2, 10)) for t in range(1, 199)], -4.2, 4.2)
    sigma = covariance(ewma(past**2, 10), ewma(np.einsum("ti,tj->tij", z, z), 50), 0.1)[seen]
    degrees = 3, 4, 5, 6, 7, 8, 10, 12, 15, 20, 30, 50
    best = max(stats.multivariate_t(shape=sigma * (n - 2) / n, df=n).logpdf(row) for n in degrees)
    assert two_speed_t(rows, scored, 10, 50, 0.1)[-1] == pytest.approx(best)


def test_the_standard_error_allows_for_autocorrelation():
    noise = np.random.default_rng(0).normal(size=40_009)
    smooth = np.convolve(noise, np.ones(10) / 10, "valid")
    assert mean_and_error(smooth)[1] == pytest.approx(1 / 200, rel=0.15)


def test_a_ragged_panel(draw, hide, frame):
    rows = hide(draw(1500, 6), 0.03)
    rows[:700, 0], rows[1100:, 1], rows[::50], rows[900:960, 2] = np.nan, np.nan, 0, 0
    result = rg.backtest(frame(rows), portfolios={"one": {"A3": 1}}, var_level=0.05)
    assert np.isfinite(result.densities).all(axis=None)
    assert len(result.densities) > 1050
    assert result.densities.index[0] == frame(rows).index[375]
    assert result.summary.lead.abs().max() < 1
    assert 0.03 < result.var.rate["one"] < 0.07
    assert "the 5% VaR" in result.findings[0]
