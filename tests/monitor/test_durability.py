"""A row whose line is out survives a crash, and the files beside a state keep its secrets."""

import errno
import json
import math
import os
import shutil
import stat
from pathlib import Path

import pytest

import regauge as rg
from regauge.cli import main
from regauge.monitor import disk
from regauge.monitor.output.output_file import OutputFile
from regauge.online import archive

pytestmark = pytest.mark.usefixtures("no_sync")


@pytest.fixture
def crashed(prices):
    """Leave the files as a kill after so many rows would: one is saved, the rest in the journal."""

    def crash(rows, **options):
        monitor = rg.Monitor("s", kind="prices", output="out", save_every=math.inf, **options)
        list(monitor.run(prices[:rows]))
        monitor.saver.release()

    return crash


@pytest.fixture
def go_on(monitor, lines):
    """Pipe in the rows from a position on."""

    def run(start, *args):
        done = monitor("--output", "out", *args, stdin="".join(lines[:1] + lines[start + 1 :]))
        assert done.code == 0
        return done

    return run


@pytest.fixture
def unbroken(monitor, lines):
    monitor("prices.csv", "--output", "whole.jsonl", state="whole")
    return Path("whole.jsonl").read_bytes()


def test_rows_are_not_sent_again(crashed, go_on, unbroken):
    crashed(120)
    go_on(120)
    assert Path("out").read_bytes() == unbroken
    assert Path("s").read_bytes() == Path("whole").read_bytes()
    assert not Path("s.journal").exists()


def test_a_loaded_tracker_has_the_rows_in_the_journal(prices):
    monitor = rg.Monitor("s", kind="prices", save_every=math.inf, portfolios={"all": "equal"})
    list(monitor.run(prices.iloc[:90, :-1]))
    list(monitor.run(prices[90:150]))  # with one more asset
    monitor.saver.release()
    loaded, row = rg.Tracker.load("s"), dict.fromkeys(prices.columns, 0.01)
    assert Path("s.journal").stat().st_size > 10_000
    assert (loaded.n_rows, loaded.assets) == (monitor.tracker.n_rows, monitor.tracker.assets)
    assert repr(loaded.update(row)) == repr(monitor.tracker.update(row))


def test_inspect_counts_the_journal_and_any_run_folds_it_in(crashed, monitor, lines, capfd):
    crashed(100)
    assert main(["inspect", "s", "--json"]) == 0
    facts = json.loads(capfd.readouterr().out)
    assert (facts["rows_learned"], facts["feed"]["rows_in_journal"]) == (99, 99)
    assert facts["feed"]["last"] == lines[100][:10]
    assert monitor(stdin="")[:2] == (0, [])
    assert rg.Tracker.load("s").n_rows == 99


@pytest.mark.parametrize("lost", [1, 100, 5000])
def test_an_output_that_was_cut_short_is_completed(crashed, go_on, unbroken, lost):
    crashed(120)
    os.truncate("out", os.path.getsize("out") - lost)
    go_on(120)
    assert Path("out").read_bytes() == unbroken


@pytest.mark.parametrize("kept", [0, 50, 95, 4000, 30_011])
def test_a_power_cut_that_leaves_the_output_ahead_of_the_journal(crashed, go_on, unbroken, kept):
    crashed(120)
    os.truncate("s.journal", kept)
    assert "Send those rows again" in go_on(0).err
    assert Path("out").read_bytes() == unbroken


def test_lines_of_rows_that_are_lost_and_never_come_again_stay(crashed, go_on, read_records):
    crashed(120)
    os.remove("s.journal")
    go_on(120)
    assert len(read_records("out")) == 200


@pytest.mark.parametrize("addition", [b"mine\n", b"mine", None], ids=["line", "part", "record"])
def test_what_is_added_after_a_kill_stays(crashed, go_on, unbroken, addition):
    crashed(120)
    addition = addition or b'{"time":"2000-09-30","status":"ok","alerts":[]}\n'
    before = Path("out").read_bytes()
    Path("out").write_bytes(before + addition)
    go_on(120)
    assert Path("out").read_bytes() == before + addition.strip() + b"\n" + unbroken[len(before) :]


def test_a_rewind_spares_a_record_that_was_added_under_a_running_monitor(prices, go_on):
    foreign = b'{"time":"2000-09-30","status":"ok","alerts":[]}\n'
    with rg.Monitor("s", kind="prices", output="out", save_every=math.inf) as monitor:
        list(monitor.run(prices[:50]))
        with open("out", "ab") as out:
            out.write(foreign)
        list(monitor.run(prices[50:100]))
    go_on(0, "--rewind", str(prices.index[20].date()))
    assert foreign in Path("out").read_bytes()


def test_a_rotation_after_a_kill_repeats_nothing(crashed, go_on, unbroken):
    crashed(120)
    os.rename("out", "out.1")
    go_on(120)
    assert Path("out.1").read_bytes() + Path("out").read_bytes() == unbroken


@pytest.mark.parametrize("killed", [False, True])
@pytest.mark.parametrize("how", ["rewind", "replay", "damage"])
def test_a_moved_folder_goes_back_as_before(
    crashed, go_on, unbroken, lines, monkeypatch, killed, how
):
    os.mkdir("old")
    monkeypatch.chdir("old")
    crashed(120)
    if not killed:
        go_on(120)
    monkeypatch.chdir("..")
    monkeypatch.chdir(shutil.move("old", "new"))
    if how == "replay":
        Path("past.csv").write_text("".join(lines[:91]))
        assert main(["replay", "past.csv", "--save-state", "s"]) == 0
        run = go_on(90)
    elif how == "damage":
        os.truncate("s", 1000)
        run = go_on(120, "--rewind", "2030-01-01")
    else:
        run = go_on(0, "--rewind", lines[90][:10])
    assert "twice" not in run.err
    assert Path("out").read_bytes() == unbroken


def test_a_copy_of_the_state_is_a_backup(monitor, crashed, go_on, lines, unbroken):
    monitor("--output", "out", stdin="".join(lines[:81]))
    shutil.copy("s", "backup")
    crashed(120)
    shutil.copy("backup", "s")
    go_on(80)
    assert Path("out").read_bytes() == unbroken


def test_faults_and_restated_prices_survive_a_kill(prices):
    halved = prices[["A", "C"]] / 2
    monitor = rg.Monitor("s", kind="prices", save_every=math.inf)
    list(monitor.run(2 * halved[:80]))
    assert [record["status"] for record in monitor.run(halved[:80])] == ["revised"]
    assert monitor.update({"A": "oops"}, "2001-01-01")["status"] == "rejected"
    monitor.saver.release()
    with rg.Monitor("s") as monitor:
        assert monitor.tracker.n_rows == 79
        assert len(monitor.state.seen.faults) == 81
        assert monitor.update(halved.iloc[80])["status"] == "ok"


def test_a_record_that_the_caller_did_not_finish_with_comes_again(prices):
    monitor = rg.Monitor("s", kind="prices")
    list(monitor.run(prices[:80]))
    record = next(monitor.run(prices[80:]))
    monitor.saver.release()
    with rg.Monitor("s") as monitor:
        again, _ = monitor.run(prices[:82])
    assert repr(again) == repr(record)
    assert (monitor.counts["learned"], monitor.tracker.n_rows) == (1, 81)


def test_a_row_whose_line_could_not_be_written_gets_it_later(prices, go_on, unbroken, monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device")

    with rg.Monitor("s", kind="prices", output="out") as monitor, monkeypatch.context() as patch:
        list(monitor.run(prices[:80]))
        patch.setattr(OutputFile, "append", full)
        with pytest.raises(OSError, match="No space"):
            monitor.update(prices.iloc[80])
    go_on(81)
    assert Path("out").read_bytes() == unbroken


@pytest.mark.parametrize("error", [rg.InputError, MemoryError])
def test_an_error_while_a_portfolio_starts(monitor, lines, monkeypatch, assert_replays, error):
    def fail(*_):
        raise error("The portfolio cannot start.")

    book = "--portfolios", "late=E:1"
    with monkeypatch.context() as patch:
        patch.setattr("regauge.adapter.tracking.followed", fail)
        runs = [monitor("prices.csv", *book) for _ in range(3)]
    assert [(run.code, bool(run.records)) for run in runs] == [(2, True), (2, False), (2, False)]
    records = runs[0].records + monitor("prices.csv").records
    assert_replays(records, "prices.csv", portfolios={"late": {"E": 1}})


@pytest.mark.skipif(os.name != "posix", reason="needs modes")
def test_files_beside_a_state_are_no_more_open_than_it(monitor, lines):
    monitor(stdin="".join([*lines[:70], "oops\n"]))
    os.chmod("s", 0o600)
    with rg.Monitor("s", output="out", rejects="new.rejects") as running:
        running.update({"A": "oops"})
        beside = [Path("out"), Path("new.rejects"), *Path().glob("*s.*"), *Path().glob("s.*/*")]
        modes = {path.name: stat.S_IMODE(path.stat().st_mode) for path in beside}
    del modes["prices.csv"]
    assert {"s.journal", "s.rejects", "s.history", ".s.lock"} < modes.keys()
    assert not [name for name, mode in modes.items() if mode & 0o077]


def test_a_failed_sync_is_raised_by_the_next_write():
    def fail():
        raise OSError(5, "Input/output error")

    syncer = disk.LateSync(fail)
    syncer.request()
    syncer._timer.join()
    with pytest.raises(OSError, match="Input/output"):
        syncer.request()


def test_one_file_under_two_names_is_refused(monitor, lines):
    os.link("prices.csv", "out")
    assert "both the input and the output" in monitor("prices.csv", "--output", "out").err
    assert "both the journal and the output" in monitor("--output", "s.journal").err


@pytest.mark.parametrize("resent", [False, True])
def test_a_state_that_is_parted_from_its_journal_says_so(monitor, prices, lines, caplog, resent):
    running = rg.Monitor("killed", kind="prices", save_every=math.inf)
    list(running.run(prices[:50]))
    running.saver.release()
    Path("killed").rename("s")
    rg.Tracker.load("s")
    assert "its journal is not beside it" in caplog.text
    run = monitor(
        "--alert-exit", "feed", stdin="".join([lines[0], *lines[1 if resent else 51 : 60]])
    )
    assert "Bring the journal along as s.journal" in run.err
    assert run.code == (0 if resent else 3)
    assert "journal" not in monitor("prices.csv").err


@pytest.mark.parametrize("file", ["s.journal", "out", "draft"])
def test_a_disk_that_fills_in_the_middle_of_a_run(
    prices, lines, monkeypatch, read_records, assert_replays, file
):
    def full(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    def write_half(descriptor, data, write=os.write):
        if not os.path.samestat(os.fstat(descriptor), os.stat(file)):
            return write(descriptor, data)
        return write(descriptor, data[: len(data) // 2] if len(data) > 99 else full())

    running = rg.Monitor("s", kind="prices", output="out")
    list(running.run(prices[:80]))
    with monkeypatch.context() as patch:
        patch.setattr(*((archive, "sync", full) if file == "draft" else (os, "write", write_half)))
        with pytest.raises(OSError, match="No space"), running:
            list(running.run(prices[80:90]))
    written = Path("out").read_text().count("\n")
    with rg.Monitor("s", output="out") as running:
        list(running.run(prices[written:]))
    assert_replays(read_records("out"), "prices.csv")
