"""Bad input meets one InputError that says what and where, and the tracker goes on unharmed."""

import copy

import numpy as np
import pandas as pd
import pytest

import regauge as rg


def with_cell(table, value):
    table = table.astype(type(value) if isinstance(value, float) else object)
    table.iloc[-1, 1] = value
    return table


ROWS = {
    "inf": (np.array([0.01, np.inf, 0.0]), "column 1: inf"),
    "inf_by_label": ({"A0": 0.0, "A1": -np.inf, "A2": 0.1}, "column 'A1': -inf"),
    "inf_beside_a_new_key": ({"new": 0.1, "A1": np.inf}, "column 'A1'"),
    "huge": ([1e200, 0.0, 0.0], "column 0"),
    "huge_integer": ([10**400, 0.0, 0.0], "column 0"),
    "text": ([0.01, "n/a", 0.0], "column 1: 'n/a'"),
    "digits_as_text": ({"A0": "0.1", "A1": 0.0, "A2": 0.0}, "column 'A0'"),
    "text_in_a_series": (pd.Series({"A0": 0.1, "A1": 0.0, "A2": "x"}), "column 'A2'"),
    "complex": (np.array([1j, 0, 0]), "column 0"),
    "flags": (np.array([True, False, True]), "column 0: True"),
    "flag_in_a_list": ([0.1, True, 0.0], "column 1: True"),
    "flag_in_a_dict": ({"A0": 0.1, "A1": 0.0, "A2": np.False_}, "column 'A2'"),
    "flag_in_a_short_dict": ({"A1": True}, "column 'A1'"),
    "nested": ({"A0": [0.1, 0.2], "A1": 0.0, "A2": 0.1}, "column 'A0'"),
    "short": (np.zeros(2), "2 value.*3 asset"),
    "long": ([0.1] * 4, "4 value.*3 asset"),
    "number": (0.1, "1 value.*3 asset"),
    "table": (np.ones((2, 3)), "update_many"),
    "label_twice": (pd.Series([0.1, 0.2], ["A0", "A0"]), "A0 is used twice"),
}

TABLES = {
    "inf": (lambda table: with_cell(table, np.inf), "Row 2015-06-17, column 'A1'"),
    "text": (lambda table: with_cell(table, "#N/A"), "Row 2015-06-17, column 'A1': '#N/A'"),
    "new_column": (lambda table: table.assign(new=np.inf), "column 'new'"),
    "dates_twice": (lambda table: table.assign(paid=table.index), "column 'paid'.*not a number"),
    "newest_first": (lambda table: table[::-1], "oldest to newest"),
    "undated": (lambda table: table.set_axis(table.index.insert(3, pd.NaT)[:-1]), "Row 3 has no"),
    "one_row": (lambda table: table.iloc[0], "update"),
    "transposed": (lambda table: table.to_numpy().T, "20 value.*3 asset"),
    "uneven": (lambda table: [[0.1, 0.2, 0.3], [0.1]], "differ in length"),
    "flag": (lambda table: [[0.1, 0.2, 0.3], [0.1, False, 0.2]], "Row 1, column 1: False"),
    "repeated": (lambda table: table.iloc[[0, 1, 1, 2]], "occurs twice"),
    "gross": (lambda table: 1 + table, "gross returns"),
    "cube": (lambda table: np.zeros((2, 3, 3)), "shape"),
    "file_name": (lambda table: "returns.csv", "read_returns"),
}


@pytest.fixture(params=[10, 100], ids=["warming", "warm"])
def refused(request, draw, frame):
    """Check that a call is refused with these words, and that it leaves no trace."""
    table, n = frame(draw(120, 3)), request.param

    def check(call, words):
        tracker = rg.Tracker()
        tracker.update_many(table[:n])
        twin = copy.deepcopy(tracker)
        with pytest.raises(rg.InputError, match=words) as caught:
            call(tracker, table[100:])
        assert "\n" not in str(caught.value)
        assert tracker.update_many(table[n:].to_numpy()).equals(twin.update_many(table[n:].values))

    return check


@pytest.mark.parametrize("verb", ["update", "score"])
@pytest.mark.parametrize(("row", "words"), ROWS.values(), ids=ROWS)
def test_a_bad_row(refused, verb, row, words):
    refused(lambda tracker, _: getattr(tracker, verb)(row), words)


@pytest.mark.parametrize(("spoil", "words"), TABLES.values(), ids=TABLES)
def test_a_bad_table(refused, spoil, words):
    refused(lambda tracker, table: tracker.update_many(spoil(table)), words)


def test_the_time_of_a_bad_row_is_given(refused):
    refused(lambda tracker, _: tracker.update([0, 0, np.inf], time="Monday"), "Row Monday")


def test_labels_cannot_be_matched_to_assets_that_had_none(draw):
    tracker = rg.Tracker()
    tracker.update_many(draw(70, 2))
    with pytest.raises(rg.InputError, match="by position"):
        tracker.update({"A": 0.1, "B": 0.2})


def test_a_failed_warm_start_keeps_the_rows_before_the_call(draw):
    rows, tracker = draw(200, 3), rg.Tracker(shrinkage=0, warmup=50)
    rows[:, 2] = rows[:, 1]
    tracker.update_many(rows[:10])
    with pytest.raises(rg.InputError, match="singular"):
        tracker.update_many(rows[10:])
    assert (tracker.n_rows, tracker.is_warm) == (10, False)


@pytest.mark.parametrize("one_by_one", [False, True])
def test_columns_that_become_twins_leave_a_tracker_that_can_go_on(draw, one_by_one):
    rows, tracker = draw(1000, 3), rg.Tracker(shrinkage=0, half_life=8)
    tracker.update_many(rows[:200])
    twins = rows[200:, [0, 1, 1]]
    feed = (lambda x: list(map(tracker.update, x))) if one_by_one else tracker.update_many
    with pytest.raises(rg.InputError, match="columns 1, 2"):
        feed(twins)
    assert one_by_one or tracker.n_rows == 200
    assert np.isfinite(tracker.score(twins[0]).log_density)


@pytest.mark.parametrize(
    "settings",
    [
        {"family": "normal"},
        {"policy": "consistent"},
        {"gauge": "mean"},
        {"gauge": "a_eq_b", "family": "vg"},
        {"gauge": "a_eq_b", "family": "ninvg"},
        {"half_life": 0},
        {"half_life": np.nan},
        {"half_life": "63"},
        {"half_life": [21, 63]},
        {"half_life": np.array([21, 63])},
        {"warmup": 0},
        {"warmup": 50.5},
        {"shrinkage": -1},
        {"shrinkage": True},
        {"alpha_min": 2},
        {"alpha_min": "high", "family": "vg"},
        {"closed_rows": "drop"},
        {"bad_ticks": None},
        {"cosine_lag": 0},
        {"halflife": 63},
    ],
    ids=str,
)
def test_a_bad_setting_is_named(settings):
    with pytest.raises(rg.InputError, match=next(iter(settings))):
        rg.Tracker(**settings)


@pytest.mark.parametrize("name", ["model", "eta", "assets"])
def test_there_is_no_model_during_the_warmup(name):
    with pytest.raises(rg.InputError, match="warm-up"):
        getattr(rg.Tracker(), name)


def test_an_input_error_is_a_value_error():
    assert issubclass(rg.InputError, ValueError)


def test_one_assets_history_is_not_taken_for_a_row_nor_its_row_for_a_history():
    returns, tracker = rg.simulate(200, 1).returns, rg.Tracker()
    tracker.update_many(returns.A1[:100])
    for history in returns.A1[100:], returns.A1[100:].reset_index(drop=True):
        with pytest.raises(rg.InputError, match="Use update_many"):
            tracker.update(history)
    with pytest.raises(rg.InputError, match=r"Use update\."):
        tracker.update_many(returns.iloc[100])
    assert (tracker.n_rows, tracker.update(0.001).status) == (100, "ok")
