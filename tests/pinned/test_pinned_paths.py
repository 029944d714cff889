"""The numbers of the released code, which no rearrangement may move. See make.py."""

import copy
from functools import cache

import pytest
from pinned import cases, snapshots

import regauge as rg


@cache
def pins(group):
    return snapshots.read(cases.file_of(group))


@pytest.mark.parametrize(
    ("group", "name"), [(group, name) for group, runs in cases.GROUPS.items() for name in runs]
)
def test_a_run_gives_its_pinned_numbers(group, name):
    snapshots.assert_holds(cases.GROUPS[group][name](), pins(group)[name])


@pytest.mark.parametrize("group", cases.GROUPS)
def test_every_pin_is_run(group):
    assert pins(group).keys() == cases.GROUPS[group].keys()


@pytest.mark.parametrize("group", ["plain", "adaptive"])
@pytest.mark.parametrize("family", cases.FAMILIES)
@pytest.mark.parametrize("policy", cases.POLICIES)
def test_the_ragged_pins_meet_every_rule(group, family, policy):
    path = pins(group)[f"{family}-{policy}-ragged"]["path"]
    details = "\n".join(path["detail"])
    assert set(path["status"]) == set(rg.STATUSES) - {"ok"}  # at best a row is "duplicate"
    assert {1, 2} <= set(path["n_assets"])
    for event in "listed A1", "listed A2", "listed A3", "listed A8":
        assert event in details
    for event in "retired A2", "retired A3", "retired A5":
        assert event in details
    assert details.count("wild value in A6") >= 4
    assert details.count("far too large") >= 5


@pytest.mark.parametrize("column", ["log_density", "kappa_floor", "var_book"])
def test_a_change_in_the_eighth_digit_is_noticed(column):
    pinned = pins("adaptive")["portfolios-ragged"]
    changed = copy.deepcopy(pinned)
    changed["path"][column] = [value * (1 + 1e-8) for value in pinned["path"][column]]
    with pytest.raises(AssertionError, match=column):
        snapshots.assert_holds(changed, pinned)
