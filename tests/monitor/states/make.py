"""Write the sample state of the current format: python tests/monitor/states/make.py

Samples of released formats stay as they are, and must load for ever.
"""

import json
import shutil
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import regauge as rg
from regauge.online.archive import FORMAT

NEXT_ROW = {"A": 0.01, "B": -0.02, "C": 0.005}


def write(file):
    """A monitor's state with every part filled. Returns what it makes of NEXT_ROW."""
    returns = np.random.default_rng(1).standard_t(6, (150, 3)) / 100
    dates = pd.bdate_range("2024-01-01", periods=len(returns))
    prices = pd.DataFrame(100 * np.exp(returns.cumsum(axis=0)), dates, list(NEXT_ROW))
    settings = {"family": "nig", "adaptive": True, "portfolios": {"book": {"A": 0.6, "B": 0.4}}}
    with rg.Monitor(file, kind="prices", **settings) as monitor:
        list(monitor.run(prices))
        monitor.update({"A": "damaged"})
    step = monitor.tracker.score(NEXT_ROW)
    return {name: getattr(step, name) for name in ("log_density", "p_value", "var_book")}


if __name__ == "__main__":
    target = Path(__file__).with_name(f"v{FORMAT}.state")
    with tempfile.TemporaryDirectory() as folder:
        scores = write(Path(folder) / target.name)
        shutil.copy(Path(folder) / target.name, target)
    target.with_suffix(".json").write_text(json.dumps({"row": NEXT_ROW, "scores": scores}) + "\n")
