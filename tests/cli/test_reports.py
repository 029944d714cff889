"""A report opens with its answer, held against the data's past, and says the same everywhere."""

import html
import io
import json
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import regauge as rg
from regauge.analysis.prose import number
from regauge.cli import main
from regauge.report.page import as_html
from regauge.report.story import Section, Story
from regauge.report.text import as_text


def dated(rows):
    names = [f"A{i}" for i in range(rows.shape[1])]
    return pd.DataFrame(rows, pd.bdate_range("2015-01-01", periods=len(rows)), names)


def with_tails(*cv2s):
    parts = (rg.simulate(n, 4, cv2=cv2, kappa_lev=0, seed=n).returns for n, cv2 in cv2s)
    return dated(np.vstack(list(parts)))


def flat(text):
    return " ".join(text.split())


@pytest.fixture(scope="module")
def shocked():
    """A3 falls 12% on the third day from the end, and everything falls on day 400."""
    returns = with_tails((700, 0.2))
    returns.iloc[-3, 3], returns.iloc[400] = -0.12, -0.07
    return returns


@pytest.fixture
def file(shocked, tmp_path):
    shocked.to_csv(tmp_path / "in.csv")
    return str(tmp_path / "in.csv")


def test_a_number_keeps_its_digits_and_has_no_exponent():
    rng = np.random.default_rng(0)
    for value in rng.choice([-1, 1], 500) * 10 ** rng.uniform(-5, 12, 500):
        assert "e" not in number(value)
        assert float(number(value).replace(",", "")) == float(f"{value:.3g}")


@pytest.mark.parametrize(
    ("last_cv2", "words", "acts"), [(2.0, "high for this data", True), (0.1, "low for this", False)]
)
def test_tails_are_held_against_their_own_past(last_cv2, words, acts):
    result = rg.replay(with_tails((2500, 0.5), (300, last_cv2)), half_life=60)
    answer, advice = result.findings[:2]
    cv2 = result.path.cv2.dropna().to_numpy()
    beyond = (cv2[:-1] < cv2[-1] if acts else cv2[:-1] > cv2[-1]).mean()
    assert words in answer
    assert f"{min(beyond, 0.99):.0%} of past days" in answer
    assert ("Review any limit" in advice) == acts


def test_tails_are_not_held_against_days_with_far_fewer_assets():
    returns = dated(rg.simulate(1500, 12, kappa_lev=0).returns.to_numpy().copy())
    returns.iloc[:900, 3:] = np.nan
    result = rg.replay(returns, half_life=60)
    cv2 = result.path.cv2[result.path.n_assets == 12].to_numpy()
    rank = (cv2[:-1] < cv2[-1]).mean()
    assert f"{max(rank, 1 - rank):.0%} of past days with about as many" in result.findings[0]


def test_a_page_has_the_doubts_of_the_reader_without_the_folder(shocked, tmp_path):
    prices = 100 * np.exp(shocked.cumsum())
    prices.iloc[300:, 1] /= 4
    prices.to_csv(tmp_path / "prices.csv")
    assert main(["fit", str(tmp_path / "prices.csv"), "--out", str(tmp_path)]) == 0
    page = html.unescape((tmp_path / "report.html").read_text("utf-8"))
    assert re.search(r"<li>prices.csv: the move of 'A1' .* 4-for-1 split", page)
    assert tmp_path.name not in page


def test_the_histogram_of_a_fit_leaves_out_rows_of_a_few_assets(shocked):
    from regauge.analysis.skew import SkewTest
    from regauge.report.fit import charts
    from regauge.report.stories.fit import FitText

    returns = shocked.copy()
    returns.iloc[400], returns.iloc[401, 1:], returns.iloc[401, 0] = 0.01, np.nan, -0.06
    fit = rg.fit_batch(returns, bad_ticks="keep")
    axes = Figure().subplots(1, 2)
    charts(FitText(fit, returns, "simple", SkewTest(0.5, 1.0)))[0].plot(axes)
    assert axes[0].patches[0].get_x() == pytest.approx(returns.dropna().mean(axis=1).min())


def test_tails_that_are_nearly_normal_call_for_nothing_whatever_their_rank():
    rows = np.random.default_rng(0).standard_normal((1500, 10)) / 100
    answer, advice = rg.replay(dated(rows)).findings[:2]
    assert "about that of a normal law" in answer
    assert "Review" not in advice


def test_too_few_replays_do_not_deny_a_skew():
    said = flat(repr(rg.replay(rg.simulate(2000, 3), nulls=3)))
    assert "3 full replays cannot test" in said
    assert "cannot be told" not in said


def test_alarms_and_breaches_have_dates_and_causes(shocked):
    result = rg.replay(shocked, portfolios={"b": {"A0": 1e5, "A3": 1e6}})
    said, day, crash = repr(result), *(str(shocked.index[row].date()) for row in (-3, 400))
    usual = shocked["A3"].iloc[-253:-3].abs().mean()
    assert re.search(rf"{day} +1 .*A3 -12% \({0.12 / usual:.0f}×\)", said)
    assert re.search(rf"{crash} +\d+ +Broad: 0 rose, 4 fell", said)
    loss = 0.12e6 - 1e5 * shocked["A0"].iloc[-3]
    assert re.search(rf"{day} +{round(loss, -2):,.0f} +[\d,]+ +A3 \(", said)
    assert f"alarm of {day}" in result.findings[1]
    assert f"the VaR, on {day}" in result.findings[1]
    assert result.alarms.index.equals(result.path.index[result.path.p_value < 0.01])


def test_days_without_a_position_are_not_counted(shocked):
    book = pd.DataFrame({"A0": [1e6]}, shocked.index[[-101]])
    assert "of the 100 days on which" in flat(repr(rg.replay(shocked, portfolios={"b": book})))


def test_moves_are_shown_in_their_own_unit(shocked):
    assert "A3 -11% (" in repr(rg.replay(shocked, return_type="log"))
    assert "A3 -12 (" in repr(rg.replay(100 * shocked))
    assert "A3 -12% (" in repr(rg.replay(100 * shocked, return_type="percent"))


def test_a_fit_is_held_against_the_losses_of_its_history(tmp_path, capsys):
    returns = with_tails((3000, 0.6))
    returns.to_csv(tmp_path / "in.csv")
    assert main(["fit", str(tmp_path / "in.csv"), "--json"]) == 0
    answer = json.loads(capsys.readouterr().out)["findings"][0]
    seen, fitted, normal = map(float, re.findall(r"([\d.]+)%", answer))
    assert seen == pytest.approx(-100 * returns.mean(axis=1).quantile(0.01), abs=0.005)
    assert normal == pytest.approx(232.6 * returns.mean(axis=1).std(), rel=0.03)
    assert fitted == pytest.approx(seen, rel=0.08)
    assert "no measurable tendency" in answer


@pytest.mark.parametrize("command", ["replay", "compare", "fit"])
def test_the_terminal_and_the_page_say_the_same(file, tmp_path, capsys, command):
    assert main([command, file, "--json", "--out", str(tmp_path / "out")]) == 0
    findings = json.loads(capsys.readouterr().out)["findings"]
    assert main([command, file]) == 0
    terminal, page = capsys.readouterr().out, (tmp_path / "out/report.html").read_text("utf-8")
    words = html.unescape(re.sub("<[^>]*>", "", page[: page.index("<h2>Settings")]))
    assert flat(terminal).startswith(findings[0])
    assert all(finding in flat(terminal) and finding in words for finding in findings)
    assert not re.search(r"\de[-+]\d|\bnan\b", terminal + words)
    assert max(map(len, terminal.splitlines())) <= 100
    assert page.count("<img") == page.count('max-width: 36rem)" srcset') > 0


def test_files_are_written_although_the_reader_leaves(file, tmp_path, monkeypatch):
    class Closed(io.StringIO):
        def write(self, _):
            raise BrokenPipeError

        def fileno(self):
            return spare.fileno()

    with open(tmp_path / "spare", "wb") as spare:
        monkeypatch.setattr(sys, "stdout", Closed())
        assert main(["fit", file, "--out", str(tmp_path / "out")]) == 0
    assert (tmp_path / "out/report.html").exists()


def test_a_summary_needs_no_matplotlib(file):
    command = [sys.executable, "-X", "importtime", "-m", "regauge", "replay", file]
    assert (
        "matplotlib" not in subprocess.run(command, capture_output=True, check=True).stderr.decode()
    )


def test_a_table_too_wide_for_its_place_loses_nothing():
    def story(n):
        table = pd.DataFrame({"Figure": ["1,234"], "Words": ["a long cause " * 12]})
        return Story("Answer.", [Section("Title", [], pd.concat([table] * n, axis=1))])

    assert max(map(len, as_text(story(2)).splitlines())) <= 100
    assert as_text(story(2)).count("cause") == 24
    assert "data-heading" not in as_html(story(1))
    assert as_html(story(3)).count('data-heading="Words"') == 3


@pytest.mark.parametrize("command", ["replay", "fit"])
def test_nothing_is_said_of_tails_or_skew_if_all_ticks_are_coarse(command, tmp_path, capsys):
    levels = rg.simulate(600, 5, kappa_lev=0.3).returns.cumsum()
    tick = 2.5 * levels.diff().std()
    ((levels / tick).round() * tick).diff().iloc[1:].to_csv(tmp_path / "in.csv", index=False)
    assert main([command, str(tmp_path / "in.csv"), "--out", str(tmp_path / "out")]) == 0
    said = flat(capsys.readouterr().out)
    assert "tails and skew cannot be measured" in said
    assert not re.search("cv2 is|[Kk]appa is|tends to|nan", said)
