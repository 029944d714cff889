"""A feed that changes its form between runs goes on rightly, or is refused with its remedy."""

from pathlib import Path

import pandas as pd
import pytest

import regauge as rg
from regauge.cli import main

pytestmark = pytest.mark.usefixtures("no_sync")


@pytest.fixture(params=["file", "pipe"])
def send(monitor, request):
    def run(table, *args, state="s"):
        Path("f.csv").write_text(text := table.to_csv())
        if request.param == "file":
            return monitor("f.csv", *args, state=state)
        return monitor(*args, stdin=text, state=state)

    return run


@pytest.mark.parametrize("zone", ["America/New_York", "Asia/Tokyo"])
@pytest.mark.parametrize("gains", [False, True])
@pytest.mark.parametrize("start", [0, 30])
def test_times_that_gain_or_lose_their_offset(send, prices, zone, gains, start):
    times = pd.date_range("2023-03-01 09:30", periods=60, freq="min", tz=zone, name="date")
    first = zoned = prices[:60].set_axis(times)
    then = zoned.tz_localize(None)
    if gains:
        first, then = then, first
    records = send(first[:30]).records
    refused = send(then[start:50])
    assert (refused.code, refused.records) == (2, [])
    assert "--zone" in refused.err
    records += send(then[start:50], "--zone", zone).records + send(then[50:]).records
    assert records == send(first, state="whole").records


def test_a_history_from_londons_winter_goes_on_in_summer(send, prices):
    times = pd.date_range("2023-03-24", periods=90, freq="h", tz="Europe/London", name="date")
    table = prices[:90].set_axis(times)
    table[:30].to_csv("winter.csv")
    assert main(["replay", "winter.csv", "--save-state", "s"]) == 0
    records = send(table[30:60]).records + send(table[60:]).records
    assert [pd.Timestamp(r["time"]) for r in records] == times[30:].tz_convert(None).tolist()


@pytest.fixture
def bars(prices):
    close = prices.A[:60]
    return pd.DataFrame({"Open": close, "Close": close, "Adj Close": close * 0.8})


@pytest.mark.parametrize("gains", [False, True])
def test_an_adjusted_close_that_comes_or_goes_is_no_crash(monitor, bars, gains):
    def run(table, *args):
        table.to_csv("f.csv")
        return monitor("f.csv", *args)

    first, then = (bars.iloc[:, :2], bars) if gains else (bars, bars.iloc[:, :2])
    run(first[:30])
    refused = run(then[30:])
    assert (refused.code, refused.records) == (2, [])
    assert "--field" in refused.err
    assert (run(then[30:], "--field", "Close") if gains else run(then[29:])).code == 0
    assert abs(pd.DataFrame(rg.Tracker.load("s").engine.held)).max(axis=None) < 0.1


def test_a_column_of_returns_that_joins_the_prices_is_passed_over(monitor, bars):
    bars[:30].to_csv("f.csv")
    monitor("f.csv")
    bars.assign(LogReturn=bars.Close.pct_change())[30:].to_csv("f.csv")
    assert [record["status"] for record in monitor("f.csv").records] == ["warmup"] * 30


def test_a_frame_of_one_assets_fields_is_refused(bars):
    with rg.Monitor(kind="prices") as running, pytest.raises(rg.InputError, match="fields"):
        list(running.run(bars))


def test_a_first_stamp_in_the_wrong_order_costs_its_own_row(send, prices):
    stamps = ["01/13/2023", *pd.bdate_range("2023-01-03", periods=59).strftime("%d/%m/%Y")]
    records = send(prices[:60].set_axis(pd.Index(stamps, name="date"))).records
    assert sum("detail" in record for record in records) == 59


def test_a_file_that_a_flag_has_swallowed_is_not_passed_over(monitor, lines):
    run = monitor("--columns", "A", "prices.csv")
    assert run.code == 2
    assert "before the flags" in run.err
