from concurrent.futures import ThreadPoolExecutor

import pytest

from regauge import simulate, study


@pytest.fixture(scope="session")
def quick():
    return {"half_lives": [21], "replicates": 3, "iterations": 3}


@pytest.fixture(scope="session")
def returns():
    return simulate(300, 7, seed=1).returns


@pytest.fixture(scope="session")
def small(returns, quick):
    """On one worker, so that the command's runs on more can be held against it."""
    with ThreadPoolExecutor(1) as executor:
        return study(returns, executor=executor, **quick)
