"""Which assets make a row unusual."""

import math

import numpy as np
import pandas as pd
from scipy.linalg.lapack import dpotrf, dpotri, dpotrs

from regauge.model.mixture import Mixture
from regauge.threads import one_blas_thread


def explanation(model: Mixture, cells: "pd.Series[float]") -> pd.DataFrame:
    """Each cell against its mean given the others, with Y at its geometric mean."""
    seen = np.flatnonzero(cells.notna())
    value, y = cells.to_numpy()[seen], math.exp(model.mixing.mean_log)
    mu, gamma, sigma = model.arrays
    gap = z = value
    if len(seen):
        with one_blas_thread:
            factor = dpotrf(y * sigma[np.ix_(seen, seen)])[0]
            pull = dpotrs(factor, value - (mu + y * gamma)[seen])[0]
            precision = dpotri(factor)[0].diagonal()
        gap, z = pull / precision, pull / np.sqrt(precision)
    table = pd.DataFrame({"value": value, "expected": value - gap, "z": z}, cells.index[seen])
    return table.iloc[np.argsort(-np.abs(z), kind="stable")].rename_axis("asset")
