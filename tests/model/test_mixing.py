"""The GIG law against quadrature and against its own draws."""

import math

import numpy as np
import oracle
import pytest
from scipy import integrate, stats

import regauge as rg

LAWS = [(-0.5, 2, 0.7), (1.3, 0.4, 2), (-3, 0.2, 5), (0, 1, 1), (2.5, 3, 0), (-4.5, 0, 3)]


@pytest.mark.parametrize("parameters", LAWS, ids=str)
def test_the_density_has_mass_one_and_the_stated_moments(parameters):
    law = rg.GIG(*parameters)

    def mean_of(function):
        def integrand(u):
            return function(math.exp(u)) * math.exp(u + law.logpdf(math.exp(u)))

        return integrate.quad(integrand, -30, 30, points=[-3, 0, 3], epsabs=1e-12)[0]

    assert mean_of(lambda y: 1) == pytest.approx(1, rel=1e-9)
    assert mean_of(lambda y: y) == pytest.approx(law.mean, rel=1e-9)
    assert mean_of(lambda y: 1 / y) == pytest.approx(law.mean_inverse, rel=1e-9)
    assert mean_of(math.log) == pytest.approx(law.mean_log, abs=1e-9)
    assert mean_of(lambda y: (y - law.mean) ** 2) == pytest.approx(law.var, rel=1e-9)


@pytest.mark.parametrize("scale", [1, 1e-30, 1e30])
@pytest.mark.parametrize("parameters", LAWS, ids=str)
def test_draws_follow_the_law(parameters, scale):
    draws = rg.GIG(*parameters).scaled(scale).rvs(40_000, 0) / scale
    levels = [0.01, 0.1, 0.5, 0.9, 0.99]
    got = [oracle.cdf(oracle.Law(*parameters), y) for y in np.quantile(draws, levels)]
    assert np.abs(stats.norm.ppf(got) - stats.norm.ppf(levels)).max() < 0.06


@pytest.mark.parametrize("cv2", [1e-6, 0.01, 0.6, 20, 1000])
@pytest.mark.parametrize("family", rg.FAMILIES)
def test_with_cv2(family, cv2):
    law = rg.GIG.with_cv2(cv2, family)
    assert (law.family, law.mean, law.cv2) == (family, pytest.approx(1), pytest.approx(cv2))


def test_moments_that_do_not_exist_are_infinite():
    assert rg.GIG(-1, 0, 1).mean == rg.GIG(-1, 0, 1).var == math.inf
    assert rg.GIG(-2, 0, 1).cv2 == rg.GIG(1, 1, 0).mean_inverse == math.inf
    assert rg.GIG(-2, 0, 1).mean == pytest.approx(0.5)


@pytest.mark.parametrize("parameters", LAWS, ids=str)
def test_there_is_no_density_outside_the_support(parameters):
    assert rg.GIG(*parameters).logpdf([-1, 0, math.inf]).tolist() == [-math.inf] * 3


@pytest.mark.parametrize(
    "parameters",
    [(1, 0, 1), (-1, 1, 0), (0, 0, 1), (1, 0, 0), (1, -1, 1), (math.nan, 1, 1), ("p", 1, 1)],
    ids=str,
)
def test_improper_laws_are_refused(parameters):
    with pytest.raises(rg.InputError, match="not a law"):
        rg.GIG(*parameters)
