"""The types of the arrays that pass between the layers."""

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.float64]
type Integers = NDArray[np.int64]
type Flags = NDArray[np.bool_]
type Marks = NDArray[np.int8]
"""For each cell, the position of its status in `STATUSES`."""
