"""A tracker as a guest: beside other numba code, in many threads, interrupted, and for years."""

import copy
import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

import regauge as rg
from regauge._kernels.native import threads
from regauge.adapter.tracking import TrackerCore

BOOKS = {"portfolios": {"all": "equal", "first": {"A0": 1.0}}}


def run(code):
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_other_numba_code_compiles_beside_a_tracker():
    output = run("""
import numba, numpy as np, regauge as rg
from numba.experimental import jitclass

rg.Tracker().update_many(np.random.default_rng(0).normal(size=(99, 2)))

@jitclass([("x", numba.float64)])
class Box:
    def __init__(self, x):
        self.x = x

made = {}
exec("def double(pair): return len(pair) * pair[1] + pair[0]", made)
print(Box(2.0).x, numba.njit(made["double"])((1.0, 3.0)))
""")
    assert output.split() == ["2.0", "7.0"]


def test_only_the_blas_that_the_kernels_call_is_held(tmp_path):
    """A second OpenBLAS with the same symbols is loaded first, as `import scs` does."""
    output = run(f"""
import ctypes, importlib.util, pathlib, shutil
libs = pathlib.Path(importlib.util.find_spec("scipy").origin).parent.with_suffix(".libs")
if not libs.exists():
    raise SystemExit
copied = shutil.copytree(libs, {str(tmp_path / "other")!r})
own = next(pathlib.Path(copied).glob("*openblas*"))
content = own.read_bytes().replace(own.name.encode(), own.name.upper().encode())  # its soname
own.write_bytes(content)
ctypes.CDLL(str(own))

import numpy as np, regauge as rg, threadpoolctl

def policy(view):
    for each in threadpoolctl.threadpool_info():
        if each["user_api"] == "blas":
            print(pathlib.Path(each["filepath"]).parent.name, each["num_threads"], sep="=")
    return rg.Rescale()

tracker = rg.Tracker(policy=policy)
with threadpoolctl.threadpool_limits(2):
    tracker.update_many(np.random.default_rng(0).normal(size=(64, 2)))
""")
    if not output:
        pytest.skip("SciPy brings no OpenBLAS of its own here")
    assert set(output.split()) == {"other=2", "numpy.libs=2", "scipy.libs=1"}


def test_any_call_is_safe_beside_updates(draw, frame, hide, tmp_path):
    returns = frame(hide(draw(2500, 12), 0.02))
    rows, tracker, done = returns.to_numpy(), rg.Tracker(**BOOKS), threading.Event()
    tracker.update_many(returns[:100])
    alone = copy.deepcopy(tracker)
    calls = [
        lambda: tracker.p_value(-rows[0]),
        lambda: (tracker.score(rows[1]), tracker.explain(rows[2]), tracker.model.log_det),
        lambda: (tracker.eta, copy.deepcopy(tracker), tracker.save(tmp_path / "s"), repr(tracker)),
    ]

    def repeat(call):
        count = 0
        while not done.is_set():
            call()
            count += 1
        return count

    with ThreadPoolExecutor(len(calls)) as pool:
        counts = pool.map(repeat, calls)
        try:
            steps = [tracker.update(row).log_density for row in rows[100:]]
        finally:
            done.set()
        assert min(counts) > 0
    assert steps == alone.update_many(rows[100:]).log_density.tolist()
    assert tracker.score(rows[0])[2:7] == alone.score(rows[0])[2:7]


def test_updates_from_many_threads_are_each_learned_once(draw):
    rows, tracker = draw(2000, 6), rg.Tracker(half_life=np.inf, bad_ticks="keep", shrinkage=0)
    tracker.update_many(rows[:200])
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(tracker.update, rows[200:]))
    assert tracker.n_rows == 2000
    np.testing.assert_allclose(tracker.eta.x, rows.mean(axis=0), rtol=1e-7)


def assert_at_one_row(tracker, returns):
    """It goes on as one that was never stopped."""
    expected = rg.Tracker(**BOOKS).update_many(returns)[tracker.n_rows :]
    path = tracker.update_many(returns[tracker.n_rows :])
    pd.testing.assert_frame_equal(path, expected, check_exact=True)


def test_an_interrupt_at_any_line_leaves_all_parts_at_one_row(draw, frame):
    """The rows cross a portfolio's warm start, and bring more assets than the model has slots."""
    returns = frame(draw(130, 30))
    returns.iloc[:20, 0] = returns.iloc[:72, 8:] = np.nan
    start = rg.Tracker(**BOOKS)
    start.update_many(returns.iloc[:70, :8])
    files = tuple(os.sep + name + os.sep for name in ("online", "adapter"))

    def interrupted_at(line):
        tracker, left = copy.deepcopy(start), line

        def trace(frame, event, _):
            nonlocal left
            if not any(name in frame.f_code.co_filename for name in files):
                return None
            # A signal cannot come between the body of a `with` and its exit.
            left -= event == "call" or event == "return"
            if left == 0:
                raise KeyboardInterrupt
            return trace

        sys.settrace(trace)
        try:
            tracker.update_many(returns[70:100])
        except KeyboardInterrupt:
            return tracker
        finally:
            sys.settrace(None)
        return None

    reached, line = set(), 1
    while tracker := interrupted_at(line):
        reached.add(tracker.n_rows)
        assert_at_one_row(tracker, returns)
        line += 3
    assert len(reached) >= 4


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs a timer signal")
def test_a_signal_in_a_loop_of_updates_leaves_all_parts_at_one_row(draw, frame):
    returns = frame(draw(400, 4))
    rows, tracker = returns.to_numpy(), rg.Tracker(**BOOKS)
    tracker.update_many(returns[:100])
    before = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        for wait in np.random.default_rng(0).uniform(1e-5, 1e-4, 40):
            try:
                signal.setitimer(signal.ITIMER_REAL, wait)
                while True:
                    if tracker.n_rows < 390:
                        tracker.update(rows[tracker.n_rows])
            except KeyboardInterrupt:
                pass
    finally:
        signal.signal(signal.SIGALRM, before)
    assert_at_one_row(tracker, returns)


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs a timer signal")
@pytest.mark.parametrize("verb", ["update", "update_many"])
def test_no_interrupt_is_swallowed_without_openblas(draw, monkeypatch, verb):
    """As on macOS, where SciPy links Accelerate."""
    monkeypatch.setattr(threads.scipy_blas, "getter", 0)
    rows, tracker, caught = draw(300, 4), rg.Tracker(), 0
    tracker.update_many(rows[:100])
    learn, given = getattr(tracker, verb), rows if verb == "update" else rows[:, None]
    before = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        for at, wait in enumerate(np.random.default_rng(0).uniform(1e-5, 5e-4, 200), 100):
            try:
                signal.setitimer(signal.ITIMER_REAL, wait)
                while signal.getitimer(signal.ITIMER_REAL)[0]:
                    learn(given[at])
                time.sleep(0.05)
            except KeyboardInterrupt:
                caught += 1
    finally:
        signal.signal(signal.SIGALRM, before)
    assert caught == 200


def churning(n_rows, n_live, a_row):
    """Dicts of `n_live` assets, of which `a_row` are replaced on each row after the warm-up."""
    rng = np.random.default_rng(0)
    for t in range(n_rows):
        first = max(t - 70, 0) * a_row
        values = rng.standard_t(5, n_live).round(1) / 100
        yield {f"A{j}": value for j, value in enumerate(values.tolist(), first)}


def test_assets_at_rest_change_no_bit(tmp_path):
    rows = list(churning(260, 40, 2))
    rows += [row | {"A1": 0.0, "A0": 0.01 * t} for t, row in enumerate(rows[-15:])]  # they return
    rows += rows[75:95]
    expected = rg.Tracker(**BOOKS).trace(pd.DataFrame(rows))
    tracker, steps = rg.Tracker(**BOOKS), []
    for t, row in enumerate(rows[:-5]):
        steps.append(tracker.update(row).to_dict())
        if t == 250:
            assert len(tracker.engine.core.watched) < tracker.engine.width / 3
            tracker.save(tmp_path / "s")
            tracker = rg.Tracker.load(tmp_path / "s")
    path = pd.DataFrame(steps).astype(expected.path.dtypes)
    pd.testing.assert_frame_equal(path, expected.path[:-5], check_exact=True)
    twin, last = copy.deepcopy(tracker), tracker.trace(pd.DataFrame(rows[-5:]))
    for ours, theirs in zip(last, expected, strict=True):
        pd.testing.assert_frame_equal(ours, theirs[-5:].reset_index(drop=True), check_exact=True)
    by_position = pd.DataFrame(rows).to_numpy()[-5]
    assert twin.update(by_position).log_density == expected.path.log_density.iloc[-5]


def test_size_and_limit_follow_the_live_assets(tmp_path):
    tracker = rg.Tracker()
    *rows, last = churning(80, 30, 0)
    for t, row in enumerate(rows):  # at the end, thousands of labels that never trade
        tracker.update(row | {f"{t}.{j}": np.nan for j in range(4000 * (t >= 75))})
    assert tracker.update(last).n_assets == 30
    assert (tracker.engine.width, len(tracker.engine.core.watched)) == (16_030, 30)
    tracker.save(tmp_path / "s")
    assert (tmp_path / "s").stat().st_size < 100 * 16_030
    with pytest.raises(rg.InputError, match="10,020 assets"):
        tracker.update({f"B{j}": 0.01 for j in range(9990)})
    assert tracker.engine.width == 16_030


def test_a_frame_may_be_wider_than_the_limit_if_few_are_live_at_once(draw):
    rows = np.full((100, 12_000), np.nan)
    rows[:, ::400] = draw(100, 30)
    path = rg.Tracker().update_many(rows)
    assert path.log_density.equals(rg.Tracker().update_many(rows[:, ::400]).log_density)


def test_a_lack_of_memory_is_one_clear_error(draw, monkeypatch):
    def full(*_):
        raise MemoryError

    tracker = rg.Tracker()
    monkeypatch.setattr(TrackerCore, "start_from_fit", full)
    with pytest.raises(rg.InputError, match="not enough memory for 3 assets"):
        tracker.update_many(draw(99, 3))
    assert tracker.n_rows == 0


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_fork_waits_for_the_row_in_progress():
    output = run("""
import os, signal, threading, time, numpy as np, regauge as rg

inside = threading.Event()

def policy(view):
    if view.n_rows == 70:
        inside.set()
        time.sleep(0.3)
    return rg.Rescale()

tracker, rows = rg.Tracker(policy=policy), np.random.default_rng(0).normal(size=(80, 2))
threading.Thread(target=tracker.update_many, args=[rows]).start()
inside.wait()
if os.fork() == 0:
    signal.alarm(60)
    tracker.update(rows[0])
    print(tracker.n_rows, flush=True)
    os._exit(0)
os.wait()
print(tracker.n_rows)
""")
    assert output.split() == ["81", "80"]


def test_an_interrupt_anywhere_in_the_limit_on_blas_lifts_it():
    def interrupted_at(place):
        def trace(frame, event, _):
            nonlocal place
            place -= event == "call"
            if place == 0:
                raise KeyboardInterrupt

        sys.settrace(trace)
        try:
            with threads.one_blas_thread():
                pass
        except KeyboardInterrupt:
            return True
        finally:
            sys.settrace(None)
        return False

    with threads.one_blas_thread():
        assert threads.scipy_blas.holders == (threads.scipy_blas.getter != 0)
    place = 1
    while interrupted_at(place):
        assert threads.scipy_blas.holders == 0
        place += 1
    assert place > 4
