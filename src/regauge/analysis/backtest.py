"""How good the forecasts were: density against baselines, alarm rates, and tests of VaR and ES."""

import math
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Unpack

import numpy as np
import pandas as pd

from regauge._kernels.columns import PATH_COLUMNS
from regauge.analysis.breach_tests import BASEL_ROWS
from regauge.analysis.coverage import var_tests
from regauge.analysis.history import check_scored, history_of, options_for
from regauge.analysis.parallel import run_jobs
from regauge.analysis.result import Result
from regauge.analysis.rivals import gaussian_ewma, two_speed_t, usual_shrinkage
from regauge.analysis.statistics import mean_and_error
from regauge.checks import check_number
from regauge.online.steps import Trace
from regauge.online.tracker import Tracker
from regauge.settings import Options, Settings, settings_from
from regauge.words import OK, STALE, SUSPECT

ALARM_LEVELS = (0.05, 0.01, 0.001)
_TWO_YEARS, _SIGNIFICANT = 504, 0.05


@dataclass(frozen=True, eq=False, repr=False)
class Backtest(Result):
    """The result of `backtest`. Everything in it is on the scored rows alone."""

    name = "backtest"

    densities: pd.DataFrame
    """By row, each model's log density of the same cells: adaptive, plain, ewma_t, gaussian."""
    p_values: pd.DataFrame
    """By row, of both trackers."""
    risk: pd.DataFrame
    """By row, var_<name>, es_<name> and return_<name>."""
    settings: Settings
    """The adaptive tracker's."""

    @cached_property
    def summary(self) -> pd.DataFrame:
        """By model: the mean log density, and its lead over ewma_t with a standard error."""
        leads = [
            mean_and_error(column - self.densities["ewma_t"])
            for _, column in self.densities.items()
        ]
        table = pd.DataFrame(leads, self.densities.columns, ["lead", "lead_error"])
        table.insert(0, "log_density", self.densities.mean())
        for level in ALARM_LEVELS:
            table[f"alarms_at_{level:g}"] = (self.p_values < level).sum() / self.p_values.count()
        return table.rename_axis("model")

    @cached_property
    def var(self) -> pd.DataFrame:
        """The results of `var_tests`, by portfolio that is past its warm-up."""
        tests = {}
        for name in self.settings.portfolios or ():
            series = [self.risk[f"{risk}_{name}"] for risk in ("return", "var", "es")]
            if (series[0] + series[1]).notna().any():
                tests[name] = var_tests(series[0], series[1], series[2], self.settings.var_level)
        return pd.DataFrame(tests).T.infer_objects().rename_axis("portfolio")

    @property
    def table(self) -> pd.DataFrame:
        return self.summary

    @property
    def findings(self) -> list[str]:
        summary: Any = self.summary
        findings = []
        for mode in self.p_values:
            lead, error, alarms = summary.loc[mode, ["lead", "lead_error", "alarms_at_0.01"]]
            against = "beats" if lead > 0 else "loses to"
            findings.append(
                f"The {mode} tracker {against if abs(lead) > 2 * error else 'cannot be told from'} "
                f"the two-speed EWMA with Student-t tails ({lead:+.3g} ± {error:.2g} nats a row). "
                f"Its 1% alarm fires on {alarms:.2%} of {len(self.p_values):,} rows."
            )
        return findings + [self._of_portfolio(name) for name in self.settings.portfolios or ()]

    def _of_portfolio(self, name: str) -> str:
        level = self.settings.var_level
        tests: Any = self.var.loc[name] if name in self.var.index else {"rows": 0, "breaches": 0}
        if tests["rows"] * level < 1 and tests["breaches"] < 2:
            return (
                f"Portfolio {name}: {tests['breaches']} breach(es) in {tests['rows']} row(s) with "
                f"a forecast are too little to judge a {100 * level:g}% VaR by."
            )
        often = "too often" if tests["rate"] > level else "too seldom"
        coverage = "as it should be" if tests["coverage_p"] >= _SIGNIFICANT else often
        clusters = "do not cluster" if tests["independence_p"] >= _SIGNIFICANT else "cluster"
        shortfall = "covers" if tests["es_p"] >= _SIGNIFICANT else "understates"
        return (
            f"Portfolio {name}: the {100 * level:g}% VaR is breached on {tests['rate']:.2%} of "
            f"rows, {coverage} (p = {tests['coverage_p']:.2f}). Breaches {clusters} (p = "
            f"{tests['independence_p']:.2f}), the ES {shortfall} their losses (p = "
            f"{tests['es_p']:.2f}), and the Basel zone of the last "
            f"{min(tests['rows'], BASEL_ROWS)} rows is {tests['basel']}."
        )


def _trace(returns: pd.DataFrame, settings: Options) -> Trace:
    return Tracker(**settings).trace(returns)


def backtest(
    returns: Any,
    *,
    start: int | None = None,
    executor: Executor | None = None,
    progress: bool = False,
    **settings: Unpack[Options],
) -> Backtest:
    """Walk forward with and without `adaptive`, beside two EWMA baselines.

    The first `start` rows are learned but not scored: by default 504, or a quarter of a short
    history. Without `portfolios`, VaR and ES are tested on equal weights.

    >>> from regauge import simulate
    >>> lead = backtest(simulate(2000, 5)).summary.lead
    >>> bool(lead["plain"] > 0 > lead["gaussian"])
    True
    """
    frame = history_of(returns).returns
    start = min(_TWO_YEARS, len(frame) // 4) if start is None else start
    check_number("start", start, 0, max(len(frame) - 1, 0), whole=True)
    settings = options_for(frame, settings)
    modes: dict[str, Options] = {
        "adaptive": settings
        | {"adaptive": True, "portfolios": settings.get("portfolios") or {"equal": "equal"}},
        "plain": settings | {"adaptive": False, "portfolios": None},
    }
    bar = "backtest" if progress else None
    traces = dict(
        zip(
            modes,
            run_jobs((partial(_trace, frame, mode) for mode in modes.values()), executor, bar),
            strict=True,
        )
    )
    path, marks, _ = traces["adaptive"]
    kept = path["log_density"].notna().to_numpy(copy=True)
    kept[:start] = False
    check_scored(path[kept])

    cells, trading = marks.to_numpy(), ~path["status"].isin(["closed", "empty"]).to_numpy()
    rows = np.where(cells == STALE, math.nan, frame.to_numpy())
    scored = np.isin(cells, [OK, SUSPECT]) & ~np.isnan(rows) & kept[:, None]
    data, d = (rows[trading], scored[trading]), int(path["n_assets"].max())
    slow, shrink = 126 + d, usual_shrinkage(d)
    # The stronger baseline gets the best of three settings, in hindsight.
    jobs = [
        partial(two_speed_t, *data, fast, slow, each)
        for fast, each in ((21, 0.001), (21, shrink), (63, shrink))
    ]
    *rivals, gaussian = run_jobs(
        [*jobs, partial(gaussian_ewma, *data, slow, shrink)], executor, bar
    )
    densities = pd.DataFrame(
        {mode: trace.path["log_density"][kept] for mode, trace in traces.items()}
    )
    densities["ewma_t"] = max(rivals, key=np.nansum)[kept[trading]]
    densities["gaussian"] = gaussian[kept[trading]]
    p_values = pd.DataFrame({mode: trace.path["p_value"][kept] for mode, trace in traces.items()})
    return Backtest(
        densities,
        p_values,
        path.iloc[start:, len(PATH_COLUMNS) :],
        settings_from(modes["adaptive"]),
    )
