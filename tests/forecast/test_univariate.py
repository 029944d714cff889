"""The cdf, quantile and shortfall of one asset, against quadrature of the Bessel density."""

from itertools import pairwise

import numpy as np
import pytest
from scipy import integrate, special, stats

import regauge as rg

LAWS = [
    (-0.5, 1.2, 1.2),
    (-0.5, 3000, 3000),
    (-0.5, 0.05, 0.05),
    (1.3, 2.6, 0),
    (-3, 0, 4),
    (0.7, 0.4, 2),
]


def density(x, gamma, p, a, b):
    """For mu = 0 and sigma = 1, up to a constant."""
    root = np.sqrt((a + gamma**2) * (b + x * x))
    scale = ((b + x * x) / (a + gamma**2)) ** ((p - 0.5) / 2)
    return scale * special.kve(p - 0.5, root) * np.exp(gamma * x - root + np.sqrt(a * b))


def integral(function, upper):
    edges = [-np.inf, *(edge for edge in (-300, -30, -3, 0, 3, 30) if edge < upper), upper]
    pieces = pairwise(edges)
    return sum(
        integrate.quad(function, *piece, epsabs=0, epsrel=1e-11, limit=200)[0] for piece in pieces
    )


@pytest.mark.parametrize("gamma", [-0.4, 0.25])
@pytest.mark.parametrize("law", LAWS)
def test_against_quadrature(law, gamma):
    model = rg.Mixture([0.001], [0.02 * gamma], [[0.02**2]], rg.GIG(*law))
    whole = integral(lambda x: density(x, gamma, *law), np.inf)
    for level in 1e-5, 0.01, 0.4, 0.97:
        quantile = model.ppf(level)
        z = (quantile - 0.001) / 0.02
        mass = integral(lambda x: density(x, gamma, *law), z) / whole
        mean = integral(lambda x: x * density(x, gamma, *law), z) / whole / level
        assert mass == pytest.approx(level, rel=1e-8)
        assert model.cdf(quantile) == pytest.approx(level, rel=1e-10)
        if level < 0.5:
            assert model.expected_shortfall(level) == pytest.approx(-0.001 - 0.02 * mean, rel=1e-8)
            assert model.expected_shortfall(level) > model.value_at_risk(level) == -quantile


@pytest.mark.parametrize("degrees", [0.8, 1.5, 5])
def test_without_skew_the_skew_t_is_students(degrees):
    model = rg.Mixture([0], [0], [[1]], rg.GIG(-degrees / 2, 0, degrees))
    levels, points = np.array([1e-9, 0.01, 0.5, 0.9]), np.array([-1e6, -3, 0, 40, 1e6])
    assert model.ppf(levels) == pytest.approx(stats.t.ppf(levels, degrees), rel=1e-8, abs=1e-12)
    assert model.cdf(points) == pytest.approx(stats.t.cdf(points, degrees), rel=1e-9, abs=0)
    assert model.sf(points) == pytest.approx(stats.t.sf(points, degrees), rel=1e-9, abs=0)
    assert np.isinf(model.expected_shortfall()) == (degrees <= 1)


@pytest.mark.parametrize("gamma", [-3, 0, 0.3])
@pytest.mark.parametrize("law", [*LAWS, (0.2, 0.4, 0)])
def test_the_cdf_rises_from_zero_to_one(law, gamma):
    far = np.geomspace(1e-3, 1e5, 60)
    values = rg.Mixture([0], [gamma], [[1]], rg.GIG(*law)).cdf(
        [-np.inf, *-far[::-1], 0, *far, np.inf]
    )
    assert (np.diff(values) >= 0).all()
    assert (values[0], values[-1]) == (0, 1)
    assert values[1] < 1e-9 > 1 - values[-2]


def test_bad_arguments(market):
    with pytest.raises(rg.InputError, match="one asset, not of 2"):
        market(2).cdf(0)
    with pytest.raises(rg.InputError, match="between 0 and 1"):
        market(1).ppf(99)


@pytest.mark.parametrize("level", [0.99, 0.975, 99, [0.01, 0.95]])
@pytest.mark.parametrize("measure", ["value_at_risk", "expected_shortfall"])
def test_a_confidence_is_not_taken_for_a_level(market, measure, level):
    with pytest.raises(rg.InputError, match=r"tail probability.*0\.01 for a 99% VaR"):
        getattr(market(1), measure)(level)
