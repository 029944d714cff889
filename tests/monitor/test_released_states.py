"""State files that the released code wrote open whole, and go on much as they did there."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from monitor.states import released
from pinned import snapshots

import regauge as rg
from regauge.monitor.persistence.state import MonitorState


def eta_alone(then, now):
    """The model of an adaptive state is now the forecast's, which must start near the old one."""
    if then["is_warm"]:
        old, new = (np.array(each["model"]["sigma"]) for each in (then, now))
        np.testing.assert_allclose(np.sqrt(new.diagonal() / old.diagonal()), 1, atol=0.2)
        np.testing.assert_allclose(correlations(new), correlations(old), atol=0.15)
    return {part: then[part] for part in then if part not in ("model", "half_life")}


def correlations(matrix):
    return matrix / np.sqrt(np.outer(matrix.diagonal(), matrix.diagonal()))


@pytest.mark.parametrize("resave", [False, True], ids=["as released", "saved again"])
@pytest.mark.parametrize("name", released.SAMPLES)
def test_a_released_state_goes_on(name, resave):
    got, then = released.resume(name, resave), released.expected(name)
    kept = {part: then[part] for part in released.KEPT if part in then}
    if "adaptive" in name or name == "portfolios-log":
        kept["loaded"] = eta_alone(kept["loaded"], got["loaded"])
    snapshots.assert_holds(got, kept)
    snapshots.assert_holds(got, released.continuations()[name])


@pytest.mark.parametrize("name", ["nig", "vg", "unshrunk", "wide", "from-model", "one-asset"])
def test_its_kappa_has_an_error_that_holds_the_released_estimate(name):
    got, then = released.resume(name)["path"], released.expected(name)["path"]
    value, error = np.array(got["kappa_lev_debiased"]), np.array(got["kappa_lev_se"])
    assert np.all((error > 0) & (error < 2))
    assert np.all(np.abs(value - then["kappa_lev_debiased"])[:5] < 2 * error[:5])


def test_every_sample_is_in_format_1_and_is_tried():
    assert {file.stem for file in released.FOLDER.glob("*.state")} == released.SAMPLES.keys()
    for file in released.FOLDER.rglob("*.state"):
        with np.load(file) as archive:
            assert json.loads(archive["regauge-state.json"])["format"] == 1


# The rest shows that the samples were saved at the moments that their names claim.


def rows_with(kind, name):
    alerts = released.expected(name)["alerts"]
    return [t for t, found in enumerate(alerts) if any(alert["kind"] == kind for alert in found)]


@pytest.mark.parametrize(
    ("name", "detail", "within"),
    [
        ("about-to-retire", "retired A3", 10),
        ("on-probation", "listed A3", 9),
        ("on-probation-adaptive", "listed A3", 9),
        ("three-strikes", "wild value in A6", 2),
        ("reordered-assets", "listed A8", 9),
        ("outsized-run", "far too large", 1),
    ],
)
def test_an_event_is_under_way(name, detail, within):
    assert detail in "".join(released.expected(name)["path"]["detail"][:within])


def test_a_portfolio_is_still_warming_up():
    path = released.expected("portfolio-in-warm-up")["path"]
    assert np.isfinite([path["var_all"][0], path["var_late"][-1]]).all()
    assert np.isnan(path["var_late"][0])


@pytest.mark.parametrize("regime", released.REGIME_ALERT)
def test_the_regime_detector_is_part_of_the_way_to_an_alert(regime):
    first, *later = rows_with("regime", f"monitor-before-{regime}")
    assert first == 1
    assert later
    assert rows_with("regime", f"monitor-at-{regime}")[0] == later[0] - 2


def test_a_monitor_knows_its_old_rows():
    counts = released.expected("monitor-prices")["counts"]
    assert counts == {"learned": 60, "skipped": 119, "revised": 1, "rejected": 0}
    assert all(rows_with(kind, "monitor-prices") for kind in ("surprise", "var_breach", "feed"))
    assert rows_with("feed", "monitor-idle") == [1]
    assert released.expected("monitor-rewound")["counts"]["learned"] > 60


def test_the_output_of_a_killed_monitor_gets_each_row_once():
    assert len((released.FOLDER / "monitor-killed.jsonl").read_text().splitlines()) == 35
    times = [time for time, _ in released.expected("monitor-killed")["output"]["lines"]]
    assert len(times) == len(set(times)) == 90


@pytest.mark.parametrize("foreign", ["", "not a record\n"])
def test_a_rewind_drops_the_last_lines_of_a_killed_monitor(read_records, foreign):
    shutil.copy(released.FOLDER / "monitor-killed.state", "s")
    written = (released.FOLDER / "monitor-killed.jsonl").read_text()
    Path("out").write_text(written + foreign)
    with rg.Monitor("s", output="out", rewind="2100-01-01"):
        pass
    if foreign:
        assert Path("out").read_text() == written + foreign
    else:
        assert len(read_records("out")) == MonitorState.load("s", None).seen.rows < 35
