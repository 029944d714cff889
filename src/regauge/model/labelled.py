"""Arrays that come out with the labels that went in."""

from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from regauge.arrays import Floats
from regauge.rows import Labels


def frozen(values: Any) -> Floats:
    array = np.array(values, float)
    array.flags.writeable = False
    return array


def as_index(labels: Labels) -> pd.Index[Any]:
    return _index(labels, id(labels)).view()


@lru_cache(8)
def _index(labels: Labels, identity: int) -> pd.Index[Any]:
    """Making one takes longer than learning a row. Equal labels may differ, as 1 and 1.0 do."""
    return pd.Index(list(labels))


def labelled(values: Floats, labels: Labels | None) -> Any:
    """A Series for a vector and a DataFrame for a matrix; the array itself without labels."""
    if labels is None:
        return values
    index = as_index(labels)
    if values.ndim == 1:
        return pd.Series(values, index, copy=True)
    return pd.DataFrame(values, index, index.view(), copy=True)
