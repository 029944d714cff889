"""Alerts, and the ways in which they reach people: lines, exit codes, metrics and the view."""

import json
import math
from urllib.request import ProxyHandler, build_opener

import numpy as np
import pytest
from prometheus_client.parser import text_string_to_metric_families

import regauge as rg
from regauge.monitor.metrics import served
from regauge.monitor.output.records import line_of
from regauge.monitor.regime import Regime
from regauge.monitor.view import live_view
from regauge.strict_json import json_line

ODD = '[red]"\x1b[2J\n<b>'


def alerts_of(records, kind):
    return {
        at: a for at, record in enumerate(records) for a in record["alerts"] if a["kind"] == kind
    }


def test_a_surprise_names_its_asset_and_a_breach_its_portfolio():
    returns = rg.simulate(400, 6).returns.copy()
    returns.iloc[300, 2] = -0.2
    records = list(rg.Monitor(portfolios={"book": {"A3": 1.0}}).run(returns))
    surprises, breaches = alerts_of(records, "surprise"), alerts_of(records, "var_breach")
    assert [each["asset"] for each in surprises[300]["assets"]] == ["A3"]
    assert list(surprises) == [at for at, r in enumerate(records) if r["p_value"] < 0.01]
    assert (breaches[300]["portfolio"], breaches[300]["return"]) == ("book", -0.2)
    assert list(breaches) == [
        at for at, r in enumerate(records) if r["return_book"] < -r["var_book"]
    ]


def test_feed_faults(prices):
    frozen = prices.copy()
    frozen.iloc[180:190] = frozen.iloc[179]
    faults = alerts_of(list(rg.Monitor(kind="prices").run(frozen)), "feed")
    for at, words in (130, "wild value in A"), (140, "zero or below for C"), (184, "frozen"):
        assert words in faults[at]["message"]
    assert sum("retired D" in fault["message"] for fault in faults.values()) == 1


@pytest.mark.parametrize("adaptive", [False, True])
def test_a_doubling_of_volatility_is_a_change_of_regime(adaptive):
    found = 0
    for seed in range(20):
        returns = rg.simulate(420, 10, jump_at=400, seed=seed).returns.to_numpy()
        monitor = rg.Monitor(adaptive=adaptive, family="nig", alarm_level=0)
        changes = alerts_of(list(monitor.run(returns)), "regime")
        found += any(at >= 400 and each["direction"] == "up" for at, each in changes.items())
    assert found >= 19


def test_steady_rows_and_one_wild_row_are_no_change_of_regime():
    returns = rg.simulate(40_000, 10).returns.copy()
    returns.iloc[5000] *= 100
    sizes, regime = rg.Tracker().update_many(returns)["y_posterior"].tolist(), Regime()
    changes = np.flatnonzero([regime.update(y) is not None for y in sizes])
    assert len(changes) < len(returns) / 2000
    assert not ((changes >= 5000) & (changes < 5030)).any()


def test_the_detector_resumes_exactly():
    sizes = np.random.default_rng(0).lognormal(np.repeat([0, 2, 0], 100)).tolist()
    whole, resumed, changes = Regime(), Regime(), []
    for y in sizes:
        resumed = Regime(resumed.saved())
        changes.append(whole.update(y))
        assert resumed.update(y) == changes[-1]
    assert resumed.saved() == whole.saved()
    assert [change for change in changes if change] == ["up", "down"]


def test_the_exit_code_is_on_request(monitor, lines):
    assert monitor("prices.csv", state="a").code == 0
    assert monitor("prices.csv", "--alert-exit", state="b").code == 3
    assert monitor("prices.csv", "--alert-exit", state="b").code == 0
    assert monitor("prices.csv", "--alert-exit", "var_breach", state="c").code == 0


def test_lines_are_strict_json():
    line = json_line({"a": math.nan, "b": math.inf, "c": -math.inf, ODD: 0.1})
    assert json.loads(json_line({"alerts": [{"z": np.float64("inf")}]}))["alerts"] == [{"z": "inf"}]
    for value in math.nan, -math.inf, np.float64(0.5):
        assert line_of(record := {"a": value, "alerts": []}) == json_line(record)
    assert line.count(b"\n") == 1
    assert json.loads(line) == {"a": None, "b": "inf", "c": "-inf", ODD: 0.1}


def test_metrics(prices):
    monitor = rg.Monitor(kind="prices", portfolios={ODD: "equal"})
    last = list(monitor.run(prices))[-1]
    with served(monitor, 0, "127.0.0.1") as port:
        with build_opener(ProxyHandler({})).open(f"http://127.0.0.1:{port}/metrics") as page:
            families = text_string_to_metric_families(page.read().decode())
        with (
            pytest.raises(rg.InputError, match="--metrics-port"),
            served(monitor, port, "127.0.0.1"),
        ):
            pass
    values = {(s.name, *s.labels.values()): s.value for family in families for s in family.samples}
    assert values["regauge_rows_total", "learned"] == len(prices)
    assert values["regauge_portfolio_var", ODD] == last[f"var_{ODD}"]
    assert values[("regauge_cv2",)] == last["cv2"]


def test_the_view_shows_users_text_as_text(prices, capsys):
    monitor = rg.Monitor(kind="prices")
    with live_view(monitor, "[bold]s") as show:
        show(list(monitor.run(prices[:135].rename(columns={"A": ODD}))))
    screen = capsys.readouterr().out
    assert "\x1b[2J" not in screen
    for words in "[bold]s", r'[red]"\x1b[2J\n<b>', "135 learned", "p_value=":
        assert words in screen
