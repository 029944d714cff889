"""Run the rivals on a panel, and keep what they gave on disk: some take minutes."""

import time
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
from rivals import rivals_for


def run(rival, rows, cache=None):
    """The rival's frame, with the processor `seconds` that each of its rows took on average.

    A file in `cache` is known by the rows, the function's name and its keywords, but not by its
    code. Delete a rival's files after changing it.
    """
    name = f"{rival.func.__name__}-{joblib.hash((rows, rival.keywords))}.parquet"
    if cache and Path(cache, name).exists():
        return pd.read_parquet(Path(cache, name))
    start = time.process_time()
    result = rival(rows)
    result["seconds"] = (time.process_time() - start) / len(result)
    if cache:
        Path(cache).mkdir(parents=True, exist_ok=True)
        result.to_parquet(unfinished := Path(cache, f"{name}.part"))
        unfinished.replace(Path(cache, name))
    return result


def run_rivals(frame, cache=None):
    """By rival, a frame for each of its settings."""
    rows = np.array(frame, order="C")
    return {
        name: [run(rival, rows, cache) for rival in settings]
        for name, settings in rivals_for(rows.shape[1]).items()
    }
