"""BLAS threads: they are given back, and their number changes no bit."""

from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import regauge as rg
from regauge.analysis.parallel import run_jobs


def counts():
    ours = ("numpy.libs", "scipy.libs", ".dylibs")
    return {
        library["num_threads"]
        for library in threadpool_info()
        if any(folder in library["filepath"] for folder in ours)
    }


@pytest.mark.parametrize("d", [20, 63, 150])
def test_one_row_at_a_time_gives_the_same_bits_with_threads_on(draw, hide, d):
    rows = draw(260, d)
    rows[150:200] = hide(rows[150:200], 0.6)
    with threadpool_limits(2):
        tracker = rg.Tracker()
        steps = pd.DataFrame([tracker.update(row).to_dict() for row in rows])
    path = rg.Tracker().update_many(rows)
    pd.testing.assert_frame_equal(steps.astype(path.dtypes), path, check_exact=True)


def test_the_limit_holds_in_a_sweep_and_is_lifted_after_any_threads(draw):
    rows, before = draw(300, 70), counts()
    rg.Tracker().update_many(rows)
    assert run_jobs([counts] * 8) == [{1}] * 8
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda _: rg.Tracker().update_many(rows), range(9)))
        assert counts() == before
