"""State files: what they hold, and what happens when they are not sound."""

import copy
import datetime
import json
import os
import pickle
import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import regauge as rg
from regauge.cli import main
from regauge.online import archive

STATES = Path(__file__).parent / "states"


def reloaded(tracker):
    tracker.save("s")
    return rg.Tracker.load("s")


@pytest.fixture
def returns(prices):
    return np.log(prices.where(prices > 0)).diff()


@pytest.mark.parametrize("twin", [reloaded, copy.deepcopy, lambda t: pickle.loads(pickle.dumps(t))])
@pytest.mark.parametrize("stop", [0, 30, 105, 160])
@pytest.mark.parametrize(
    "settings",
    [
        {"half_life": float("inf"), "policy": "naive"},
        {"adaptive": True, "family": "nig", "portfolios": {"all": "equal", "$a/b": {"A": 1.0}}},
    ],
)
def test_a_copy_goes_on_to_the_same_bits(returns, twin, stop, settings):
    tracker = rg.Tracker(**settings)
    if stop:
        tracker.update_many(returns[:stop])
    other = twin(tracker)
    expected = tracker.update_many(returns[stop:])
    pd.testing.assert_frame_equal(other.update_many(returns[stop:]), expected, check_exact=True)


def test_labels_keep_their_types():
    labels = ("$x", 7, 1.5, ("a", 1), pd.Timestamp("2024-01-02"), datetime.date(2024, 1, 3), "é\n")
    tracker = rg.Tracker(portfolios={"p": {7: 1.0, ("a", 1): 2.0}})
    tracker.update(dict.fromkeys(labels, 0.01))
    other = reloaded(tracker)
    assert other.engine.labels == labels
    assert other.settings == tracker.settings
    tracker.update({frozenset(): 0.01})
    with pytest.raises(rg.InputError, match="cannot hold"):
        tracker.save("s")


def test_a_python_policy_must_be_given_again(returns):
    def policy(view):
        return rg.Rescale(view.scale, view.scale)

    tracker = rg.Tracker(policy=policy)
    tracker.update_many(returns[:80])
    with pytest.raises(rg.InputError, match="Give it again"):
        reloaded(tracker)
    row = returns.iloc[80]
    assert rg.Tracker.load("s", policy=policy).update(row).cv2 == tracker.update(row).cv2
    assert main(["inspect", "s"]) == 0


def test_settings_must_agree():
    rg.Tracker(half_life=21).save("s")
    assert rg.Tracker.load("s", half_life=21.0).half_life == 21
    for given in {"half_life": 63}, {"policy": print}:
        with pytest.raises(rg.InputError, match="was made with"):
            rg.Tracker.load("s", **given)


def test_no_cut_or_changed_byte_goes_unnoticed():
    sound = (STATES / "v1.state").read_bytes()
    for at in [*range(0, len(sound), 211), *range(len(sound) - 80, len(sound))]:
        for content in sound[:at], sound[:at] + bytes([sound[at] ^ 1]) + sound[at + 1 :]:
            Path("s").write_bytes(content)
            with pytest.raises(rg.InputError, match=r"checksum|not a regauge state"):
                rg.Tracker.load("s")


def test_a_newer_format_is_refused(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(archive, "FORMAT", archive.FORMAT + 1)
        rg.Tracker().save("s")
    with pytest.raises(rg.InputError, match="Upgrade"):
        rg.Tracker.load("s")


def test_a_failed_save_leaves_the_old_file_and_no_other(monkeypatch):
    rg.Tracker(half_life=21).save("s")

    def full(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="No space left"):
        rg.Tracker().save("s")
    assert rg.Tracker.load("s").half_life == 21
    assert os.listdir() == ["s"]


@pytest.mark.parametrize("file", sorted(STATES.glob("v*.state")), ids=lambda file: file.stem)
def test_every_released_format_still_loads(file):
    expected = json.loads(file.with_suffix(".json").read_text())
    step = rg.Tracker.load(file).score(expected["row"])
    got, scores = ({name: getattr(step, name) for name in expected["scores"]}, expected["scores"])
    if file.stem == "v1":  # Its scores are those of the adaptive model that the clocks go on from.
        for name in "log_density", "p_value":
            assert got.pop(name) == pytest.approx(scores.pop(name), abs=0.1)
    assert got == pytest.approx(scores, rel=0.25 if file.stem == "v1" else 1e-9)
    Path("s").write_bytes(file.read_bytes())
    with rg.Monitor("s") as monitor:
        assert monitor.update({"A": 100.0}, "2024-07-26")["status"] == "revised"
        assert monitor.update({"A": 100.0}, "2024-07-29")["n_assets"] == 1


def layout_of(file):
    """The path of each saved value, and each array's type and shape."""

    def paths(part, above):
        if isinstance(part, dict | list):
            for key, item in part.items() if isinstance(part, dict) else enumerate(part):
                yield from paths(item, (*above, key))
        yield above

    with np.load(file, allow_pickle=False) as members:
        header = json.loads(members["regauge-state.json"])
        arrays = {name: members[name] for name in members if not name.endswith(".json")}
    return {*paths(header, ()), *((name, a.dtype.str, a.shape) for name, a in arrays.items())}


def test_all_that_the_format_has_is_still_saved():
    runpy.run_path(str(STATES / "make.py"))["write"]("s")
    assert not layout_of(STATES / f"v{archive.FORMAT}.state") - layout_of("s"), (
        "A saved name is gone, or has another shape. Bump archive.FORMAT, migrate the old format "
        "in checkpoint.read, and add a sample with tests/monitor/states/make.py."
    )
