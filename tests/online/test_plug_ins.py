"""Policies and gauges written in plain Python."""

import copy

import numpy as np
import pytest

import regauge as rg

BY_HAND = {
    "none": lambda view: rg.Rescale(),
    "naive": lambda view: rg.Rescale(view.scale, 1),
    "eta_consistent": lambda view: rg.Rescale(view.scale, view.scale),
}


@pytest.fixture
def rows(draw, hide):
    rows = hide(draw(220, 4), 0.05)
    rows[:90, 3], rows[150], rows[160] = np.nan, 0, 100 * rows[160]
    return rows


@pytest.mark.parametrize("gauge", ["mean_y_one", "median", "det_sigma_x"])
@pytest.mark.parametrize("name", BY_HAND)
def test_a_built_in_policy_written_by_hand(rows, invariants, assert_columns, name, gauge):
    path, expected = (
        rg.Tracker(policy=policy, gauge=gauge).update_many(rows) for policy in (BY_HAND[name], name)
    )
    assert_columns(path, expected, 1e-10, [*invariants, "mean_y", "gauge_drift"])


@pytest.mark.parametrize("policy", ["naive", "eta_consistent"])
@pytest.mark.parametrize(
    ("name", "gauge"),
    [
        ("mean_y_one", lambda model: model.mean_y),
        ("trace", lambda model: model.d / np.trace(model.sigma)),
    ],
)
def test_a_built_in_gauge_written_by_hand(draw, invariants, assert_columns, policy, name, gauge):
    rows = 50 * draw(150, 4)
    path, expected = (rg.Tracker(policy=policy, gauge=g).update_many(rows) for g in (gauge, name))
    assert_columns(path, expected, 1e-9, [*invariants, "mean_y", "gauge_drift"])


def test_a_gauge_may_name_an_asset(draw, frame):
    tracker = rg.Tracker(gauge=lambda model: 1 / model.sigma.loc["A2", "A2"])
    tracker.update_many(frame(draw(100, 4)))
    assert tracker.model.sigma.loc["A2", "A2"] == pytest.approx(1, rel=1e-12)


def test_a_policy_with_a_memory_sees_each_learned_row_once(rows, invariants, assert_columns):
    class EveryTenth:
        def __init__(self):
            self.seen = []

        def __call__(self, view):
            assert view.model.mean_y == pytest.approx(view.mean_y, rel=1e-12)
            self.seen.append(view.n_rows)
            scale = 1 if view.n_rows % 10 else view.scale
            return rg.Rescale(scale, scale)

    policy, rows = EveryTenth(), rows[:150]
    tracker = rg.Tracker(policy=policy)
    tracker.update_many(rows[:99])
    tracker.score(rows[99])
    tracker.update(rows[99])
    path = tracker.update_many(rows[100:])
    assert policy.seen == list(range(64, 151))
    assert np.flatnonzero(np.isclose(path.mean_y, 1, rtol=1e-12, atol=0)).tolist() == [
        9,
        19,
        29,
        39,
        49,
    ]
    assert_columns(path, rg.Tracker().update_many(rows)[100:], 1e-9, invariants)


def test_a_python_policy_gives_the_same_bits_row_by_row(rows):
    whole, single = (rg.Tracker(policy=BY_HAND["naive"]) for _ in range(2))
    expected = whole.update_many(rows).mean_y
    np.testing.assert_array_equal([single.update(row).mean_y for row in rows], expected)


@pytest.mark.parametrize(
    "answer", [None, 2.0, (1,), "ab", rg.Rescale(0, 1), rg.Rescale(1, -1), rg.Rescale(np.inf, 1)]
)
def test_a_bad_answer_is_refused_and_leaves_no_trace(draw, assert_same, answer):
    rows = draw(100, 3)
    tracker = rg.Tracker(policy=lambda view: answer if view.n_rows == 90 else rg.Rescale())
    tracker.update_many(rows[:80])
    before = copy.deepcopy(tracker)
    with pytest.raises(rg.InputError, match=r"after 90 rows.*Rescale"):
        tracker.update_many(rows[80:])
    assert_same(tracker.eta, before.eta, 0)


def test_a_policy_s_own_error_comes_through(market, assert_same):
    model = market(3)
    tracker = rg.Tracker.from_model(model, policy=lambda view: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        tracker.update([0.01, 0.02, 0.03])
    assert_same(tracker.model, model, 1e-12)


@pytest.mark.parametrize("gauge", [lambda m: m.cv2, lambda m: -m.mean_y, lambda m: None])
def test_a_function_that_is_no_gauge_is_refused(market, gauge):
    with pytest.raises(rg.InputError, match="proportional to Y"):
        rg.Tracker.from_model(market(2), gauge=gauge).update([0.01, 0.02])


def test_a_deep_copy_has_a_policy_of_its_own(draw):
    class Counting:
        calls = 0

        def __call__(self, view):
            self.calls += 1
            return rg.Rescale(1.0, 1.0)

    tracker = rg.Tracker(policy=(policy := Counting()))
    tracker.update_many(draw(70, 2))
    twin = copy.deepcopy(tracker)
    twin.update_many(draw(5, 2))
    assert (policy.calls, twin.settings.policy.calls) == (7, 12)
