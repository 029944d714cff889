"""How good the forecasts were: tests of VaR and ES, density against baselines, and alarm rates."""

import math
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Unpack

import numpy as np
import pandas as pd

from regauge._kernels.columns import PATH_COLUMNS
from regauge.analysis.history import check_scored, history_of, options_for
from regauge.analysis.parallel import run_jobs
from regauge.analysis.result import Result
from regauge.analysis.rivals import gaussian_ewma, two_speed_t, usual_shrinkage
from regauge.analysis.statistics import mean_and_error
from regauge.analysis.validation import Validation
from regauge.analysis.validation_words import finding, verdict
from regauge.analysis.walk import validate
from regauge.checks import check_number
from regauge.online.steps import Trace
from regauge.online.tracker import Tracker
from regauge.settings import Options, Settings, settings_from
from regauge.words import OK, STALE, SUSPECT

ALARM_LEVELS = (0.05, 0.01, 0.001)
_TWO_YEARS = 504
_MAIN_COLUMNS = [
    "verdict",
    "level",
    "rows",
    "breaches",
    "rate",
    "severity",
    "basel",
    "pinball_ratio",
]


@dataclass(frozen=True, eq=False, repr=False)
class Backtest(Result):
    """The result of `backtest`. Everything in it is on the scored rows alone."""

    name, main_chart = "backtest", -1

    densities: pd.DataFrame
    """By row, each model's log density of the same cells: adaptive, plain, ewma_t, gaussian."""
    p_values: pd.DataFrame
    """By row, of both trackers."""
    risk: pd.DataFrame
    """By row, var_<name>, es_<name> and return_<name>."""
    settings: Settings
    """The adaptive tracker's."""
    validations: dict[str, Validation]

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
        """The tests and their verdict, by portfolio and level, named like the columns of `risk`."""
        tests = {
            label: each.tests | {"verdict": each.grade}
            for label, each in self.validations.items()
            if each.record
        }
        return pd.DataFrame.from_dict(tests, orient="index").rename_axis("portfolio")

    @cached_property
    def by_year(self) -> pd.DataFrame:
        """The breaches of each year or, without dates, of each 250 rows."""
        parts = {label: each.by_year for label, each in self.validations.items()}
        is_dated = next(iter(self.validations.values())).is_dated
        return _stacked(parts, "year" if is_dated else "from_row")

    @cached_property
    def by_kind(self) -> pd.DataFrame:
        """The breaches on each kind of day that occurs."""
        return _stacked({label: each.by_kind for label, each in self.validations.items()}, "kind")

    @cached_property
    def breaches(self) -> pd.DataFrame:
        """Each breach, by portfolio and time, with its size and its cause."""
        tables = {label: each.breaches for label, each in self.validations.items()}
        return pd.concat(tables, names=["portfolio", "time"])

    @cached_property
    def fhs(self) -> pd.DataFrame:
        """By row, var_<name> and es_<name> of filtered historical simulation."""
        table = pd.DataFrame(index=self.risk.index)
        for label, each in self.validations.items():
            for name, values in ("var", each.fhs.var), ("es", each.fhs.es):
                column = np.full(len(table), np.nan)
                column[each.rows] = values
                table[f"{name}_{label}"] = column
        return table

    @property
    def verdict(self) -> str:
        """Whether the VaR and ES hold, in plain words."""
        return verdict(self.validations.values())

    @property
    def table(self) -> pd.DataFrame:
        return self.var[_MAIN_COLUMNS] if len(self.var) else self.summary

    @property
    def findings(self) -> list[str]:
        summary: Any = self.summary
        findings = [finding(each) for each in self.validations.values()]
        for mode in self.p_values:
            lead, error, alarms = summary.loc[mode, ["lead", "lead_error", "alarms_at_0.01"]]
            against = "beats" if lead > 0 else "loses to"
            findings.append(
                f"The {mode} tracker {against if abs(lead) > 2 * error else 'cannot be told from'} "
                f"the two-speed EWMA with Student-t tails ({lead:+z.3f} ± {error:.3f} nats a row). "
                f"Its 1% alarm fires on {alarms:.2%} of {len(self.p_values):,} rows."
            )
        return findings


def _stacked(parts: dict[str, dict[Any, dict[str, Any]]], name: str) -> pd.DataFrame:
    rows = {(label, key): row for label, part in parts.items() for key, row in part.items()}
    index = pd.MultiIndex.from_tuples(list(rows), names=["portfolio", name])
    return pd.DataFrame(list(rows.values()), index)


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
    """Walk forward with and without `adaptive`, beside EWMAs and filtered historical simulation.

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
    used = settings_from(modes["adaptive"])
    validations = validate(frame, traces["adaptive"], used, start)
    return Backtest(densities, p_values, path.iloc[start:, len(PATH_COLUMNS) :], used, validations)
