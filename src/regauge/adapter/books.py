"""The named books that a tracker carries, and the scratch in which their risk is worked out."""

from collections.abc import Sequence

import numpy as np

from regauge._kernels.books import Book, Workspace
from regauge._kernels.clocks.state import Clocks
from regauge._kernels.native.parts import Values
from regauge._kernels.risk.losses import N_NODES
from regauge.arrays import Floats


def new_book(weights: Floats, n_levels: int, values: Values | None = None) -> Book:
    """A book that holds `weights`, with the memory of `values` if they are given."""
    book = Book(asset=len(weights), level=n_levels)
    book.assign(dict(values or {}, weights=weights))
    return book


def set_holding(book: Book, weights: Floats, unknown: Floats) -> None:
    sides = unknown[unknown > 0], -unknown[unknown < 0]
    book.weights, book.unknown = weights, np.array([[each.sum(), each @ each] for each in sides])


def new_workspace(clocks: Clocks, n_columns: int, levels: Sequence[float]) -> Workspace:
    slots = clocks.sizes["slot"]
    space = Workspace(slot=slots, column=n_columns, level=len(levels), mixture=N_NODES)
    space.job.levels[:] = levels
    return space
