"""Feeds whose assets come and go."""

import numpy as np

import regauge as rg


def test_the_tracker_is_given_only_the_assets_in_the_feed(monkeypatch):
    returns = rg.simulate(600, 4).returns.to_numpy().tolist()
    rows = [{f"A{t // 40 + j}": x for j, x in enumerate(row)} for t, row in enumerate(returns)]
    tracker = rg.Tracker()
    expected = [tracker.update(row).log_density for row in rows]
    widths, update = set(), rg.Tracker.update

    def counting(self, row, time=None):
        widths.add(len(row))
        return update(self, row, time)

    monkeypatch.setattr(rg.Tracker, "update", counting)
    found = [record["log_density"] for record in rg.Monitor().run(rows)]
    np.testing.assert_array_equal(found, expected)
    assert widths == {4}


def test_a_surprise_on_the_row_that_brings_a_new_asset():
    monitor = rg.Monitor()
    list(monitor.run(rg.simulate(300, 3).returns))
    record = monitor.update({"new": 0.01, "A1": 0.0, "A2": -0.2, "A3": 0.0}, "2024-01-02")
    (surprise,) = (alert for alert in record["alerts"] if alert["kind"] == "surprise")
    assert surprise["assets"][0]["asset"] == "A2"
