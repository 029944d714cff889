"""A feed that changes its form between runs goes on rightly, or is refused with its remedy."""

from itertools import pairwise
from pathlib import Path

import numpy as np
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


@pytest.mark.parametrize("zone", ["America/New_York", "Asia/Tokyo"])
def test_unix_times_are_instants(send, prices, zone):
    times = pd.date_range("2023-03-01 09:30", periods=60, freq="min", tz=zone, name="date")
    zoned = prices[:60].set_axis(times)
    unix, local = zoned.set_axis(times.as_unit("ms").astype("int64")), zoned.tz_localize(None)
    assert send(unix[:30]).records + send(zoned[25:]).records == send(zoned, state="a").records
    records = send(local[:30], state="b").records
    assert "--zone" in send(unix[25:], state="b").err
    records += send(unix[25:], "--zone", zone, state="b").records
    assert records == send(local, state="c").records


@pytest.mark.parametrize(("freq", "cuts"), [("h", [2, 3, 4]), ("5min", [27, 36, 40])])
def test_local_times_keep_the_hour_that_repeats(send, prices, freq, cuts):
    times = pd.date_range("2023-11-04 23:00", periods=60, freq=freq, tz="America/New_York")
    local = prices[:60].set_axis(times.tz_localize(None).rename("date"))
    parts = [local[start:stop] for start, stop in pairwise([0, *cuts, 60])]
    records = [r for part in parts for r in send(part, "--zone", "America/New_York").records]
    assert [pd.Timestamp(r["time"]) for r in records] == times.tz_convert(None).tolist()


def test_an_export_in_the_other_order_of_day_and_month_is_refused(send, prices):
    send(prices[:30].set_axis(prices.index[:30].strftime("%m/%d/%Y")))
    later = prices[30:60].set_axis(prices.index[30:60].strftime("%d/%m/%Y"))
    assert "--date-order dmy" in send(later).err
    assert len(send(later, "--date-order", "dmy").records) == 30


def test_frames_of_several_assets_fields_are_refused(prices, bars):
    table = prices.iloc[:60, :3]
    for frame in pd.concat({"A": bars, "B": bars}, axis=1), table.join(table.add_suffix("_mid")):
        with rg.Monitor(kind="prices") as running, pytest.raises(rg.InputError, match="fields"):
            list(running.run(frame))


@pytest.mark.parametrize("spelling", [None, "%d/%m/%Y"])
@pytest.mark.parametrize("step", [1, -1])
def test_a_frame_is_seen_whole(prices, spelling, step):
    table = prices[:40]
    given = table.set_axis(table.index.strftime(spelling)) if spelling else table
    with rg.Monitor(kind="prices") as plain, rg.Monitor(kind="prices") as other:
        assert pd.DataFrame(other.run(given[::step])).equals(pd.DataFrame(plain.run(table)))


def test_a_key_that_moves_like_no_price_asks(monitor, prices):
    table = prices.iloc[:60, :3].assign(latency_ms=np.random.default_rng(0).integers(5, 90, 60))
    text = table.reset_index().to_json(orient="records", lines=True, date_format="iso")
    assert "'latency_ms' moves like" in monitor(stdin=text).err
    assert len(monitor("--columns", "A,B,C", stdin=text).records) == 60


@pytest.mark.parametrize(("freq", "hour"), [("h", 1), ("5min", 12)])
def test_a_rerun_within_the_hour_that_repeats_changes_nothing(send, prices, freq, hour):
    times = pd.date_range("2023-11-04 23:00", periods=60, freq=freq, tz="America/New_York")
    local = prices[:60].set_axis(times.tz_localize(None).rename("date"))
    first, second = local[2 * hour : 3 * hour], local[3 * hour : 4 * hour]
    parts = local[: 3 * hour], first, second, first, second, local[4 * hour :]
    records = [r for part in parts for r in send(part, "--zone", "America/New_York").records]
    assert records == send(local, "--zone", "America/New_York", state="whole").records


@pytest.mark.parametrize("as_text", [False, True])
def test_a_series_may_hold_its_own_date(prices, as_text):
    table = prices[:40].rename_axis("date")
    given = table.set_axis(table.index.astype(str)) if as_text else table
    with rg.Monitor(kind="prices") as plain, rg.Monitor(kind="prices") as other:
        records = list(other.run(given[:30].reset_index().iterrows()))
        records += [other.update(row) for _, row in given[30:].reset_index().iterrows()]
        assert pd.DataFrame(records).equals(pd.DataFrame(plain.run(table)))


def test_json_with_a_line_for_each_asset_is_refused_as_that(monitor):
    text = "".join(
        f'{{"date": "2024-01-0{day}", "{name}": 10{day}.5}}\n' for day in (2, 3) for name in "AB"
    )
    run = monitor(stdin=text)
    assert (run.code, run.records) == (2, [])
    assert "a line for each asset" in run.err
