"""A tracker that has seen a market, for the tests that only ask it questions."""

import pytest

import regauge as rg


@pytest.fixture(scope="session")
def learned():
    def make(returns, **settings):
        tracker = rg.Tracker(**{"adaptive": True} | settings)
        tracker.update_many(returns)
        return tracker

    return make


@pytest.fixture(scope="session")
def returns(draw, frame):
    return frame(draw(800, 6))


@pytest.fixture(scope="session")
def tracker(learned, returns):
    return learned(returns, return_type="log")


@pytest.fixture(scope="session")
def book():
    return {"A0": 4e6, "A1": -2e6, "A2": 1e6, "A4": 3e6}
