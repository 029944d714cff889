"""The portfolios that a tracker carries, each with a tracker of its own return."""

from regauge._kernels.books import Book
from regauge._kernels.native.parts import Values
from regauge.adapter.core import d_of, sizes_for
from regauge.arrays import Floats
from regauge.settings import Settings

BOOK_SETTINGS = Settings(family="nig", adaptive=True, cosine_lag=1, price_like="keep")
"""The same for every joint model, so that a VaR does not depend on its family or half-life."""


def new_book(weights: Floats, values: Values | None = None) -> Book:
    """A book that holds `weights`, with the memory of `values` if they are given."""
    book = Book(asset=len(weights), **sizes_for(1, 1))
    book.config.adopt(BOOK_SETTINGS)
    if values is not None:
        book.assign(values | {"weights": weights}, slot=slice(d_of(values["state"])))
        if not 0 <= book.n_held <= len(book.held) or book.state.covariance.d > 1:
            raise ValueError("a portfolio's tracker is unsound")
    book.weights = weights
    return book


def values_of(book: Book) -> Values:
    return book.values(slot=slice(book.state.covariance.d))
