"""What only the rows of an earlier run can show: a split, a repeated day, a wrong first stamp."""

from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

pytestmark = pytest.mark.usefixtures("no_sync")

SPLIT = 80


@pytest.fixture(scope="module")
def true(prices):
    return prices[["A", "C"]].iloc[:90]


def assert_like(records, true, monitor):
    true.to_csv("true.csv")
    learned = [record for record in records if "detail" in record]
    ours, right = pd.DataFrame(learned), pd.DataFrame(monitor("true.csv", state="true").records)
    assert ours["time"].tolist() == right["time"].tolist()
    assert right["p_value"].iloc[SPLIT:].notna().all()
    np.testing.assert_allclose(ours["p_value"].astype(float), right["p_value"].astype(float), 1e-6)


@pytest.mark.parametrize("field", ["pre_close", "pct_chg", "adj_factor", "splitFactor", "CFACPR"])
@pytest.mark.parametrize(("cuts", "overlap"), [([79, 80, 81, 82], 0), ([80], 0), ([78, 84], 3)])
def test_a_split_is_undone_wherever_the_files_are_cut(monitor, true, field, cuts, overlap):
    shares = true * 0 + 1
    shares.iloc[SPLIT:, 0] = 2
    records = []
    for start, stop in pairwise([0, *cuts, len(true)]):
        fields = {
            "pre_close": true.shift() * 2 / shares,
            "pct_chg": 100 * true.pct_change(),
            "adj_factor": shares,
            "splitFactor": shares / shares.shift().fillna(1),
            "CFACPR": shares.iloc[stop - 1] / shares,
        }
        if field == "CFACPR" and not overlap:  # Only a running factor shows a split at a cut.
            fields[field] = 2 / shares
        rows = slice(max(start - overlap, 0), stop)
        table = {"close": (true * 2 / shares)[rows].stack(), field: fields[field][rows].stack()}
        pd.DataFrame(table).rename_axis(["date", "ticker"]).to_csv("day.csv")
        records += monitor("day.csv").records
        assert not [record for record in monitor("day.csv").records if "detail" in record]
    assert_like(records, true, monitor)


@pytest.mark.parametrize("hours", [16, 5, -9])
def test_days_that_come_again_with_a_time_are_not_learned_twice(monitor, true, hours):
    monitor(stdin=true[:SPLIT].to_csv())
    later = true.set_axis(true.index + pd.Timedelta(hours=hours))
    records = monitor(stdin=later.to_csv()).records
    assert [pd.Timestamp(record["time"]) for record in records] == later.index[SPLIT:].tolist()
    assert not [record for record in monitor(stdin=later.to_csv()).records if record["time"]]


def test_an_hour_with_the_values_of_midnight_is_a_row_of_its_own(monitor, true):
    hourly = true[:30].set_axis(pd.date_range("2024-01-02", periods=30, freq="h"))
    hourly.iloc[[1, 25]] = hourly.iloc[[0, 24]].to_numpy()
    assert len(monitor(stdin=hourly.to_csv()).records) == 30


def test_a_resent_first_row_does_not_bear_out_a_second_far_in_the_past(monitor, lines):
    head, first, second, *rest = lines
    for text in first, "1990-01-03" + second[10:], first:
        monitor("--kind", "prices", stdin=head + text)
    records = monitor(stdin=head + "".join(rest)).records
    assert (records[0]["status"], records[0]["time"]) == ("rejected", "1990-01-03")
    Path("right.csv").write_text("".join([head, first, *rest]))
    assert records[1:] == monitor("right.csv", state="right").records
