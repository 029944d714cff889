"""Names from users' files are shown, and no terminal acts on them."""

import csv
import io
import json
import re
import sys
import unicodedata
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import regauge as rg
from regauge.cli import main

# Clear the screen in two ways, set the title, overwrite the line, reverse it; rich's markup.
ACTIVE = "\x1b[2J\x9b2J\x1b]0;t\x07\x08\x7f\u202e"
NAMES = [f"{letter}{ACTIVE}[/b]:bomb:" for letter in "ABCD"] + ["E\rF\nG"]
FILE = f"p{ACTIVE}.csv"

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="it has no such file names")


@pytest.fixture(autouse=True)
def prices(tmp_path, monkeypatch):
    """With something to say of each asset: a bad tick, a twin, a crash and a listing."""
    monkeypatch.chdir(tmp_path)
    returns = rg.simulate(330, 5).returns.set_axis(NAMES, axis=1)
    returns.iloc[:, 3] = returns.iloc[:, 1]
    returns.iloc[-1, 2] = -0.12
    prices = 100 * np.exp(returns.cumsum())
    prices.iloc[200, 0] *= 100
    prices.iloc[220, 0] = 0
    prices.iloc[:-5, 4] = np.nan
    prices.to_csv(FILE)
    held = pd.Series(1e6, [*NAMES, f"Z{ACTIVE}"], name="amount")
    for file, book in ("book.csv", held), ("known.csv", held[NAMES]):
        book.rename_axis("asset").to_csv(file, quoting=csv.QUOTE_NONNUMERIC)
    return prices


def assert_is_text(output):
    assert {c for c in output if unicodedata.category(c) in ("Cc", "Cf")} <= {"\n"}
    assert not re.search(r"^G", output, re.M)


COMMANDS = {
    "inspect FILE": 0,
    "inspect FILE --json": 0,
    "replay FILE --out FILE.out": 0,
    "replay FILE --json": 0,
    "compare FILE": 0,
    "fit FILE": 0,
    "backtest FILE --positions known.csv": 0,
    "risk FILE --positions book.csv": 0,
    "monitor FILE --state FILE.state": 0,
    "monitor FILE --state s --positions book.csv": 0,
    "simulate -n 20 --out FILE.out": 0,
    "study FILE --columns X": 2,
    "replay FILE --columns X": 2,
    "replay FILE.lost": 2,
    "replay FILE --out FILE": 2,
}


@pytest.mark.parametrize("command", COMMANDS)
def test_a_command(command, capfd):
    code = main([word.replace("FILE", FILE) for word in command.split()])
    output = "".join(capfd.readouterr())
    assert code == COMMANDS[command], output
    assert_is_text(output)
    assert re.search(r"\\(x1b|u001b)\[2J", output)


def test_the_monitors_lines_keep_the_names_and_a_state_shows_them(capfd):
    assert main(["monitor", FILE, "--state", "s", "--output", "out", "--adaptive"]) == 0
    lines = Path("out").read_text("utf-8")
    assert_is_text(lines)
    assert json.loads(lines.splitlines()[-1])["cause"] == f"assets: {NAMES[2]}"
    assert main(["inspect", "s"]) == 0
    assert_is_text("".join(capfd.readouterr()))


def test_an_argument_too_many(capsys):
    with pytest.raises(SystemExit):
        main(["simulate", FILE])
    assert_is_text(capsys.readouterr().err)


def test_the_live_view_and_the_notices_above_it(monkeypatch):
    class Screen(io.StringIO):
        def isatty(self):
            return True

    screen = Screen()
    monkeypatch.setattr("rich._console", None)
    for name, value in ("COLUMNS", "400"), ("TERM", "xterm"):
        monkeypatch.setenv(name, value)
    for name in "stdout", "stderr":
        monkeypatch.setattr(sys, name, screen)
    assert main(["monitor", FILE, "--state", f"[b]{ACTIVE}"]) == 0
    drawn = re.sub(r"\x1b\[([\d;]*m|\?25[hl]|2K|1A)|\r(?=\x1b)", "", screen.getvalue())
    assert_is_text(drawn)
    assert r"C\x1b[2J\x9b2J\x1b]0;t\x07\x08\x7f\u202e[/b]:bomb:" in drawn


def test_a_table_stays_in_line(capsys):
    assert main(["inspect", FILE]) == 0
    rows = capsys.readouterr().out.splitlines()[-5:]
    assert len({re.search(r" \d{4}-", row).start() for row in rows}) == 1


def test_what_python_prints(caplog):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        returns = rg.read_returns(FILE)
        replay = rg.replay(returns, adaptive=True)
        tracker = replay.tracker
        results = [replay, tracker, tracker.forecast(), rg.fit_batch(returns)]
        results.append(tracker.risk({NAMES[4]: 1, NAMES[0]: 1, ACTIVE: 1}))
    with pytest.raises(rg.InputError) as error:
        rg.read_returns(FILE + "x")
    assert caught
    assert caplog.messages
    said = [*map(repr, results), *(str(each.message) for each in caught), str(error.value)]
    assert_is_text("\n".join(said + caplog.messages))


def test_ordinary_names_are_left_alone(capsys):
    names = ["Société\xa0Générale", "トヨタ\u3000自動車", "بانک\u200cملت"]
    rg.simulate(50, 3).returns.set_axis(names, axis=1).to_csv("plain.csv")
    assert main(["inspect", "plain.csv"]) == 0
    output = capsys.readouterr().out
    assert all(name in output for name in names)
