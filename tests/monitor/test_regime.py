"""The regime test, against river's and against what format 1 saved of it."""

import math

import numpy as np
import pytest
from river import drift

from regauge.monitor.migration import monitor_from_format_1
from regauge.monitor.regime import PageHinkley, Regime
from regauge.monitor.seen_rows import SeenRows

REST = {"ledger": SeenRows().saved(), "reading": {"decimal": ","}, "output": None}
SIZES = np.random.default_rng(0).lognormal(np.repeat([0, 2, 0], 100)).tolist()
CHANGES = [(107, "up"), (205, "down")]
OLD_NAMES = (
    "_drift_detected",
    "_x_mean",
    "_sum_increase",
    "_sum_decrease",
    "_min_increase",
    "_max_decrease",
)
# What version 0.1.0 saved after so many SIZES: before the test starts, on the way to a change,
# and on the row of one.
FORMAT_1 = {
    10: (
        [10, 0.0846798108553121, -0.06798202083165142, 0.5494304196515716],
        (False, [0.0, 0.0], 0.0, 0.0, math.inf, -math.inf),
    ),
    102: (
        [102, 0.13335358070815906, 0.7271213541341142, 1.0452459917324848],
        (
            False,
            [82.0, 0.204854841971],
            -45.2584989278,
            36.7415010722,
            -49.2681812362,
            36.7415010722,
        ),
    ),
    108: (
        [108, 0.22096299766450425, 1.5031650876533023, 1.1544505612638545],
        (
            True,
            [88.0, 0.291129109930],
            -40.9633567493,
            47.0366432507,
            -49.2681812362,
            47.0366432507,
        ),
    ),
}


def test_page_hinkley_finds_the_changes_that_rivers_does():
    rng = np.random.default_rng(1)
    values = rng.standard_t(4, 50_000) + np.repeat(rng.normal(0, 2, 500), 100)
    ours = PageHinkley()
    rivers = drift.PageHinkley(delta=0.5, threshold=8.0, alpha=1.0, min_instances=5)
    changes = 0
    for x in values.tolist():
        rivers.update(x)
        assert bool(ours.update(x)) == rivers.drift_detected
        changes += rivers.drift_detected
    assert changes > 300


@pytest.mark.parametrize("rows", FORMAT_1)
def test_format_1_goes_on_with_its_sums(rows):
    moments, sums = FORMAT_1[rows]
    detector = dict(zip(OLD_NAMES, sums, strict=True))
    old = REST | {"regime": {"moments": moments, "detector": detector}}
    new = monitor_from_format_1(old)
    assert new["reading"] == old["reading"]

    unbroken, resumed = Regime(), Regime(new["regime"])
    for y in SIZES[:rows]:
        unbroken.update(y)
    assert resumed.saved()["detector"] == pytest.approx(unbroken.saved()["detector"], abs=1e-9)
    found = [(at, way) for at in range(rows, len(SIZES)) if (way := resumed.update(SIZES[at]))]
    assert found == [change for change in CHANGES if change[0] >= rows]


def test_sums_under_unknown_names_start_anew(caplog):
    old = REST | {"regime": {"moments": FORMAT_1[102][0], "detector": {"_other": 1.0}}}
    assert monitor_from_format_1(old)["regime"]["detector"] == Regime().saved()["detector"]
    assert "starts anew" in caplog.text
