"""Re-gauge policies side by side, over half-lives, gauges and families."""

import itertools
import math
from collections.abc import Hashable, Iterable
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, Unpack

import numpy as np
import pandas as pd

from regauge.analysis.assets import data_findings
from regauge.analysis.baseline import Baseline, cosine_reference, fit_baseline
from regauge.analysis.history import History, check_scored, history_of, options_for
from regauge.analysis.parallel import run_jobs
from regauge.analysis.result import Result
from regauge.analysis.statistics import mean_and_error
from regauge.errors import InputError
from regauge.online.tracker import Tracker
from regauge.settings import Options, settings_from
from regauge.words import POLICIES

_AXES = {"half_life": "half_lives", "policy": "policies", "gauge": "gauges", "family": "families"}
_SHOWN = [
    "mean_y",
    "cv2",
    "kappa",
    "kappa_floor",
    "cosine",
    "log_density",
    "gain",
    "gain_error",
]
_SHRUNK = (
    "Every path is shrunk: without that, Sigma is singular, as it is with twin assets or with too "
    "few rows. Ask for shrinkage 0 to see where."
)

SAME = 1e-9
"""Invariants that differ by less are equal up to rounding."""

type _Key = tuple[Hashable, ...]


class _Run(NamedTuple):
    path: pd.DataFrame
    noise_cosine: float
    notes: list[str]


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Result):
    """The result of `compare`."""

    name = "compare"

    paths: dict[tuple[Hashable, ...], pd.DataFrame]
    """By (half_life, policy), followed by the gauge and the family if several were compared."""
    summary: pd.DataFrame
    """One row a path, by the same keys."""
    baselines: dict[str, Baseline]
    """By family."""
    truth: pd.DataFrame | None
    settings: dict[str, Any]
    """A list for each setting that was compared, and the value of each other one."""
    notes: list[str]
    """What was shrunk, capped or left out, in words. The counts are those of the first path."""

    @property
    def table(self) -> pd.DataFrame:
        return self.summary[_SHOWN + ([] if self.truth is None else ["kappa_lev_error", "regret"])]


def _run(history: History, options: Options, baseline: Baseline) -> _Run:
    tracker = Tracker(**options)
    path, marks, directions = tracker.trace(history.returns)
    check_scored(path)
    path["cosine_reference"] = cosine_reference(directions, baseline, history.truth)
    notes = data_findings(path["status"], marks, tracker.duplicates)
    return _Run(path, tracker.noise_cosine, notes)


def _run_all(
    history: History,
    options: dict[_Key, Any],
    baselines: dict[str, Baseline],
    executor: Executor | None,
    progress: bool,
) -> tuple[dict[_Key, _Run], Any]:
    """The runs, and the warm-up that they share."""
    warmup = options_for(history.returns, next(iter(options.values()))).get("warmup", "auto")
    jobs = (
        partial(_run, history, each | {"warmup": warmup}, baselines[each["family"]])
        for each in options.values()
    )
    runs = run_jobs(jobs, executor, "compare" if progress else None)
    return dict(zip(options, runs, strict=True)), warmup


def _largest_gap(path: pd.DataFrame, plain: pd.DataFrame) -> float:
    """In the invariants, relative to max(1, |value|). Two infinities agree; one alone does not."""
    ours, theirs = (
        each[["cv2", "kappa_lev", "kappa", "log_density"]].to_numpy() for each in (path, plain)
    )
    with np.errstate(invalid="ignore"):
        gaps = np.abs(ours - theirs) / np.clip(np.abs(theirs), 1, 1e300)
    return float(np.fmax.reduce(gaps, axis=None, initial=0.0))


def _measure(
    run: _Run, plain: _Run, best: _Run, baseline: Baseline, truth: pd.DataFrame | None
) -> dict[str, float]:
    """A path's row of the summary. `plain` is its twin without re-gauging."""
    scored = run.path["log_density"].notna()
    path, twin, static = run.path[scored], plain.path[scored], baseline.fit.model
    last = path.iloc[-1]
    with np.errstate(all="ignore"):  # E[Y] and kappa may be infinite
        means = path.select_dtypes(float).mean()
        row = {
            "mean_y": means["mean_y"],
            "drift": float(np.log(last["mean_y"]) - last["gauge_drift"]),
            **means[["cv2", "kappa_lev", "kappa", "kappa_floor", "kappa_debiased"]].to_dict(),
            "kappa_bias": means["kappa"] / twin["kappa"].mean() - 1,
            "invariant_gap": _largest_gap(path, twin),
            "cosine": means["cosine"],
            "cosine_noise": run.noise_cosine,
            **means[["cosine_reference", "turnover"]].to_dict(),
            "terminal_cv2_ratio": last["cv2"] / static.cv2,
            "terminal_kappa_ratio": last["kappa"] / static.kappa,
            "terminal_cosine": last["cosine_reference"],
            "log_density": means["log_density"],
        }
    density = run.path["log_density"]
    row["gain"], row["gain_error"] = mean_and_error(density - plain.path["log_density"])
    row["to_best"], row["to_best_error"] = mean_and_error(density - best.path["log_density"])
    if truth is not None:
        row["cv2_error"] = (path["cv2"] - truth["cv2"][scored]).mean()
        row["kappa_lev_error"] = (path["kappa_lev_debiased"] - truth["kappa_lev"][scored]).mean()
        row["regret"], row["regret_error"] = mean_and_error(truth["log_density"] - density)
    return {str(name): value for name, value in row.items()}


def _choices(name: str, given: Any) -> dict[Hashable, Any]:
    """Settings by the label that they get in the summary."""
    values = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    labels = [getattr(v, "__name__", type(v).__name__) if callable(v) else v for v in values]
    if not values or len(set(labels)) < len(labels):
        raise InputError(f"{name} must list one or more values with different names, not {labels}.")
    return dict(zip(labels, values, strict=True))


def compare(
    returns: Any,
    half_lives: Any = None,
    *,
    policies: Any = tuple(POLICIES),
    gauges: Any = "mean_y_one",
    families: Any = "nig",
    truth: pd.DataFrame | None = None,
    executor: Executor | None = None,
    progress: bool = False,
    **settings: Unpack[Options],
) -> Comparison:
    """Replay a history, or a `Stream` with its truth, under every combination.

    The half-lives default to 21 and 63, or to longer ones if there are more than 50 assets. The
    paths follow the plain recursion, shrinkage=0, unless that leaves Sigma singular.

    >>> from regauge import simulate
    >>> summary = compare(simulate(1000, 10), half_lives=[21]).summary
    >>> bool(summary.loc[(21, "eta_consistent"), "invariant_gap"] < 1e-9)
    True
    """
    history = history_of(returns, truth)
    if half_lives is None:
        shortest = 21 * math.ceil(history.returns.shape[1] / 50)
        half_lives = shortest, 3 * shortest
    grid = dict(zip(_AXES, (half_lives, policies, gauges, families), strict=True))
    shared: Any = {"shrinkage": 0} | dict(settings)
    axes = {name: _choices(_AXES[name], shared.pop(name, grid[name])) for name in _AXES}
    shown = list(itertools.product(*axes.values()))
    # Every path is measured against its twin without re-gauging, asked for or not.
    axes["policy"].setdefault("none", "none")
    options: dict[_Key, Any] = {}
    for key in itertools.product(*axes.values()):
        options[key] = shared | {
            name: axes[name][label] for name, label in zip(axes, key, strict=True)
        }
        if options[key]["family"] != "vg" and "vg" in axes["family"]:
            options[key].pop("alpha_min", None)
    checked = {key[-1]: settings_from(each) for key, each in options.items()}
    baselines = {
        str(family): fit_baseline(history.returns, each, progress)
        for family, each in checked.items()
    }
    notes: list[str] = []
    try:
        runs, warmup = _run_all(history, options, baselines, executor, progress)
    except InputError:
        if "shrinkage" in settings:
            raise
        options = {key: each | {"shrinkage": "auto"} for key, each in options.items()}
        runs, warmup = _run_all(history, options, baselines, executor, progress)
        notes.append(_SHRUNK)
    notes += runs[shown[0]].notes + baselines[str(shown[0][-1])].notes(history.returns)
    twins = {key: runs[key[0], "none", *key[2:]] for key in shown}
    best = max(twins.values(), key=lambda run: run.path["log_density"].mean())
    rows = [
        _measure(runs[key], twins[key], best, baselines[str(key[-1])], history.truth)
        for key in shown
    ]
    index: Any = pd.MultiIndex.from_tuples(shown, names=list(axes))
    index = index.droplevel([name for name in ("gauge", "family") if len(axes[name]) == 1])
    paths = {label: runs[key].path for label, key in zip(index, shown, strict=True)}
    used = vars(checked[shown[0][-1]]) | {
        "warmup": warmup,
        "shrinkage": options[shown[0]]["shrinkage"],
    }
    used |= {name: list(dict.fromkeys(key[i] for key in shown)) for i, name in enumerate(axes)}
    return Comparison(paths, pd.DataFrame(rows, index), baselines, history.truth, used, notes)
