"""The quadrature behind every E-step, at the orders and arguments where Bessel functions fail."""

import math

import numpy as np
import oracle
import pytest
from scipy import stats

from regauge import GIG

ORDERS = [-3000, -234.5, -25.5, -2.01, -1, -0.5, 0, 1e-3, 0.3, 1, 2.5, 60.2, 3000]
ROOTS = [1e-8, 1e-4, 0.03, 1, 5, 300, 1e4, 1e8]


def assert_exact(p, a, b):
    law = GIG(p, a, b)
    got = [law.log_norm, law.mean_log, law.mean_inverse, law.mean, law.cv2]
    assert got == pytest.approx(oracle.exact_moments(p, a, b), rel=1e-11, abs=1e-11), law


@pytest.mark.parametrize("p", ORDERS)
def test_moments_match_mpmath(p):
    for root in ROOTS:
        assert_exact(p, root, root)


def test_moments_match_mpmath_between_the_grid_points_and_in_any_scale():
    rng = np.random.default_rng(0)
    for _ in range(40):
        p = rng.choice([-1, 1]) * 10 ** rng.uniform(-2, math.log10(3000))
        root, scale = 10 ** rng.uniform(-8, 8, 2)
        assert_exact(p, root / scale, root * scale)


@pytest.mark.parametrize("shape", [0.05, 0.9, 1, 1.5, 2, 2.5, 9.99, 10, 3000])
def test_the_boundaries_have_their_closed_forms(shape):
    for law in oracle.Law(shape, 0.7, 0), oracle.Law(-shape, 0, 0.7):
        got = GIG(*law)
        assert got.log_norm == pytest.approx(oracle.log_norm(*law), rel=1e-12)
        assert got.mean_log == pytest.approx(oracle.mean_log(law), rel=1e-12)
        assert got.mean == pytest.approx(oracle.moment(law, 1), rel=1e-10)
        assert got.mean_inverse == pytest.approx(oracle.moment(law, -1), rel=1e-10)
        assert got.cv2 == pytest.approx(oracle.cv2(law), rel=1e-9, abs=1e-10)


@pytest.mark.parametrize("p", [-20, -2, -0.5, 0, 0.4, 3, 20])
def test_the_median_halves_the_mass(p):
    for root in 1e-8, 1e-3, 1, 40:
        law = oracle.Law(p, root / 3, root * 3)
        assert oracle.cdf(law, GIG(*law).median) == pytest.approx(0.5, abs=1e-11)


@pytest.mark.parametrize("shape", [0.02, 0.3, 1, 2.5, 100, 3000])
def test_the_median_on_the_boundaries(shape):
    expected = stats.gamma.median(shape, scale=4)
    assert GIG(shape, 0.5, 0).median == pytest.approx(expected, rel=1e-10, abs=0)
    assert GIG(-shape, 0, 0.5).median == pytest.approx(1 / expected, rel=1e-10, abs=0)


@pytest.mark.parametrize("root", [1e-8, 1, 1e8])
def test_at_order_zero_log_y_is_symmetric_about_the_median(root):
    assert GIG(0, root / 7, root * 7).median == pytest.approx(7, rel=1e-11)
