"""Named books in a monitor: the risk of the row to come, changes, and breaches."""

import math
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import regauge as rg
from regauge.monitor.metrics import MonitorCollector

pytestmark = pytest.mark.usefixtures("no_sync")

ONE, TWO = {"A0": 1e6, "A1": -4e5}, {"A1": 3e6, "A2": 1e6}


@pytest.fixture(scope="module")
def returns():
    table = rg.simulate(260, 3, seed=5).returns
    return table.set_axis(["A0", "A1", "A2"], axis=1)


def _column(records, name):
    return np.array([each[name] for each in records], float)


def test_the_next_risk_is_that_of_the_next_line(returns):
    dated = pd.DataFrame([ONE, TWO, ONE], returns.index[[5, 100, 180]])
    books = {"fixed": ONE, "all": "equal", "dated": dated}
    records = list(rg.Monitor(portfolios=books, var_level=(0.01, 0.025)).run(returns))
    for name in books:
        for key in f"var_{name}", f"es_{name}", f"var_{name}_0.025", f"es_{name}_0.025":
            ahead = _column(records[:-1], f"next_{key}")
            assert np.isfinite(ahead[70:]).all()
            np.testing.assert_array_equal(ahead, _column(records[1:], key), key)


@pytest.mark.parametrize("hours", [0, 5])
def test_dated_positions_are_not_seen_early_within_a_day(returns, hours):
    rows = returns.set_axis(pd.date_range("2024-01-01", periods=len(returns), freq="h"))
    dated = pd.DataFrame([ONE, TWO], rows.index[[hours, 120 + hours]])
    records = list(rg.Monitor(portfolios={"b": dated}).run(rows))[70:]
    ratios = _column(records[:-1], "next_var_b") / _column(records[1:], "var_b")
    np.testing.assert_allclose(ratios, 1, rtol=0.1)


def test_a_breach_names_its_book_and_each_level(returns):
    books = {"a": {"A0": 1.0}, "a_1": {"A1": -2e6}, "var_2_0.5": {"A2": 1.0}}
    endings = {0.05: "", 0.25: "_0.25"}
    monitor = rg.Monitor(portfolios=books, var_level=tuple(endings))
    records, count = list(monitor.run(returns)), 0
    for record in records:
        right = [
            (name, level, record[f"return_{name}"], record[f"var_{name}{ending}"])
            for name in books
            for level, ending in endings.items()
            if record[f"return_{name}"] < -record[f"var_{name}{ending}"]
        ]
        found = [each for each in record["alerts"] if each["kind"] == "var_breach"]
        assert [(a["portfolio"], a["level"], a["return"], a["var"]) for a in found] == right
        count += len(right)
    assert count > 100
    families = {each.name: each.samples for each in MonitorCollector(monitor).collect()}
    assert {
        (each.labels["portfolio"], each.labels.get("level")): each.value
        for each in families["regauge_portfolio_next_var"]
    } == {
        (name, ending[1:] or None): records[-1][f"next_var_{name}{ending}"]
        for name in books
        for ending in endings.values()
    }


def _changes(returns):
    dated = pd.DataFrame([ONE, TWO], returns.index[[149, 160]])
    return {0: ONE, 80: TWO, 120: None, 125: TWO, 150: dated, 200: ONE, 230: TWO}


@pytest.mark.parametrize("seed", range(3))
def test_changes_outlast_crashes_restarts_and_wrong_stamps(returns, seed):
    """The reference is a plain tracker that is given the same books before the same rows."""
    rng, changes = np.random.default_rng(seed), _changes(returns)
    stops = rng.choice([*changes, *rng.integers(1, 260, 5)], 8, replace=False)
    strays = {79 + seed, 124 + seed, 149 + seed, 199 + seed, 240}
    settings = {"portfolios": {"all": "equal", "book": TWO}, "save_every": math.inf}
    tracker = rg.Tracker(portfolios=settings["portfolios"])
    monitor, file, lines, right = rg.Monitor("s", **settings), "s", {}, {}
    for at, (day, row) in enumerate(returns.iterrows()):
        if at in strays:  # It is learned, and the next two rows unlearn it.
            monitor.update(row * 3, day + pd.Timedelta(days=40))
        if at in changes:
            tracker.hold("book", changes[at])
            monitor.hold("book", changes[at])
        if at in stops:
            if rng.random() < 0.3:
                monitor.close()
            for ending in "", ".journal":
                if Path(file + ending).exists():
                    shutil.copy(file + ending, f"s{at}{ending}")
            file = f"s{at}"
            assert rg.Tracker.load(file).settings == monitor.tracker.settings
            monitor.close()
            monitor = rg.Monitor(file, **settings)
        right[f"{day:%F}"] = tracker.update(row, day).risk
        lines |= {each["time"]: each for each in monitor.run([(day, row)])}
    monitor.close()
    assert sum(each["status"] == "rejected" for each in lines.values()) >= 1
    assert monitor.tracker.n_rows == len(returns)
    assert monitor.tracker.next_risk() == tracker.next_risk()
    # A row that waits for its stamp to be borne out meets the book of that moment.
    for day, risk in right.items():
        np.testing.assert_equal({key: lines[day][key] for key in risk}, risk, day)


def test_a_book_that_has_not_changed_is_still_a_setting(returns):
    with rg.Monitor("s", portfolios={"a": ONE, "b": ONE}) as monitor:
        list(monitor.run(returns[:5]))
        assert monitor.hold("b", TWO)["status"] == "positions"
        assert monitor.hold("b", TWO) is None
    with rg.Monitor("s", portfolios={"a": ONE, "b": ONE}) as monitor:
        assert monitor.tracker.books == {"a": ONE, "b": TWO}
    with pytest.raises(rg.InputError, match="cannot change"):
        rg.Monitor("s", portfolios={"a": TWO})
