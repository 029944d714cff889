"""The gauge study: five phases of experiments on a panel, and verdicts on eight hypotheses."""

import math
import warnings
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from regauge._kernels.native.threads import one_blas_thread
from regauge.analysis.compare import Comparison
from regauge.analysis.history import history_of
from regauge.analysis.result import Result
from regauge.checks import check_number
from regauge.errors import RegaugeWarning
from regauge.gauge_study.audit import equivariance, units
from regauge.gauge_study.claims import Verdict
from regauge.gauge_study.decisions import Gate, gates, invariance
from regauge.gauge_study.dimensions import dimensions
from regauge.gauge_study.families import families
from regauge.gauge_study.fits import fit_panel, fits_table
from regauge.gauge_study.hypotheses import judge
from regauge.gauge_study.online import policies
from regauge.gauge_study.panel import complete_panel
from regauge.gauge_study.plan import Plan, Tables, table_of
from regauge.rows import listing, show_time
from regauge.settings import Settings

__all__ = ["Study", "study"]


@dataclass(frozen=True, eq=False, repr=False)
class Study(Result):
    """The result of `study`."""

    name = "study"

    panel: pd.DataFrame
    """The rows and assets that were studied."""
    tables: Tables
    """The evidence. A name starts with the letter of its phase."""
    trajectories: pd.DataFrame
    """Phase A's invariants at every iteration."""
    single_assets: pd.DataFrame
    """Phase C's cv2 of each asset alone."""
    comparison: Comparison
    """Phase E's paths."""
    left_out: list[str]
    settings: dict[str, Any]

    @cached_property
    def verdicts(self) -> dict[str, Verdict]:
        """By hypothesis, G1 to G8."""
        return judge(self.tables)

    @cached_property
    def gates(self) -> dict[str, Gate]:
        return gates(self.tables, self.verdicts)

    @property
    def invariance(self) -> pd.DataFrame:
        """Which gauges show the same across families, and across numbers of assets."""
        return invariance(self.tables)

    @property
    def summary(self) -> pd.DataFrame:
        """One row a claim, with its measurement and its target."""
        rows = {
            (name, claim.text): {
                "outcome": claim.outcome,
                "measure": claim.measure,
                "measured": float(claim.measured),
                "target": claim.target,
                "verdict": verdict.outcome,
            }
            for name, verdict in self.verdicts.items()
            for claim in verdict.claims
        }
        return table_of(rows, "hypothesis", "claim")

    @property
    def table(self) -> pd.DataFrame:
        rows = {name: (each.hypothesis, each.outcome) for name, each in self.verdicts.items()}
        rows |= {name: (gate.condition, gate.outcome) for name, gate in self.gates.items()}
        return pd.DataFrame(rows.values(), list(rows), ["statement", "verdict"])

    @cached_property
    def statements(self) -> dict[str, str]:
        """By hypothesis or gate, its outcome and the reason."""
        return {
            name: f'{name} is {each.outcome}. It claimed: "{each.hypothesis}". {each.reason}'
            for name, each in self.verdicts.items()
        } | {
            name: f'{gate.advice} ({name}, "{gate.condition}", is {gate.outcome}.)'
            for name, gate in self.gates.items()
        }

    @property
    def findings(self) -> list[str]:
        return [*self.statements.values(), *self.notes]

    @property
    def notes(self) -> list[str]:
        """What was studied, and which fits say little."""
        notes = []
        fits, (n, d), times = self.tables["fits"], self.panel.shape, self.panel.index
        for endings, words in (
            (["collapsed", "max_iter"], "did not converge, and count as no evidence"),
            (["gaussian"], "are close to Gaussian, so their gamma is not identified"),
        ):
            if names := [f"{f} at d={size}" for f, size in fits.index[fits["ended"].isin(endings)]]:
                notes.append(f"These fits {words}: {listing(names)}.")
        span = f"from {show_time(times[0])} to {show_time(times[-1])}"
        return [
            *notes,
            " ".join([f"Studied: {d:,} asset(s) on {n:,} rows, {span}.", *self.left_out]),
        ]


def study(
    returns: Any,
    *,
    half_lives: Any = (21, 63),
    warmup: int | str = "auto",
    replicates: int = 10,
    iterations: int = 50,
    seed: int = 0,
    shrinkage: float | str = 0,
    closed_rows: str = "skip",
    stale_runs: str = "skip",
    bad_ticks: str = "keep",
    price_like: str = "refuse",
    executor: Executor | None = None,
    progress: bool = False,
) -> Study:
    """Run Phases A to E on the largest complete block of a panel, and judge G1 to G8.

    half_lives, warmup  of Phase E; "auto" is 504 rows, or half of a shorter panel
    replicates          the simulated panels of Phase C
    iterations          of every plain EM run in Phases A and D
    shrinkage           for Phases B, C and E; the plain EM runs never shrink
    """
    check_number("replicates", replicates, 2, 10**4, whole=True)
    check_number("iterations", iterations, 2, 10**4, whole=True)
    check_number("seed", seed, 0, math.inf, whole=True)
    screening: Any = {
        "closed_rows": closed_rows,
        "stale_runs": stale_runs,
        "bad_ticks": bad_ticks,
        "price_like": price_like,
    }
    settings = Settings(warmup=warmup, shrinkage=shrinkage, **screening)
    # How each fit ended is in the tables. One thread gives the same bits on any number of cores.
    with warnings.catch_warnings(action="ignore", category=RegaugeWarning), one_blas_thread():
        panel, left_out = complete_panel(history_of(returns).returns, settings)
        plan = Plan(panel, replicates, iterations, seed, shrinkage, executor, progress)
        # Phase E goes first: it is the one that can refuse a setting.
        phase_e, comparison = policies(plan, half_lives, warmup)
        fits = fit_panel(plan)
        phase_a, trajectories = equivariance(plan)
        phase_c, single_assets = dimensions(plan, fits)
        tables = phase_a | families(plan, fits) | phase_c | units(plan) | phase_e
    tables["fits"] = fits_table(fits)
    used = {name: comparison.settings[name] for name in ("half_life", "warmup", "shrinkage")}
    used |= {"replicates": replicates, "iterations": iterations, "seed": seed, **screening}
    return Study(panel, tables, trajectories, single_assets, comparison, left_out, used)
