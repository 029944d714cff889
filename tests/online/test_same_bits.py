"""However the rows are cut up and handed over, the results agree to the last bit."""

import copy
import pickle

import numpy as np
import pandas as pd
import pytest

import regauge as rg

SETTINGS = {
    "default": {},
    "plain": {"shrinkage": 0, "warmup": 70, "half_life": 30},
    "gh": {"family": "gh", "gauge": "median", "half_life": 30},
    "vg_naive": {"family": "vg", "policy": "naive"},
    "ninvg_none": {"family": "ninvg", "policy": "none", "half_life": np.inf},
}


@pytest.fixture(params=SETTINGS.values(), ids=SETTINGS)
def settings(request):
    return request.param


@pytest.fixture(params=["complete", "ragged"])
def table(request, draw, hide, frame):
    rows = draw(260, 11)
    if request.param == "ragged":
        rows = hide(rows, 0.04)
        rows[:20, 6], rows[:100, 7], rows[:130, 8], rows[:130, 9], rows[:200, 10] = [np.nan] * 5
        rows[150:190, 1], rows[110:125, 3], rows[170, 0] = np.nan, 0, 4.6
        rows[[30, 90]] *= 0
        rows[[40, 95]] = np.nan
        rows[180] *= 100
    return frame(rows)


def assert_identical(steps, path):
    got = steps if isinstance(steps, pd.DataFrame) else pd.DataFrame(steps)
    for name in path:
        np.testing.assert_array_equal(got[name].to_numpy(), path[name].to_numpy(), err_msg=name)


ROWS = {
    "array": lambda row: row.to_numpy(),
    "list": lambda row: row.tolist(),
    "series": lambda row: row,
    "dict": lambda row: row.to_dict(),
    "dict_with_none": lambda row: {k: None if np.isnan(v) else v for k, v in row.items()},
}


@pytest.mark.parametrize("form", ROWS)
def test_row_by_row(table, settings, assert_same, form):
    whole, single = rg.Tracker(**settings), rg.Tracker(**settings)
    path = whole.update_many(table.to_numpy() if form in ("array", "list") else table)
    assert_identical([single.update(ROWS[form](row)) for _, row in table.iterrows()], path)
    assert_same(single.model, whole.model, 0)
    assert_same(single.eta, whole.eta, 0)


@pytest.mark.parametrize(
    "cuts", [[1, 2, 62, 63, 64, 97, 259], [0, 0, 131, 131], range(33, 260, 33)]
)
def test_in_chunks(table, settings, cuts):
    tracker, edges = rg.Tracker(**settings), [0, *cuts, len(table)]
    chunks = [tracker.update_many(table[edges[i] : edges[i + 1]]) for i in range(len(edges) - 1)]
    assert_identical(pd.concat(chunks), rg.Tracker(**settings).update_many(table))


def test_keys_that_come_and_go_are_columns_with_gaps(table, settings):
    table = table[table.apply(pd.Series.first_valid_index).sort_values(kind="stable").index]
    tracker = rg.Tracker(**settings)
    steps = [tracker.update(row.dropna().to_dict()) for _, row in table.iterrows()]
    assert_identical(steps, rg.Tracker(**settings).update_many(table))


def test_a_dict_without_quotes_is_an_empty_row(table):
    tracker = rg.Tracker()
    assert tracker.update({}).status == "empty"
    assert_identical(tracker.update_many(table), rg.Tracker().update_many(table))
    assert tracker.update({}).status == tracker.score({}).status == "empty"


def test_later_rows_are_matched_by_label(table):
    tracker, rng = rg.Tracker(), np.random.default_rng(0)
    tracker.update(table.iloc[0])
    shuffled = [row.sample(frac=1, random_state=rng) for _, row in table[1:].iterrows()]
    steps = [tracker.update(row if t % 2 else row.to_dict()) for t, row in enumerate(shuffled)]
    assert_identical(steps, rg.Tracker().update_many(table)[1:])


def test_looking_and_copying_move_no_bit(table, settings):
    tracker, steps = rg.Tracker(**settings), []
    for t, row in enumerate(table.to_dict("records")):
        tracker.score({"A0": 9.0, "A2": -0.01, "new": 0.1} if t % 2 else row)
        if t % 7 == 0 and tracker.is_warm:
            _ = tracker.model, tracker.eta, tracker.assets, repr(tracker)
        if t % 11 == 0:
            tracker = pickle.loads(pickle.dumps(tracker))
        if t % 13 == 0:
            old, tracker = tracker, (copy.deepcopy if t % 2 else copy.copy)(tracker)
            old.update(table.iloc[-1])
        steps.append(tracker.update(row))
    assert_identical(steps, rg.Tracker(**settings).update_many(table))


def test_score_gives_the_scores_of_update(table, settings):
    tracker, names = rg.Tracker(**settings), ["log_density", "y_posterior", "y_linear", "q_perp"]
    pairs = [(tracker.score(row), tracker.update(row)) for row in table.to_numpy()]
    scored, learned = map(pd.DataFrame, zip(*pairs, strict=True))
    assert_identical(scored, learned[names])


def test_memory_layout_and_trace_do_not_matter(table):
    rows = table.to_numpy(copy=True)
    before, expected = rows.copy(), rg.Tracker().update_many(rows)
    frozen = np.ascontiguousarray(rows)
    frozen.flags.writeable = False
    strided, swapped = np.repeat(rows, 2, axis=1)[:, ::2], rows.astype(">f8")
    for form in frozen, np.asfortranarray(rows), strided, swapped, np.ma.masked_invalid(rows):
        assert_identical(rg.Tracker().update_many(form), expected)
    assert_identical(rg.Tracker().trace(rows).path, expected)
    np.testing.assert_array_equal(rows, before)


def test_rows_may_come_from_a_generator(table):
    tracker, records = rg.Tracker(), table.to_dict("records")
    path = tracker.update_many(record for record in records[:-1])
    expected = rg.Tracker().update_many(table)
    assert_identical(path, expected[:-1])
    assert_identical([tracker.update(records[-1].values())], expected[-1:])


def test_a_buffer_may_be_reused_between_rows(table):
    tracker, buffer, steps = rg.Tracker(), np.empty(table.shape[1]), []
    for row in table.to_numpy():
        buffer[:] = row
        steps.append(tracker.update(buffer))
    assert_identical(steps, rg.Tracker().update_many(table.to_numpy()))


@pytest.mark.parametrize("t", [50, 105, 140, 215])
def test_no_row_knows_of_later_ones(table, t):
    changed = table.copy()
    changed.iloc[t:] = 5 * table.iloc[t:, ::-1].to_numpy()
    assert_identical(rg.Tracker().update_many(changed)[:t], rg.Tracker().update_many(table)[:t])
