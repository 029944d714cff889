"""Keys of a JSON line that are no assets."""

import json

import pandas as pd
import pytest

import regauge as rg

pytestmark = pytest.mark.usefixtures("no_sync")


@pytest.fixture
def feed(prices):
    def text(shape):
        rows = enumerate(prices[["A", "C"]][:70].iterrows())
        lines = ({"date": f"{day:%F}", **shape(at, row.to_dict())} for at, (day, row) in rows)
        return "".join(json.dumps(line) + "\n" for line in lines)

    return text


def test_keys_beside_the_nested_values_are_ignored(monitor, feed):
    nested = feed(lambda at, row: {"seq": at, "base": "EUR", "success": True, "rates": row})
    assert monitor(stdin=nested).records == monitor(stdin=feed(lambda _, r: r), state="t").records


def test_an_object_in_place_of_a_price_costs_its_row(monitor, feed):
    text = feed(lambda at, row: row | {"A": {"bid": 1.0, "ask": 1.1}} if at == 9 else row)
    records = monitor(stdin=text).records
    assert [at for at, each in enumerate(records) if each["status"] == "rejected"] == [9]


@pytest.mark.parametrize(
    "remark",
    [
        lambda at: "a vendor, 2.0",
        lambda at: at % 2 == 0,
        lambda at: "7" if at in (0, 30) else "vendor",
    ],
)
def test_a_key_of_text_is_left_out_as_a_column_of_text_is(monitor, feed, remark):
    text = feed(lambda at, row: {"source": remark(at), **row})
    table = pd.DataFrame(map(json.loads, text.splitlines())).to_csv(index=False)
    right, whole = monitor(stdin=table, state="csv"), monitor(stdin=text, state="json")
    assert whole.records == right.records
    assert [each["status"] for each in whole.records[-2:]] == ["ok", "ok"]
    assert whole.err.count("left out the text in 'source'") == 1
    parts = "".join(text.splitlines(True)[:9]), text.splitlines(True)[9], text
    assert [each for part in parts for each in monitor(stdin=part).records] == right.records


@pytest.mark.parametrize("place", [0, 9])
def test_text_in_place_of_a_price_still_costs_its_row(monitor, feed, place):
    text = feed(lambda at, row: row | {"A": "oops"} if at == place else row)
    records = monitor(stdin=text).records
    assert [at for at, each in enumerate(records) if each["status"] == "rejected"] == [place]


def test_a_key_that_names_the_asset_is_refused_with_a_flag_that_works(monitor, feed):
    text = feed(lambda _, row: {"symbol": "XYZ", **row})
    message = monitor(stdin=text, state="first").records[0]["alerts"][0]["message"]
    assert "names an asset" in message
    assert "--columns" in message
    right = monitor(stdin=feed(lambda _, row: row), state="right").records
    assert monitor("--columns", "A,C", stdin=text).records == right


def test_the_fields_of_one_asset_are_not_taken_for_assets(monitor, feed):
    bars = feed(lambda _, row: {"open": row["C"], "high": 200, "low": 9, "close": row["A"]})
    refused = monitor(stdin=bars)
    assert refused.code == 2
    assert "fields of one asset" in refused.err
    right = monitor(stdin=feed(lambda _, row: {"A": row["A"]}), state="right").records
    ours = monitor("--columns", "close", stdin=bars).records
    assert [each["p_value"] for each in ours] == [each["p_value"] for each in right]
    assert len(monitor("--layout", "wide", stdin=bars, state="wide").records) == 70
    assert monitor(stdin=bars, state="wide").code == 0


@pytest.mark.parametrize("key", ["timestamp", "seq", "id", "updated_at", "receivedAt"])
def test_a_second_stamp_or_a_counter_is_no_asset(monitor, feed, key):
    text = feed(lambda at, row: {key: 1_700_000_000 + at, **row})
    right = monitor(stdin=feed(lambda _, row: row), state="right").records
    assert monitor(stdin=text).records == right
    python = rg.Monitor(kind="prices")
    list(python.run(map(json.loads, text.splitlines())))
    assert python.tracker.engine.labels == ("A", "C")


def test_tickers_that_look_like_such_keys_are_assets(monitor, feed):
    text = feed(lambda _, row: {"ID": row["A"], "DAY": row["C"]})
    assert monitor(stdin=text).records == monitor(stdin=feed(lambda _, r: r), state="t").records


def test_indented_json_on_a_pipe_is_refused_as_such(monitor):
    run = monitor(stdin='{\n  "date": "2024-01-02",\n  "A": 101.5\n}\n')
    assert run.code == 2
    assert "each object on one line" in run.err
