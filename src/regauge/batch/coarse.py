"""Assets with coarse ticks. A smooth law can fit their zeros only by letting Y collapse."""

from dataclasses import replace

import numpy as np

from regauge._kernels.tuning import COARSE
from regauge.adapter.fitting import ticks_upset_y
from regauge.arrays import Floats, Integers
from regauge.batch.sample import Sample


def too_coarse(sample: Sample, columns: Integers) -> Integers:
    """Those of `columns` from which Y must not be learned, with the finest first."""
    shares = (sample.rows == 0).sum(axis=0)[columns] / np.maximum(sample.counts[columns], 1)
    order = np.argsort(shares, kind="stable")[np.count_nonzero(shares < COARSE) :]
    moving = 1 - shares[order]
    upset = ticks_upset_y((shares[order] / moving).sum(), moving.sum(), len(columns))
    return columns[order] if upset else columns[:0]


def blurred(sample: Sample, column: int) -> Sample:
    rows = sample.rows.copy()
    blur_zeros(rows[:, column])
    return replace(sample, rows=rows)


def blur_zeros(column: Floats) -> None:
    """Give a coarse asset a smooth law of the same mean and variance. Its zeros seed the noise."""
    zeros, mean, deviation = column == 0, np.nanmean(column), np.nanstd(column)
    noise = np.random.default_rng(np.flatnonzero(zeros)).standard_normal(zeros.sum())
    column[zeros] = deviation * noise
    column[:] = mean + (column - np.nanmean(column)) * (deviation / np.nanstd(column))
