"""Bad rows are set aside, bad set-ups are refused, and the last good state stays."""

import json
import os
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import regauge as rg
from regauge.cli import main
from regauge.monitor.feeds import sources

DAMAGE = {
    "text": ("{day},1.5,oops,3,4,5", "column 'B': 'oops' is not a finite number"),
    "infinite": ("{day},1.5,inf,3,4,5", "not a finite number"),
    "underscore": ("{day},1.5,1_0,3,4,5", "not a finite number"),
    "short": ("{day},1.5,2.5", "has 3 cell(s) where the table has 6"),
    "long": ("{day},1.5,2,3,4,5,6", "has 7 cell(s)"),
    "date": ("2000-13-45,1.5,2,3,4,5", "cannot be read as a date"),
    "quote": ('{day},1.5,"2,3,4,5', "line 82"),
    "noise": ("connection reset", "line 82"),
    "future": ("2999-01-01,1.5,2,3,4,5", "far in the future"),
}


@pytest.mark.parametrize("piped", [True, False])
@pytest.mark.parametrize("name", DAMAGE)
def test_a_malformed_row_is_kept_once(monitor, lines, name, piped, read_records, assert_replays):
    bad, words = DAMAGE[name]
    bad = bad.format(day=lines[81][:10])
    Path("clean.csv").write_text("".join(lines[:81] + lines[82:]))
    Path("f.csv").write_text(text := "".join([*lines[:81], bad + "\n", *lines[82:]]))
    run = monitor(stdin=text) if piped else monitor("f.csv")
    assert run.code == 0
    assert_replays(run.records, "clean.csv")
    (record,) = (record for record in run.records if record["status"] == "rejected")
    assert words in record["alerts"][0]["message"]
    assert (monitor(stdin=text) if piped else monitor("f.csv")).records == []
    (kept,) = read_records("s.rejects")
    assert kept["text"] == bad or (name, piped) == ("future", False)


@pytest.mark.parametrize("piped", [True, False])
@pytest.mark.parametrize("name", ["text", "infinite", "short"])
def test_a_damaged_day_is_learned_once_it_is_mended(monitor, lines, name, piped, assert_replays):
    def day(line):
        Path("f.csv").write_text(lines[0] + line)
        return monitor(stdin=lines[0] + line) if piped else monitor("f.csv")

    records = monitor(stdin="".join(lines[:81])).records
    run = day(DAMAGE[name][0].format(day=lines[81][:10]) + "\n")
    assert [record["status"] for record in run.records] == ["rejected"]
    records += day(lines[81]).records
    assert_replays(records + monitor("prices.csv").records, "prices.csv")


def test_bad_json_lines(monitor):
    bad = [
        b'{"date": "2024-01-03", "A": 0.0',
        b"[1]",
        b"\xff",
        b'{"A": 0.1}',
        b'{"date": 5, "A": 0.1}',
    ]
    bad += [
        b'{"date": "2024-01-03", %s}' % cell
        for cell in (b'"A": true', b'"A": 1e60', b'"ping": 1', b'"A": Infinity', b'"\\ud800": 1')
    ]
    good = b'{"date": "2024-01-0%d", "A": "-1.5%%", "B": null}'
    run = monitor("--kind", "returns", stdin=b"\n".join([good % 2, *bad, good % 3]))
    assert [r["status"] for r in run.records] == ["warmup", *["rejected"] * len(bad), "warmup"]
    assert rg.Tracker.load("s").engine.held[1][0] == -0.015


def test_a_late_row_is_rejected_and_a_repeat_is_skipped(monitor, lines):
    run = monitor(stdin="".join([*lines[:5], lines[6], lines[5], lines[6], lines[7]]))
    assert [record["status"] for record in run.records][-3:] == ["warmup", "rejected", "warmup"]
    assert "6 learned, 1 skipped, 1 rejected" in run.err


def test_a_new_header_may_bring_other_columns(monitor, prices, lines, assert_replays):
    first, second = prices[:100].drop(columns="E"), prices[100:].iloc[:, ::-1]
    text = first[:50].to_csv() + first[50:].to_csv() + second.to_csv()
    assert_replays(monitor(stdin=text).records, "prices.csv")
    Path("f.csv").write_text(prices[:100].to_csv() + prices[100:][list("BACDE")].to_csv())
    assert "line 102: names the columns anew" in monitor("f.csv", state="t").err


def test_rows_cut_off_by_a_second_table_raise_an_alert(monitor, lines):
    Path("f.csv").write_text("".join([*lines[:50], "\nerror,try again\n", *lines[50:]]))
    assert "another table" in monitor("f.csv").records[-1]["alerts"][0]["message"]


@pytest.mark.parametrize(
    ("args", "stdin", "words"),
    [
        (["--half-life", "5"], "", "was made with half_life='auto', not 5"),
        (["--kind", "returns"], "", "follows prices"),
        ([], "date,X,Y\n2024-01-02,100.5,101\n", "the state's assets are A, B"),
        ([], "A,B\n100.5,101\n", "has no dates"),
        ([], "date,A,B\n2024-01-02,-0.01,0.02\n2024-01-03,0.01,-0.02\n", "looks like returns"),
        (["prices.csv", "--output", "prices.csv"], "", "both the input and the output"),
        (["--output", "s"], "", "both the state and the output"),
        (["--output", "s.history/000000000000.state"], "", "is a state"),
        (["--rewind", "soon"], "", "is not a time"),
        (["--alarm-level", "5"], "", "alarm_level"),
        (["missing.csv"], "", "cannot be opened"),
        (["f.xlsx", "--follow"], "", "--follow takes"),
    ],
)
def test_a_bad_set_up_changes_nothing(monitor, lines, args, stdin, words):
    monitor(stdin="".join(lines[:70]))
    before = Path("s").read_bytes()
    run = monitor(*args, stdin=stdin)
    assert (run.code, run.records, run.err.count("\n")) == (2, [], 1)
    assert words in run.err
    assert Path("s").read_bytes() == before


def test_a_mistyped_first_run_does_not_bind_the_next(monitor, lines):
    assert monitor("prices.csv", "--portfolios", "book=Z:1").code == 2
    assert monitor("prices.csv", "--portfolios", "book=A:1").code == 0


def test_a_second_monitor_is_refused(monitor, lines):
    with rg.Monitor("s"):
        assert "Another monitor" in monitor("prices.csv").err
        assert main(["replay", "prices.csv", "--save-state", "s"]) == 2
    assert monitor("prices.csv").code == 0


def test_a_damaged_state_is_left_alone_until_a_rewind(monitor, lines, assert_replays):
    records = monitor(stdin="".join(lines[:70])).records
    os.truncate("s", 1000)
    assert "checksum" in monitor("prices.csv").err
    assert os.path.getsize("s") == 1000
    assert_replays(records + monitor("prices.csv", "--rewind", "2030-01-01").records, "prices.csv")


@pytest.mark.parametrize("room", [1000, 120_000], ids=["for the state", "for the output"])
def test_a_full_disk(monitor, spawn, lines, room, read_records, assert_replays):
    resource = pytest.importorskip("resource")
    monitor("--output", "out", stdin="".join(lines[:170]))
    process = spawn(
        "prices.csv",
        *("--output", "out"),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
    )
    error = process.communicate()[1].decode()
    assert (process.returncode, error.count("\n")) == (2, 1)
    assert f"cannot write {'s' if room == 1000 else 'out'}: File too large" in error
    assert monitor("prices.csv", "--output", "out").code == 0
    assert_replays(read_records("out"), "prices.csv")


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_rows_whose_lines_cannot_be_printed_do_not_count_as_seen(monitor, spawn, lines):
    with open("/dev/full", "w") as full:
        process = spawn("prices.csv", stdout=full)
    assert b"No space left" in process.communicate()[1]
    assert len(monitor("prices.csv").records) == len(lines) - 1


def test_lines_that_are_not_ours_stay_in_the_output(monitor, lines):
    Path("out").write_text("mine")
    monitor("--output", "out", stdin="".join(lines[:3]))
    with open("out", "a") as out:
        out.write("also mine\n")
    monitor("--output", "out", stdin="".join(lines[:4]))
    written = Path("out").read_text().splitlines()
    assert (written[0], written[3], len(written)) == ("mine", "also mine", 5)


def test_a_row_that_is_broken_off_is_not_saved(prices, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    with rg.Monitor("s", kind="prices", save_every=0) as monitor:
        list(monitor.run(prices[:70]))
        monkeypatch.setattr(monitor.state.regime, "update", interrupt)
        with pytest.raises(KeyboardInterrupt):
            monitor.update(prices.iloc[70])
        with pytest.raises(rg.InputError, match="broken off"):
            monitor.update(prices.iloc[71])
    assert rg.Tracker.load("s").n_rows == 69


def test_inspect_explains_a_state(monitor, lines, capfd):
    monitor("prices.csv", "--half-life", "inf")
    assert main(["inspect", "s", "--json"]) == 0
    facts = json.loads(capfd.readouterr().out)
    assert (facts["feed"]["last"], facts["settings"]["half_life"]) == (lines[-1][:10], "inf")
    assert main(["inspect", "s"]) == 0
    assert "kind=prices" in capfd.readouterr().out


@pytest.mark.parametrize("piped", [True, False])
@pytest.mark.parametrize(
    ("text", "code", "statuses"),
    [
        ("date,A,B,C,D\n2024-01-02,,,,\n", 0, ["empty"]),
        ("DATE,A\n2024-01-02,.\n", 0, ["empty"]),
        ("DATE,A\n20240102,.\n", 0, ["empty"]),
        ("date;A;B\n2024-01-02;NA;NA\n2024-01-03;;\n", 0, ["empty"] * 2),
        ("date,A,B,C,D\n", 0, []),
        ("Daily prices\n\ndate,A,B\n", 0, []),
        ("date,X,Y\n2024-01-02,,\n", 2, []),
        ("date,A,B\nToo many requests\n", 2, []),
        ("Closed on\n2024-01-02,\n", 2, []),
        ("<html>date,A,B</html>\n", 2, []),
    ],
)
def test_a_day_without_values(monitor, lines, text, code, statuses, piped):
    monitor(stdin="".join(lines[:70]))
    Path("f.csv").write_text(text)
    run = monitor(stdin=text) if piped else monitor("f.csv")
    assert (run.code, [record["status"] for record in run.records]) == (code, statuses)


def test_a_file_without_rows_must_have_the_feeds_header(monitor, lines):
    Path("header.csv").write_text(lines[0])
    assert monitor("header.csv").code == 2
    monitor(stdin="".join(lines[:70]))
    for text in "date,X,Y\n", "Too many requests\n", "":
        Path("f.csv").write_text(text)
        assert monitor("f.csv").code == 2
    assert len(monitor("header.csv", "prices.csv").records) == len(lines) - 70


def test_an_asset_that_is_named_by_its_file(monitor, prices):
    bars = prices[["A", "C"]].set_axis(["Open", "Close"], axis=1)
    bars[:80].to_csv("aapl_0101.csv")
    bars[:81].to_csv("aapl_0102.csv")
    monitor("aapl_0101.csv")
    run = monitor("aapl_0102.csv")
    assert (run.code, run.records) == (2, [])
    assert "taken from the file's name" in run.err
    os.replace("aapl_0102.csv", "aapl_0101.csv")
    assert len(monitor("aapl_0101.csv").records) == 1
    prices[["A"]].to_csv("A.csv")
    assert "its header" in monitor("A.csv").err


def test_json_lines_in_several_or_packed_files_are_sent_to_a_pipe(monitor, prices):
    for file in "a.jsonl", "b.jsonl", "c.jsonl.gz":
        prices.reset_index().to_json(file, orient="records", lines=True, date_format="iso")
    for files in ["a.jsonl", "b.jsonl"], ["c.jsonl.gz"]:
        run = monitor(*files)
        assert run.code == 2
        assert "one uncompressed file or from a pipe" in run.err


def test_a_second_table_of_the_same_dates_is_only_a_notice(monitor, lines):
    Path("f.csv").write_text("".join([*lines[:50], "\n\n  Equal weights\n", *lines[:50]]))
    run = monitor("f.csv")
    assert "left out what follows the table" in run.err
    assert (len(run.records), "rejected" in run.err) == (49, False)
    Path("f.csv").write_text("".join([*lines[:50], "\n\n  Equal weights\n", *lines[:51]]))
    assert [record["status"] for record in monitor("f.csv").records] == ["rejected"]
    Path("f.csv").write_text("".join([*lines[:50], lines[50][:15] + "\n"]))
    assert [record["status"] for record in monitor("f.csv").records] == ["rejected"]


@pytest.mark.parametrize("assets", ["BACDE", "ABCD", "BCD"])
def test_a_new_header_may_arrive_with_the_first_rows(monitor, prices, assert_replays, assets):
    first, second = prices[:30], prices[30:80][list(assets)]
    pd.concat([first, second]).to_csv("whole.csv")
    assert_replays(monitor(stdin=first.to_csv() + second.to_csv()).records, "whole.csv")


def test_a_new_header_over_unnamed_dates_may_keep_only_one_asset(monitor, prices, assert_replays):
    first, second = prices[:30][["A", "B"]], prices[30:80][["C", "A"]]
    pd.concat([first, second]).to_csv("whole.csv")
    text = "".join(part.rename_axis(None).to_csv() for part in (first, second))
    assert_replays(monitor(stdin=text).records, "whole.csv")


@pytest.mark.parametrize("piped", [False, True])
def test_joined_exports_each_start_with_a_byte_order_mark(
    monitor, prices, lines, assert_replays, piped
):
    text = "".join("\ufeff" + part.to_csv() for part in (prices[:50], prices[50:]))
    Path("f.csv").write_text(text)
    assert_replays((monitor(stdin=text) if piped else monitor("f.csv")).records, "prices.csv")


def _as_json(frame):
    rows = frame.to_dict("index").items()
    return "".join(json.dumps({"date": time, **row}) + "\n" for time, row in rows)


@pytest.mark.usefixtures("no_sync")
@pytest.mark.parametrize(
    ("way", "stamp"),
    [
        *product(["file", "csv", "json", "slow csv", "slow json"], ["0", "30000"]),
        *product(["unnamed file", "slow unnamed csv"], ["30000", "#VALUE!"]),
    ],
)
def test_a_runs_first_stamp_that_is_no_date_costs_its_own_row(
    monitor, prices, assert_replays, monkeypatch, way, stamp
):
    days = prices[:80].set_axis(prices.index[:80].strftime("%Y-%m-%d"))
    days = days.rename_axis(None if "unnamed" in way else "date")
    days.drop(days.index[70]).to_csv("good.csv")
    records = monitor(stdin=days[:70].to_csv()).records
    rest = days[70:].rename({days.index[70]: stamp})
    text = _as_json(rest) if "json" in way else rest.to_csv()
    if "slow" in way:
        arrivals = [sources.Lines([line]) for line in text.encode().splitlines()]
        arrivals.append(sources.Lines([], ends_file=True))
        monkeypatch.setattr(sources, "lines_of", lambda _: iter(arrivals))
    Path("f.csv").write_text(text)
    run = monitor("f.csv") if "file" in way else monitor(stdin=text)
    assert run.code == 0
    assert_replays(records + run.records, "good.csv")


@pytest.mark.parametrize("kind", ["prices", "levels"])
def test_returns_that_were_made_here_are_not_taken_for_prices(monitor, capfd, kind):
    """An index of cash at high rates: its changes wander as a price does."""
    rate = 0.1 + 0.002 * np.random.default_rng(0).standard_normal(90).cumsum()
    months = pd.date_range("2000-01-31", periods=90, freq="ME", name="date")
    pd.DataFrame({"cash": 100 * np.exp(rate.cumsum())}, months).to_csv("f.csv")
    run = monitor("f.csv", "--kind", kind)
    assert (run.code, len(run.records)) == (0, 90)
    assert "look like" not in run.err
    for command in "replay", "fit":
        assert main([command, "f.csv", "--kind", kind]) == 0
        assert "look like" not in capfd.readouterr().err
    assert main(["replay", "f.csv", "--kind", kind, "--price-like", "refuse"]) == 2
    assert monitor("f.csv", "--kind", kind, "--price-like", "refuse", state="t").code == 2


def test_lines_of_stale_quotes_are_not_repeated_after_a_restore(monitor, prices):
    pegged = prices[:100].copy()
    pegged.iloc[70:90, 2] = pegged.iloc[70, 2]
    monitor("--output", "o", stdin=pegged[:70].to_csv())
    backup = Path("s").read_bytes()
    monitor("--output", "o", stdin=pegged.to_csv())
    whole = Path("o").read_text()
    assert '"status":"stale"' in whole
    Path("s").write_bytes(backup)
    monitor("--output", "o", stdin=pegged.to_csv())
    assert Path("o").read_text() == whole
