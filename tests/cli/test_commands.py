import json
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import regauge as rg
from regauge.cli import main

STREAMS = Path(__file__).parents[2] / "streams"
STEADY = STREAMS / "steady.csv"


@pytest.fixture
def run(capsys):
    def call(*words):
        code = main([str(word) for word in words])
        return code, *capsys.readouterr()

    return call


def strict(text):
    return json.loads(text, parse_constant=pytest.fail)


def test_the_demo(run, tmp_path):
    code, out, err = run(
        "compare", STREAMS / "ecb_rates.csv", "--half-life", 21, 63, "--out", tmp_path
    )
    assert code == 0
    assert "Verdict: use eta_consistent" in out
    assert "prices, turned into log returns" in err
    assert (tmp_path / "compare.png").read_bytes().startswith(b"\x89PNG")
    assert len(pd.read_csv(tmp_path / "summary.csv")) == 6


def test_replay_writes_the_path_that_python_gives(run, tmp_path):
    words = "--half-life", 40, "--adaptive", "--portfolios", "b=A1:0.6,A2:0.4", "--out", tmp_path
    assert run("replay", STEADY, "--first", 3, *words)[0] == 0
    tracker = rg.Tracker(half_life=40, adaptive=True, portfolios={"b": {"A1": 0.6, "A2": 0.4}})
    expected = tracker.update_many(rg.read_returns(STEADY, first=3)).select_dtypes(float)
    written = pd.read_csv(tmp_path / "path.csv", engine="pyarrow")
    pd.testing.assert_frame_equal(
        written[expected.columns], expected.reset_index(drop=True), check_exact=True
    )


def test_json_is_strict_and_spells_infinity(run, tmp_path):
    rows = rg.Mixture([0, 0], [0, 0], [[1e-6, 0], [0, 1e-6]], rg.GIG(-1.4, 0, 2)).rvs(3000, 0)
    pd.DataFrame(rows, columns=["a", "b"]).to_csv(tmp_path / "t.csv", index=False)
    summary = strict(run("fit", tmp_path / "t.csv", "--family", "ninvg", "--json")[1])["summary"]
    assert summary["cv2"] == "inf"
    assert summary["p"] == pytest.approx(-1.4, rel=0.15)
    forecasts = strict(run("backtest", STEADY, "--json")[1])["summary"]["forecasts"]
    assert forecasts[-1]["alarms_at_0.01"] is None


def test_simulate_then_score_against_the_truth(run, tmp_path):
    assert (
        run("simulate", "-n", 900, "-d", 3, "--rotation", 90, "--jump-at", 500, "--out", tmp_path)[
            0
        ]
        == 0
    )
    _, out, _ = run(
        "compare", tmp_path / "returns.csv", "--truth", tmp_path / "truth.csv", "--json"
    )
    expected = rg.compare(rg.simulate(900, 3, rotation=90, jump_at=500)).summary
    assert [row["regret"] for row in strict(out)["summary"]] == pytest.approx(
        expected.regret.tolist()
    )


def test_inspect(run):
    report = strict(run("inspect", STREAMS / "ecb_rates.csv", "--json")[1])
    franc = next(asset for asset in report["assets"] if asset["asset"] == "CHF")
    assert report["kind"] == "prices"
    assert "2015-01-15" in franc["suspect_on"]
    assert "(--kind)" in run("inspect", STREAMS / "ecb_rates.csv")[1]


@pytest.mark.parametrize("command", ["replay", "fit", "backtest"])
def test_names_stay_text_in_every_file(run, tmp_path, command):
    returns = rg.simulate(400, 3).returns.set_axis(["=1+1", "<script>", r"$\x$"], axis=1)
    returns.iloc[300, 1] = 5
    returns.to_csv(tmp_path / "in.csv")
    portfolio = [] if command == "fit" else ["--portfolios", r"<b>$\x$=<script>:1"]
    assert run(command, tmp_path / "in.csv", "--out", tmp_path / "out", *portfolio)[0] == 0
    page = (tmp_path / "out/report.html").read_text("utf-8")
    assert "&lt;script&gt;" in page
    assert not any(text in page for text in ("<script", "<b>", "http"))
    assert page.index('class="answer"') < page.index("data:image/png") < page.index("Settings")
    for file in (tmp_path / "out").glob("*.csv"):
        assert not pd.read_csv(file, header=None, dtype=str).stack().str.startswith("=").any()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["replay", "nowhere.csv"], "nowhere.csv"),
        (["replay", STEADY, "--half-life", "soon"], "half_life='soon'"),
        (["replay", STEADY, "--columns", "A9"], "A9"),
        (["fit", STEADY, "--family", "vg", "--gauge", "a_eq_b"], "no a_eq_b gauge"),
        (["compare", STEADY, "--half-life", 1, "--shrinkage", 0], "--shrinkage"),
        (["fit", STEADY, "--out", STEADY], "cannot write"),
        (["simulate", "--cv2", -1], "cv2=-1"),
    ],
)
def test_bad_input_gets_one_message(run, words, message):
    code, _, err = run(*words)
    assert code == 2
    assert err.count("error:") == 1
    assert message in err.splitlines()[-1]


def test_the_input_is_not_overwritten(run, tmp_path):
    file = tmp_path / "path.csv"
    file.write_bytes(STEADY.read_bytes())
    assert run("replay", file, "--out", tmp_path)[0] == 2
    assert file.read_bytes() == STEADY.read_bytes()


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "regauge", "replay", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "--half-life" in done.stdout
    assert not any(name in done.stderr for name in ("numpy", "pandas", "numba"))


@pytest.mark.parametrize(
    "words", [["backtest"], ["replay", "--nulls", 3, "--portfolios", "b=A1:1"]]
)
def test_trackers_on_one_history_give_a_notice_once(run, tmp_path, words):
    returns = rg.simulate(400, 3).returns.copy()
    returns.iloc[10, 1] = 5
    returns.to_csv(tmp_path / "in.csv")
    code, _, err = run(words[0], tmp_path / "in.csv", *words[1:])
    assert (code, err.count("were capped: A2.")) == (0, 1)
    assert "were capped: 1." not in err


def test_running_out_of_memory_gets_one_message(run, monkeypatch):
    def allocate(*_, **__):
        raise MemoryError

    monkeypatch.setattr(rg.Tracker, "trace", allocate)
    code, _, err = run("replay", STEADY)
    assert (code, err.count("error:")) == (2, 1)
    assert "out of memory" in err.splitlines()[-1]
