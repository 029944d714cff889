"""A portfolio's VaR and ES, from a tracker of its own return.

In many dimensions the cross-section pins Y down, so a VaR projected from the joint model has tails
that are far too thin.
"""

import numpy as np

from regauge._kernels.columns import N_OWN
from regauge._kernels.config import Config
from regauge._kernels.forecast.risk import forecast_losses, portfolio_return
from regauge._kernels.native.jit import kernel
from regauge._kernels.native.parts import Part, array
from regauge._kernels.rows.quotes import share_of_zeros
from regauge._kernels.state import State
from regauge._kernels.step import step
from regauge._kernels.tuning import BOOK_WARMUP, OFTEN_STILL
from regauge.arrays import Floats, Marks


class Book(Part):
    config: Config
    weights: Floats = array("asset")  # by the joint tracker's column
    state: State  # of one asset; of none during the warm-up
    n_held: int
    held: Floats = array(BOOK_WARMUP)  # the warm-up's returns
    quantile: float  # the last VaR, standardised; the next is found from it
    value: Floats = array(1, lasting=False)
    mark: Marks = array(1, dtype=np.int8, lasting=False)
    out: Floats = array(N_OWN, lasting=False)


@kernel
def step_book(
    config: Config, book: Book, values: Floats, marks: Marks, status: int, learning: bool
) -> tuple[float, float, float]:
    """The VaR and ES for a row that the joint tracker has marked, and the portfolio's return."""
    own, var, es = book.state, np.nan, np.nan
    realised, book.value[0] = portfolio_return(book.weights, config.from_log, values, marks, status)
    if own.covariance.d > 0:
        still = share_of_zeros(own.quotes, 0)
        moving = (
            1.0 - still if still >= OFTEN_STILL else 1.0
        )  # the losses are among the rows that move
        scale, level = own.variances.scale[0] / np.sqrt(moving), config.var_level / moving
        level = min(level, max(config.var_level, 0.25))
        var, es, quantile = forecast_losses(
            own.eta, own.covariance, own.law, scale, level, book.quantile
        )
        if learning:
            book.quantile = quantile
            step(book.config, own, book.value, book.mark, book.out, learning)
    elif learning and not np.isnan(book.value[0]):
        book.held[book.n_held] = book.value[0]
        book.n_held += 1
    return var, es, realised
