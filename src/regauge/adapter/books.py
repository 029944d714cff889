"""The portfolios that a tracker carries, each with clocks of its own return."""

from statistics import NormalDist

import numpy as np

from regauge._kernels.books import Book
from regauge._kernels.clocks import tuning
from regauge._kernels.clocks.state import sizes_for
from regauge._kernels.native.parts import Values
from regauge.adapter.clocks import check_saved, prime, start
from regauge.arrays import Floats

_MEDIAN_OF_NORMAL = NormalDist().inv_cdf(0.75)  # of its absolute value


def new_book(weights: Floats, values: Values | None = None) -> Book:
    """A book that holds `weights`, with the memory of `values` if they are given.

    In place of clocks, those may have a `start`: a mean, a variance, and the rows behind them.
    """
    book = Book(asset=len(weights), **sizes_for(1))
    values = dict(values or {}, weights=weights)
    given = values.pop("start", None)
    book.assign(values)
    check_saved(book.clocks, 1)
    if not 0 <= book.n_held <= len(book.held):
        raise ValueError("a portfolio's warm-up is unsound")
    if given is not None:
        _start(book, *given)
    return book


def _start(book: Book, mean: float, variance: float, n_rows: float) -> None:
    prime(book.clocks, 1)
    start(book.clocks, np.array([mean]), np.array([[tuning.TYPICAL_SHARE * variance]]), n_rows)


def end_warm_up(book: Book) -> None:
    """Start from the returns that are held. If they are all alike, it warms up anew."""
    gaps = book.held - (centre := np.median(book.held))
    deviation = np.median(np.abs(gaps)) / _MEDIAN_OF_NORMAL or gaps.std()
    gaps = np.clip(gaps, -tuning.START_CLIP * deviation, tuning.START_CLIP * deviation)
    if gaps.var() > tuning.LEAST_VARIANCE:
        _start(book, centre + gaps.mean(), gaps.var(), len(gaps))
    book.n_held = 0
