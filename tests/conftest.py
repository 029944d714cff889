"""Seeded markets, and comparisons that the suites of the numerical core share."""

import numpy as np
import oracle
import pandas as pd
import pytest

import regauge as rg
from regauge import return_types


@pytest.fixture(autouse=True)
def no_returns_are_remembered():
    """Tests share seeds, so one's returns may be the log returns that another has read."""
    return_types._RECENT.clear()
    yield
    return_types._RECENT.clear()


@pytest.fixture(scope="session")
def market():
    """Make a one-factor model of daily returns, with E[Y] = 1."""

    def make(d, family="nig", cv2=0.6, kappa_lev=0.1, seed=0):
        rng = np.random.default_rng(seed)
        beta, volatility = rng.uniform(0.4, 0.75, d), rng.uniform(0.01, 0.03, d)
        sigma = (np.outer(beta, beta) + np.diag(1 - beta**2)) * np.outer(volatility, volatility)
        gamma = -volatility * rng.uniform(0.5, 1.5, d)
        gamma *= np.sqrt(kappa_lev / (gamma @ np.linalg.solve(sigma, gamma)))
        return rg.Mixture(0.02 * volatility - gamma, gamma, sigma, rg.GIG.with_cv2(cv2, family))

    return make


@pytest.fixture(scope="session")
def draw(market):
    """Draw n rows of d assets, as an array."""
    return lambda n, d, *args, seed=0, **shape: market(d, *args, seed=seed, **shape).rvs(
        n, seed + 1
    )


@pytest.fixture(scope="session")
def frame():
    """Give rows dates, and the labels A0, A1, ..."""

    def label(rows):
        dates = pd.bdate_range("2015-01-01", periods=len(rows))
        return pd.DataFrame(rows, dates, [f"A{j}" for j in range(rows.shape[1])], copy=True)

    return label


@pytest.fixture(scope="session")
def hide():
    """Hide a share of the cells at random, but never a whole row."""

    def with_gaps(rows, share, seed=0):
        gaps = np.random.default_rng(seed).random(rows.shape) < share
        gaps[gaps.all(axis=1), 0] = False
        return np.where(gaps, np.nan, rows)

    return with_gaps


@pytest.fixture(scope="session")
def plain():
    """The settings under which the tracker is the textbook recursion."""
    return {"shrinkage": 0, "bad_ticks": "keep", "closed_rows": "keep", "stale_runs": "keep"}


@pytest.fixture(scope="session")
def dense():
    """Turn a Mixture or an Eta into the oracle's."""

    def convert(thing):
        if isinstance(thing, rg.Eta):
            return oracle.Eta(*(np.array(getattr(thing, name)) for name in oracle.Eta._fields))
        law = oracle.Law(thing.mixing.p, thing.mixing.a, thing.mixing.b)
        return oracle.Model(*map(np.array, (thing.mu, thing.gamma, thing.sigma)), law)

    return convert


@pytest.fixture(scope="session")
def assert_same(dense):
    """Compare two models or two etas, each part to a tolerance relative to its largest entry."""

    def compare(got, expected, tolerance):
        got, expected = (x if isinstance(x, tuple) else dense(x) for x in (got, expected))
        for name, ours, theirs in zip(expected._fields, got, expected, strict=True):
            scale = max(np.abs(theirs).max(), name == "log_y")
            np.testing.assert_allclose(ours, theirs, rtol=0, atol=tolerance * scale, err_msg=name)

    return compare


@pytest.fixture(scope="session")
def assert_columns():
    """Compare columns of two paths to tolerance * max(1, |value|). NaN and inf must coincide."""

    def compare(got, expected, tolerance, names=None):
        for name in names or expected:
            ours, theirs = np.asarray(got[name]), np.asarray(expected[name])
            scale = np.where(np.isfinite(theirs), np.maximum(np.abs(theirs), 1), 1)
            np.testing.assert_allclose(
                ours / scale, theirs / scale, rtol=0, atol=tolerance, err_msg=name
            )

    return compare


@pytest.fixture(scope="session")
def invariants():
    """The columns of a path that no gauge may touch."""
    scores = ["log_density", "y_posterior", "y_linear", "q_perp"]
    return [*scores, "cv2", "kappa_lev", "kappa", "cosine", "turnover"]
