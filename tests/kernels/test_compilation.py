"""numba's disk cache, and the kernels as plain Python."""

import os
import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import regauge as rg

CALLER = """
from tiny.callee import constant
from tiny.native.jit import entry

@entry
def answer():
    return constant()
"""
CALLEE = """
from tiny.native.jit import kernel

@kernel
def constant():
    return {}
"""
ASK = "from tiny.caller import answer; print(answer(), sum(answer.stats.cache_hits.values()))"

REPLAY = """
import pickle, sys
import regauge as rg
from regauge._kernels.run import run

assert not hasattr(run, "py_func")
rows, settings = pickle.load(sys.stdin.buffer)
trackers = [rg.Tracker(**each) for each in settings]
paths = [tracker.update_many(rows[:-1]) for tracker in trackers]
pickle.dump((paths, [tracker.update(rows[-1]) for tracker in trackers]), sys.stdout.buffer)
"""


def python(code, cwd=None, stdin=None, **variables):
    environment = {k: v for k, v in os.environ.items() if not k.startswith("NUMBA_")} | variables
    command = [sys.executable, "-B", "-W", "error", "-c", code]
    done = subprocess.run(command, cwd=cwd, env=environment, input=stdin, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout


@pytest.fixture
def tiny(tmp_path):
    """A package of two kernels in two files, with the real decorators."""
    package = tmp_path / "tiny"
    (package / "native").mkdir(parents=True)
    shutil.copy(Path(rg.__file__).parent / "_kernels/native/jit.py", package / "native")
    (package / "caller.py").write_text(CALLER)
    (package / "callee.py").write_text(CALLEE.format(1))
    return package


def test_the_cache_is_used_until_any_kernel_file_changes(tiny):
    assert python(ASK, tiny.parent).split() == [b"1", b"0"]
    assert python(ASK, tiny.parent).split() == [b"1", b"1"]
    (tiny / "callee.py").write_text(CALLEE.format(2))
    assert python(ASK, tiny.parent).split() == [b"2", b"0"]


def test_without_a_writable_folder_the_kernels_are_compiled_anew(tiny):
    # A file in a folder's place stops root too, which permissions would not.
    blocked = tiny / "__pycache__"
    blocked.touch()
    homes = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(blocked))
    assert python(ASK, tiny.parent, **homes).split() == [b"1", b"0"]
    assert not list(tiny.parent.rglob("*.nbi"))


def test_plain_python_gives_the_same_numbers(draw, hide, assert_columns):
    rows = hide(draw(110, 5), 0.05)
    rows[:55, 1], rows[75:, 2], rows[70], rows[72, 0] = np.nan, np.nan, 0, 4.6
    settings = [{"warmup": 50}, {"warmup": 50, "family": "gh", "gauge": "median", "shrinkage": 0}]
    answer = python(REPLAY, stdin=pickle.dumps((rows, settings)), NUMBA_DISABLE_JIT="1")
    for each, path, step in zip(settings, *pickle.loads(answer), strict=True):
        expected = rg.Tracker(**each).update_many(rows)
        assert path.status.equals(expected.status[:-1])
        tolerance = 1e-6 if each.get("family") == "gh" else 1e-9
        assert_columns(path, expected[:-1], tolerance, list(expected.select_dtypes("number")))
        assert step.log_density == pytest.approx(expected.log_density.iloc[-1], rel=tolerance)


def test_compiled_code_cannot_call_an_entry(tiny):
    """An entry's cache has its machine code alone, which a caller could not take in."""
    (tiny / "callee.py").write_text(CALLEE.format(1).replace("kernel", "entry"))
    ask = "import pytest; from tiny.caller import answer\n"
    python(ask + "with pytest.raises(TypeError, match='only Python'): answer()", tiny.parent)
