"""Online EM for heavy-tailed, skewed returns.

Names are imported on first use, so that `regauge --help` does not wait for numba and pandas.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from regauge.errors import ConvergenceWarning, GaugeWarning, InputError, RegaugeWarning
from regauge.version import __version__ as __version__

if TYPE_CHECKING:
    from regauge._kernels.columns import Step
    from regauge.analysis.backtest import Backtest, backtest
    from regauge.analysis.compare import Comparison, compare
    from regauge.analysis.coverage import var_tests
    from regauge.analysis.nulls import (
        Bootstrap,
        Null,
        bootstrap_direction,
        null_of_fit,
        null_of_path,
    )
    from regauge.analysis.replay import Replay, replay
    from regauge.analysis.simulate import Stream, simulate
    from regauge.analysis.skew import SkewTest, skew_test
    from regauge.batch.fit import Fit, fit_batch, m_step
    from regauge.forecast.law import Forecast
    from regauge.gauge_study import Study, study
    from regauge.io import read_positions, read_returns
    from regauge.model.eta import Eta
    from regauge.model.mixing import GIG
    from regauge.model.mixture import Mixture
    from regauge.monitor.monitor import Monitor
    from regauge.online.policies import Policy, PolicyView, Rescale
    from regauge.online.steps import Trace
    from regauge.online.tracker import Tracker
    from regauge.risk.book import Risk
    from regauge.words import FAMILIES, GAUGES, STATUSES

_HOMES = {
    "words": ("FAMILIES", "GAUGES", "STATUSES"),
    "analysis.backtest": ("Backtest", "backtest"),
    "analysis.coverage": ("var_tests",),
    "analysis.compare": ("Comparison", "compare"),
    "analysis.nulls": ("Bootstrap", "Null", "bootstrap_direction", "null_of_fit", "null_of_path"),
    "analysis.skew": ("SkewTest", "skew_test"),
    "analysis.replay": ("Replay", "replay"),
    "analysis.simulate": ("Stream", "simulate"),
    "gauge_study": ("Study", "study"),
    "batch.fit": ("Fit", "fit_batch", "m_step"),
    "io": ("read_positions", "read_returns"),
    "monitor.monitor": ("Monitor",),
    "model.eta": ("Eta",),
    "model.mixing": ("GIG",),
    "model.mixture": ("Mixture",),
    "forecast.law": ("Forecast",),
    "risk.book": ("Risk",),
    "online.policies": ("Policy", "PolicyView", "Rescale"),
    "online.steps": ("Trace",),
    "_kernels.columns": ("Step",),
    "online.tracker": ("Tracker",),
}

__all__ = [
    "FAMILIES",
    "GAUGES",
    "GIG",
    "STATUSES",
    "Backtest",
    "Bootstrap",
    "Comparison",
    "ConvergenceWarning",
    "Eta",
    "Fit",
    "Forecast",
    "GaugeWarning",
    "InputError",
    "Mixture",
    "Monitor",
    "Null",
    "Policy",
    "PolicyView",
    "RegaugeWarning",
    "Replay",
    "Rescale",
    "Risk",
    "SkewTest",
    "Step",
    "Stream",
    "Study",
    "Trace",
    "Tracker",
    "backtest",
    "bootstrap_direction",
    "compare",
    "fit_batch",
    "m_step",
    "null_of_fit",
    "null_of_path",
    "read_positions",
    "read_returns",
    "replay",
    "simulate",
    "skew_test",
    "study",
    "var_tests",
]


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names:
            globals()[name] = getattr(import_module(f"regauge.{home}"), name)
            return globals()[name]
    raise AttributeError(f"module 'regauge' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
