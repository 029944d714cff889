"""Arrays that come out with the labels that went in."""

from typing import Any

import numpy as np
import pandas as pd

from regauge._kernels.jit import Floats
from regauge.rows import Labels


def frozen(values: Any) -> Floats:
    array = np.array(values, float)
    array.flags.writeable = False
    return array


def as_index(labels: Labels) -> "pd.Index[Any]":
    return pd.Index(list(labels))


def labelled(values: Floats, labels: Labels | None) -> Any:
    """A Series for a vector and a DataFrame for a matrix; the array itself without labels."""
    if labels is None:
        return values
    index = as_index(labels)
    if values.ndim == 1:
        return pd.Series(values, index, copy=True)
    return pd.DataFrame(values, index, index, copy=True)
