"""The samples in format1/: how each was made, and how it is taken up again.

Commit 35daf7c wrote them, each with a snapshot of what it then made of the file. No later code
can, so they stay as they are. To add one, use that commit:

    git archive --prefix=released/ 35daf7c src | tar -x -C out
    PYTHONPATH=out/released/src:tests python -m monitor.states.released NAME...
"""

import json
import math
import os
import shutil
import sys
import tempfile
from contextlib import chdir
from dataclasses import dataclass, field
from datetime import date
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from pinned import markets, snapshots
from pinned.cases import FAMILIES, KEEP, given_model, harmonic, monthly

import regauge as rg
from regauge.cli import main

FOLDER = Path(__file__).with_name("format1")
CONTINUED = Path(__file__).with_name("continued.json.gz")
"""It is written anew with the other pins: `python -m pinned.make continued`."""

KEPT = ("loaded", "counts")
"""The parts of a snapshot that no change of the model may move."""

STATE, OUTPUT = Path("sample.state"), Path("sample.jsonl")
"""In the working directory."""

NEXT_ROWS = 60
SETTINGS = (
    *("family", "policy", "gauge", "half_life", "warmup", "shrinkage", "alpha_min", "closed_rows"),
    *("stale_runs", "bad_ticks", "cosine_lag", "adaptive", "portfolios", "var_level"),
    "return_type",
)


def _plain(setting):
    if hasattr(setting, "items"):
        return [[repr(key), _plain(value)] for key, value in setting.items()]
    return "callable" if callable(setting) else setting


def _facts(tracker):
    settings = {name: _plain(getattr(tracker.settings, name)) for name in SETTINGS}
    return snapshots.of_tracker(tracker) | {"settings": settings}


def _rows_of(table):
    """Dicts, so that labels of any type arrive as they are."""
    return [dict(zip(table.columns, row, strict=True)) for row in table.to_numpy().tolist()]


@dataclass
class SavedTracker:
    """A tracker that was saved after `cut` of the rows."""

    rows: list
    cut: int
    settings: dict = field(default_factory=dict)
    model: rg.Mixture | None = None

    def make(self):
        if self.model is None:
            tracker = rg.Tracker(**self.settings)
        else:
            tracker = rg.Tracker.from_model(self.model, **self.settings)
        for row in self.rows[: self.cut]:
            tracker.update(row)
        tracker.save(STATE)

    def resume(self, resave):
        python = {name: value for name, value in self.settings.items() if callable(value)}
        tracker = rg.Tracker.load(STATE, **python)
        if resave:
            tracker.save(STATE)
            tracker = rg.Tracker.load(STATE, **python)
        loaded = _facts(tracker)
        stop = max(self.cut, 63) + NEXT_ROWS  # past the end of a warm-up
        path = snapshots.path_of(map(tracker.update, self.rows[self.cut : stop]))
        return {"loaded": loaded, "path": snapshots.of_path(path), "end": _facts(tracker)}


def _of_records(records):
    """The wording of an alert is left free."""
    steps = pd.DataFrame([record for record in records if "n_assets" in record])
    numbers = [name for name in steps if name.startswith((*snapshots.COLUMNS, *snapshots.RISKS))]
    return {
        "lines": [[record["time"], record["status"]] for record in records],
        "alerts": [
            [{name: alert[name] for name in alert if name != "message"} for alert in r["alerts"]]
            for r in records
        ],
        "path": snapshots.of_path(steps.astype(dict.fromkeys(numbers, float))),
    }


def _lines():
    return [json.loads(line) for line in OUTPUT.read_text().splitlines()]


@dataclass
class SavedMonitor:
    """A monitor that was closed after `cut` (time, row) pairs, and is sent them all again."""

    feed: list
    cut: int
    options: dict = field(default_factory=dict)
    resent: dict = field(default_factory=dict)
    """By position, the pairs that differ the second time."""
    reopen: dict = field(default_factory=dict)

    def make(self):
        with rg.Monitor(STATE, **self.options) as monitor:
            list(monitor.run(self.feed[: self.cut]))

    def resume(self, resave):
        loaded = _facts(rg.Tracker.load(STATE))
        feed = [self.resent.get(at, pair) for at, pair in enumerate(self.feed)]
        feed, records, reopen, counts = feed[: self.cut + NEXT_ROWS], [], self.reopen, None
        if resave:  # One new row makes sure that the state is written.
            with rg.Monitor(STATE, **reopen) as monitor:
                records += monitor.run(feed[: self.cut + 1])
            feed, counts = feed[self.cut + 1 :], monitor.counts
            reopen = {name: value for name, value in reopen.items() if name != "rewind"}
        with rg.Monitor(STATE, **reopen) as monitor:
            records += monitor.run(feed)
        counts = monitor.counts + counts if counts else monitor.counts
        return {
            "loaded": loaded,
            "counts": {
                name: counts[name] for name in ("learned", "skipped", "revised", "rejected")
            },
            **_of_records(records),
            "end": _facts(monitor.tracker),
        }


class RewoundMonitor(SavedMonitor):
    """Closed three times, so that it has checkpoints to go back to."""

    def make(self):
        for cut in self.cut - 60, self.cut - 30, self.cut:
            SavedMonitor(self.feed, cut, self.options).make()


class KilledMonitor(SavedMonitor):
    """Its output file has five lines that the state has not seen."""

    def make(self):
        with rg.Monitor(STATE, output=OUTPUT, save_every=math.inf, **self.options) as monitor:
            list(monitor.run(self.feed[: self.cut]))
            monitor.save()
            saved = STATE.read_bytes()
            list(monitor.run(self.feed[self.cut : self.cut + 5]))
        STATE.write_bytes(saved)

    def resume(self, resave):
        return super().resume(resave) | {"output": _of_records(_lines())}


@dataclass
class SavedCommand:
    """`regauge monitor`, whose later runs inherit the options for reading its file."""

    prices: pd.DataFrame
    cut: int

    def _run(self, start, stop, *flags):
        table = self.prices[start:stop].rename_axis("date")
        table.to_csv("prices.csv", sep=";", decimal=",", date_format="%d/%m/%Y", na_rep="-999")
        assert main(["monitor", "prices.csv", "--state", str(STATE), *flags]) == 0

    def make(self):
        flags = "--columns A0,A2,A3 --date-order dmy --decimal , --missing=-999 --half-life 40"
        self._run(0, self.cut, *flags.split(), "--output", os.devnull)

    def resume(self, resave):
        loaded = _facts(rg.Tracker.load(STATE))
        # Alone, the date of the first new row could be read either way.
        for stop in [self.cut + 1] * resave + [self.cut + NEXT_ROWS]:
            self._run(self.cut, stop, "--output", str(OUTPUT))
        return {"loaded": loaded, **_of_records(_lines()), "end": _facts(rg.Tracker.load(STATE))}


def _trackers():
    table = markets.with_gaps(markets.complete(220, 3), 0.04)
    rows, ragged, arrivals = _rows_of(table), _rows_of(markets.ragged()), markets.arrivals()
    books = {"portfolios": {"all": "equal", "book": {"A0": 0.6, "A2": -0.4}, "list": [1, 0, 2]}}
    late_book = {"portfolios": {"all": "equal", "late": {"A1": 1}}}
    labels = {
        "tuples": [("fx", 1), ("fx", 2), ("rates", (3, "m"))],
        "numbers": [7, 2.5, -1],
        "dates": [date(2030, 3, 15), pd.Timestamp("2030-06-21 16:00"), date(2030, 9, 20)],
    }
    for family in FAMILIES:
        yield family, SavedTracker(rows, 120, {"family": family})
        yield f"{family}-adaptive", SavedTracker(rows, 120, {"family": family, "adaptive": True})
    for name, settings in {
        "portfolios": books,
        "portfolios-log": books | {"adaptive": True, "return_type": "log", "var_level": 0.05},
        "unshrunk": {"shrinkage": 0, **KEEP},
        "fixed-shrinkage": {"shrinkage": 0.2, "half_life": 30, "warmup": 40, "cosine_lag": 4},
        "naive": {"policy": "naive", "gauge": "det_sigma_x"},
        "no-policy": {"policy": "none"},
        "endless-memory": {"half_life": math.inf},
        "alpha-min": {"family": "vg", "alpha_min": "inverse_moment"},
        "python-policy": {"policy": monthly},
        "python-gauge": {"gauge": harmonic, "portfolios": {"all": "equal"}},
    }.items():
        yield name, SavedTracker(rows, 150, settings)
    for name, names in labels.items():
        relabelled = [dict(zip(names, row.values(), strict=True)) for row in rows]
        yield f"labels-{name}", SavedTracker(relabelled, 80, {"portfolios": {"b": {names[2]: 1}}})
    yield "unlabelled", SavedTracker(table.to_numpy().tolist(), 80)
    yield "unlabelled-ragged", SavedTracker(markets.ragged().to_numpy().tolist(), 200)
    yield "one-asset", SavedTracker(_rows_of(markets.rough_asset()), 123)
    yield "wide", SavedTracker(_rows_of(markets.ragged(34)), 140)

    yield "empty", SavedTracker(rows, 0, books)
    yield "warm-up", SavedTracker(rows, 30, books)
    yield "warm-up-widening", SavedTracker(arrivals, 50, {"portfolios": {"all": "equal"}})
    yield "just-warm", SavedTracker(rows, 63)
    yield "portfolio-in-warm-up", SavedTracker(ragged, 150, late_book)
    yield "from-model", SavedTracker(rows, 0, books, given_model(3, "gh"))
    yield "from-model-n-rows", SavedTracker(rows, 0, {"n_rows": 30}, given_model(3, "nig"))

    # Each is cut in the middle of an event of markets.ragged.
    for name, cut in {
        "stale-run": 143,
        "about-to-retire": 185,
        "on-probation": 220,
        "three-strikes": 276,
        "reordered-assets": 368,
        "outsized-run": 457,
    }.items():
        yield name, SavedTracker(ragged, cut)
    yield "on-probation-adaptive", SavedTracker(ragged, 220, {"adaptive": True})


def _feed_of(table):
    return list(zip(table.index, _rows_of(table), strict=True))


def _monitors():
    returns = markets.complete(220, 4)
    prices = (100 * np.exp(returns.cumsum())).round(4)
    prices.iloc[:90, 3] = prices.iloc[118:122, 1] = prices.iloc[[126, 133], 2] = np.nan
    prices.iloc[140, 0] *= 100
    prices.iloc[150, 2] = 0
    dated, books = _feed_of(prices), {"portfolios": {"all": "equal"}, "var_level": 0.1}
    dated[70] = dated[70][0], {"A0": "damaged"}
    dated[80] = dated[80][0], {name: dated[80][1][name] for name in ("A0", "A1", "A2")}
    revised = {100: (dated[100][0], dated[100][1] | {"A0": 50.0})}
    options = {"kind": "prices", **books}
    yield "monitor-prices", SavedMonitor(dated, 120, options, revised)
    yield "monitor-adaptive", SavedMonitor(dated, 120, options | {"adaptive": True})
    yield "monitor-warm-up", SavedMonitor(dated, 30, options)
    yield "monitor-returns", SavedMonitor(_feed_of(returns), 120, {"family": "vg"})
    yield "monitor-numbered", SavedMonitor(list(enumerate(returns.to_numpy())), 120)
    numbered = list(enumerate(prices.to_numpy(), 1000))
    yield "monitor-numbered-prices", SavedMonitor(numbered, 120, {"kind": "prices"})
    joining = list(enumerate(markets.arrivals()))
    yield "monitor-new-labels", SavedMonitor(joining, 85)
    frozen = returns.copy()
    frozen.iloc[97:103] = 0.0
    yield "monitor-idle", SavedMonitor(_feed_of(frozen), 100)
    yield "monitor-killed", KilledMonitor(_feed_of(prices), 30, options, reopen={"output": OUTPUT})
    rewind = {"rewind": returns.index[125]}
    yield "monitor-rewound", RewoundMonitor(_feed_of(returns), 140, reopen=rewind)
    yield "monitor-command", SavedCommand(prices, 110)

    shifting = markets.complete(400, 8, seed=1)
    shifting.iloc[250:285] *= 3
    for name, settings in {"regime": {}, "regime-adaptive": {"adaptive": True}}.items():
        alert = REGIME_ALERT[name]
        yield f"monitor-before-{name}", SavedMonitor(_feed_of(shifting), alert - 1, settings)
        yield f"monitor-at-{name}", SavedMonitor(_feed_of(shifting), alert + 1, settings)


REGIME_ALERT = {"regime": 255, "regime-adaptive": 254}
"""The position of the row that raises it."""

SAMPLES = dict([*_trackers(), *_monitors()])


def _copy(source, stem, target, new_stem):
    """A state, with its output and its checkpoints if it has any that matter."""
    for file in source.glob(f"{stem}.*"):
        ending = file.name.removeprefix(stem)
        if ending in (".state", ".jsonl"):
            shutil.copy(file, target / f"{new_stem}{ending}")
        elif ending == ".state.history":
            shutil.copytree(file, target / f"{new_stem}{ending}", dirs_exist_ok=True)


def resume(name, resave=False):
    """Take up a copy of the sample in the working directory, and give the snapshot."""
    _copy(FOLDER, name, Path(), STATE.stem)
    snapshot = {}
    with snapshots.noting_warnings(snapshot):
        snapshot |= SAMPLES[name].resume(resave)
    return snapshot


def expected(name):
    return snapshots.read(FOLDER / f"{name}.json.gz")


@cache
def continuations():
    return snapshots.read(CONTINUED)


def pin_continuations():
    """How the current model goes on from each sample."""
    pins = {}
    for name in SAMPLES:
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            pins[name] = {part: value for part, value in resume(name).items() if part not in KEPT}
    snapshots.write(CONTINUED, pins)


def write(name):
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        SAMPLES[name].make()
        if not isinstance(SAMPLES[name], RewoundMonitor):
            shutil.rmtree(f"{STATE}.history", ignore_errors=True)
        _copy(Path(), STATE.stem, FOLDER, name)
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        snapshots.write(FOLDER / f"{name}.json.gz", resume(name))


if __name__ == "__main__":
    for name in sys.argv[1:] or SAMPLES:
        write(name)
