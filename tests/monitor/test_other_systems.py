"""The monitor on imitations of Windows and macOS."""

import errno
import math
import os
import signal
import stat
import sys
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import pytest
import windows

import regauge as rg
from regauge.cli import main
from regauge.monitor.feeds import sources
from regauge.monitor.persistence import saver, state_file
from regauge.online import archive, drive

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="imitates the others on Linux")


@pytest.fixture
def on_windows(no_sync):
    with pytest.MonkeyPatch.context() as patch:
        windows.imitate(patch)
        yield


@contextmanager
def held(file, seconds):
    """As a backup does."""
    with open(file, "rb") as stream:
        timer = threading.Timer(seconds, stream.close)
        timer.start()
        try:
            yield stream
        finally:
            timer.cancel()


@pytest.mark.usefixtures("no_sync")
def test_a_crash_a_resume_and_a_rewind_leave_the_same_bytes(monitor, prices, lines):
    def history(name):
        options = {"kind": "prices", "output": f"{name}.out", "save_every": math.inf}
        with rg.Monitor(name, **options) as first:
            list(first.run(prices[:80]))
        crashing = rg.Monitor(name, **options)
        list(crashing.run(prices[:130]))
        crashing.saver.release()
        for more in (), ("--rewind", lines[100][:10]):
            assert monitor("prices.csv", "--output", f"{name}.out", *more, state=name).code == 0
        return Path(f"{name}.out").read_bytes()

    expected = history("linux")
    with pytest.MonkeyPatch.context() as patch:
        windows.imitate(patch)
        assert history("windows") == expected
    assert expected.count(b"\n") == len(prices)


@pytest.mark.usefixtures("on_windows")
def test_a_pipe_is_read_to_its_end(monitor, lines, assert_replays):
    assert_replays(monitor(stdin="".join(lines)).records, "prices.csv")


@pytest.mark.usefixtures("on_windows")
@pytest.mark.parametrize("name", ["SIGINT", "SIGBREAK"])
def test_an_idle_pipe_holds_up_neither_a_save_nor_a_signal(lines, monkeypatch, name):
    monkeypatch.setattr(signal, "SIGBREAK", signal.SIGUSR1, raising=False)
    number, (source, sink) = getattr(signal, name), os.pipe()
    before, seen, ended = signal.signal(number, lambda *_: None), [], threading.Event()

    def wait_for(condition):
        deadline = time.monotonic() + 60
        while not condition() and time.monotonic() < deadline:
            time.sleep(0.02)
        seen.append(bool(condition()))

    def user():
        with open(sink, "w") as pipe:
            print("".join(lines[:11]), end="", file=pipe, flush=True)
            wait_for(lambda: 10 in state_file.checkpoints("s"))
            signal.raise_signal(number)
            wait_for(ended.is_set)

    thread = threading.Thread(target=user)
    with open(source) as stdin:
        monkeypatch.setattr(sys, "stdin", stdin)
        thread.start()
        code = main(["monitor", "--state", "s", "--output", "out", "--save-every", "0.3"])
        ended.set()
        thread.join()
    signal.signal(number, before)
    assert (code, seen) == (0, [True, True])


@pytest.mark.usefixtures("on_windows")
def test_the_reader_of_the_lines_leaves(lines, monkeypatch):
    source, sink = os.pipe()
    os.close(source)
    with open(sink, "w") as stdout:
        monkeypatch.setattr(sys, "stdout", stdout)
        assert main(["monitor", "prices.csv", "--state", "s"]) == 0
    assert rg.Tracker.load("s").n_rows > 0
    assert not Path("s.journal").exists()


@pytest.mark.usefixtures("on_windows")
def test_a_save_that_a_backup_holds_up_comes_later(prices, monkeypatch):
    monkeypatch.setattr(archive, "MOMENT", 0)
    monkeypatch.setattr(saver, "_HELD_PAUSE", 0)
    with rg.Monitor("s", kind="prices", save_every=0) as monitor:
        list(monitor.run(prices[:20]))
        before = Path("s").read_bytes()
        with open("s", "rb"):
            assert len(list(monitor.run(prices[20:25]))) == 5
            assert Path("s").read_bytes() == before
        list(monitor.run(prices[25:26]))
        assert max(state_file.checkpoints("s")) == 26


@pytest.mark.usefixtures("on_windows")
@pytest.mark.parametrize("file", ["s", "s.journal"])
def test_the_first_and_the_last_save_wait_for_a_backup(prices, monkeypatch, file):
    monkeypatch.setattr(archive, "MOMENT", 0)
    with rg.Monitor("s", kind="prices") as monitor:
        list(monitor.run(prices[:10]))
    monitor = rg.Monitor("s")
    with held("s", 0.3):
        list(monitor.run(prices[:20]))
    with held(file, 0.3):
        monitor.close()
    assert not Path("s.journal").exists()
    assert rg.Tracker.load("s").n_rows == 19


@pytest.mark.usefixtures("on_windows")
def test_a_backup_of_the_checkpoints_only_delays_their_thinning(prices):
    with rg.Monitor("s", kind="prices", save_every=0) as monitor:
        list(monitor.run(prices[:12]))
        streams = [path.open() for path in state_file.checkpoints("s").values()]
        list(monitor.run(prices[12:16]))
        assert len(state_file.checkpoints("s")) > state_file.MOST_CHECKPOINTS
        for stream in streams:
            stream.close()
    assert len(state_file.checkpoints("s")) == state_file.MOST_CHECKPOINTS


@pytest.mark.usefixtures("on_windows")
def test_a_tracker_outwaits_a_scanner_and_says_what_holds_it_up():
    tracker = rg.Tracker()
    tracker.save("s")
    with held("s", 0.05):
        tracker.save("s")
    with open("s"), pytest.raises(PermissionError, match="another program has it open"):
        tracker.save("s")
    assert os.listdir() == ["s"]


def lines_until_idle(feed):
    return [line for _ in range(4) for line in next(feed).whole]


def append(file, text):
    with open(file, "a") as stream:
        stream.write(text)


@pytest.mark.usefixtures("on_windows")
@pytest.mark.parametrize("rotation", ["rename", "replace", "delete", "truncate", "move away"])
def test_a_followed_file_is_rotated(rotation):
    append("f", "1\n2\n")
    feed = sources.followed("f")
    assert next(feed).whole == [b"1", b"2"]
    late = []
    if rotation == "rename":  # What the writer adds under either name is not lost.
        append("f", "3\n")
        os.rename("f", "f.1")
        append("f.1", "4\n")
        late = [b"3", b"4"]
    elif rotation == "replace":
        append("new", "")
        os.replace("new", "f")
    elif rotation == "delete":
        os.unlink("f")
    elif rotation == "truncate":
        os.truncate("f", 0)
    else:
        os.mkdir("old")
        os.rename("f", "old/f")
    assert lines_until_idle(feed) == late
    append("f", "5\n6\n7\n")
    assert lines_until_idle(feed) == [b"5", b"6", b"7"]
    feed.close()


@pytest.mark.usefixtures("on_windows")
def test_a_long_followed_file_is_read_whole():
    numbers = [b"%d" % n for n in range(30_000)]
    Path("f").write_bytes(b"\n".join(numbers) + b"\n")
    assert lines_until_idle(sources.followed("f")) == numbers


def test_names_that_differ_only_in_case_are_refused_for_new_files(monitor, lines):
    run = monitor("prices.csv", "--output", "S")
    assert (run.code, "both the state and the output" in run.err) == (2, True)


@pytest.mark.parametrize("is_supported", [True, False])
def test_macos_flushes_the_drive(monitor, lines, monkeypatch, is_supported):
    import fcntl

    flushed, synced = set(), set()

    def control(descriptor, command):
        assert command == fcntl.F_FULLFSYNC
        if not is_supported:
            raise OSError(errno.ENOTSUP, "Operation not supported")
        flushed.add(os.fstat(descriptor).st_ino)

    monkeypatch.setattr(drive, "sys", type("Mac", (), {"platform": "darwin"}))
    monkeypatch.setattr(fcntl, "F_FULLFSYNC", 51, raising=False)
    monkeypatch.setattr(fcntl, "fcntl", control)
    monkeypatch.setattr(os, "fsync", lambda descriptor: synced.add(os.fstat(descriptor).st_ino))
    assert monitor("prices.csv", "--output", "out").code == 0
    used, unused = (flushed, synced) if is_supported else (synced, flushed)
    assert {os.stat(file).st_ino for file in ("s", "out", ".")} <= used
    assert not unused


def test_a_network_drive_that_cannot_sync_a_folder(monitor, lines, monkeypatch):
    def sync(descriptor):
        if stat.S_ISDIR(os.fstat(descriptor).st_mode):
            raise OSError(errno.EINVAL, "Invalid argument")

    monkeypatch.setattr(os, "fsync", sync)
    assert monitor("prices.csv", "--output", "out").code == 0
