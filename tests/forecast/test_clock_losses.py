"""A portfolio's VaR and ES against the closed forms for a mixture of Student t."""

import copy

import numpy as np
import pytest
from oracle.clocks_law import VALUES_OF_U, Clock, values_of_y
from scipy import optimize, stats

import regauge as rg
from regauge._kernels.clocks.learn import begin
from regauge.adapter.next_row import FrozenRow
from regauge.forecast.law import Forecast


def losses(level, Y, U, skew, nu):
    """Of sqrt(Y U) t + skew (U - E U)."""
    chances, scales = np.outer(Y.chances, U.chances), np.sqrt(np.outer(Y.values, U.values))
    centres, t = skew * (U.values - U.mean()), stats.t(nu)
    quantile = optimize.brentq(
        lambda x: np.sum(chances * t.cdf((x - centres) / scales)) - level, -1e4, 1e4
    )
    z = (quantile - centres) / scales
    below = centres * t.cdf(z) - scales * t.pdf(z) * (nu + z**2) / (nu - 1)
    return -quantile, -np.sum(chances * below) / level


def with_a_book(draw, level):
    rows = draw(300, 2)
    rows[1:] += 0.3 * rows[:-1]
    tracker = rg.Tracker(portfolios={"book": [0.7, 0.3]}, var_level=level)
    tracker.update_many(rows)
    return tracker, tracker.engine.core._books[0]


@pytest.mark.parametrize("level", [0.001, 0.01, 0.2])
@pytest.mark.parametrize(
    ("of_y", "of_u", "skew", "nu"),
    [
        (9.6, 3.5, -0.3, 9.6),
        (2.1, 2.1, -1.0, 2.5),
        (54, 54, 0, 56),
        (54, 2.1, 1.0, 4),
        (3, 9, 0, 30),
    ],
)
def test_at_the_ends_of_what_can_be_learned(draw, level, of_y, of_u, skew, nu):
    tracker, book = with_a_book(draw, level)
    shapes = book.clocks.shapes
    shapes.log_common, shapes.log_market, shapes.log_freedom = np.log([of_y, of_u, nu - 2])
    shapes.skew, book.shortfall = skew, 0.0
    begin(book.clocks)
    tracker.score([0.01, 0.01])
    expected = losses(level, Clock(values_of_y(1), of_y), Clock(VALUES_OF_U, of_u), skew, nu)
    assert -book.quantile == pytest.approx(expected[0], rel=1e-4)
    # The grid of the asset's own clock ends at e^13, which cuts a little off the heaviest tail.
    assert -book.shortfall == pytest.approx(expected[1], rel=2e-3 if nu < 3 else 1e-4)


def test_a_step_has_the_losses_of_the_books_own_draws(draw):
    tracker, book = with_a_book(draw, 0.025)
    law = Forecast(FrozenRow(copy.deepcopy(book.clocks), np.nan, 1), None)
    draws, step = -law.rvs(400_000, random_state=0), tracker.score([0.01, 0.01])
    var = np.quantile(draws, 0.975)
    assert [step.var_book, step.es_book] == pytest.approx(
        [var, draws[draws > var].mean()], rel=0.012
    )
