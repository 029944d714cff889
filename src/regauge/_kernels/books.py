"""A portfolio's VaR and ES, from clocks of its own return.

A joint law spreads its effort over all directions. A portfolio's own past knows its tails better.
"""

import numpy as np

from regauge._kernels import tuning
from regauge._kernels.clocks.e_step import e_step
from regauge._kernels.clocks.learn import learn
from regauge._kernels.clocks.losses import N_PRODUCTS, standard_losses
from regauge._kernels.clocks.residuals import weigh_cells
from regauge._kernels.clocks.seasons import OPENING, note_time, season_of
from regauge._kernels.clocks.state import Clocks
from regauge._kernels.config import Config
from regauge._kernels.forecast.risk import portfolio_return
from regauge._kernels.native.jit import kernel
from regauge._kernels.native.parts import Part, array
from regauge._kernels.tuning import BOOK_WARMUP
from regauge.arrays import Floats, Marks


class Book(Part):
    weights: Floats = array("asset")  # by the joint tracker's column
    clocks: Clocks  # of one asset; of none during the warm-up
    n_held: int
    held: Floats = array(BOOK_WARMUP)  # the warm-up's returns
    # Only moves are learned, since a halt is not a calm. Coarse ticks put zeros between them.
    run: int
    n_moves: int
    mean_run: float
    # Standardised. They change only when the tails are renewed.
    quantile: float
    shortfall: float
    spare: Floats = array(2, N_PRODUCTS, lasting=False)


@kernel
def _count(book: Book, value: float) -> None:
    if value == 0.0:
        book.run = min(book.run + 1, tuning.LONGEST_STILLNESS)
    else:
        book.n_moves += 1
        book.mean_run += (book.run - book.mean_run) / min(
            book.n_moves, tuning.BOOK_MOVES_REMEMBERED
        )
        book.run = 0


@kernel
def step_book(
    config: Config,
    book: Book,
    values: Floats,
    marks: Marks,
    status: int,
    time: float,
    learning: bool,
) -> tuple[float, float, float]:
    """The VaR and ES for a row that the joint tracker has marked, and the portfolio's return."""
    clocks, law = book.clocks, book.clocks.law
    realised, value = portfolio_return(config, book.weights, values, marks, status)
    season = season_of(clocks.seasons, time)
    value = realised if season == OPENING else value  # the guard does not know of nights
    if learning and not np.isnan(value):
        _count(book, value)
    learning &= abs(value) > 0.0
    if law.d == 0:
        if learning:
            book.held[book.n_held] = value
            book.n_held += 1
        return np.nan, np.nan, realised
    if book.shortfall == 0.0:
        rows_a_move = 1.0 + (book.mean_run if book.mean_run > tuning.LEAST_STILLNESS else 0.0)
        level = min(config.var_level * rows_a_move, max(config.var_level, 0.25))
        book.quantile, book.shortfall = standard_losses(law.tails, level, book.quantile, book.spare)
    clocks.cells.level = clocks.seasons.levels[season]
    scale = np.exp(law.log_det + 0.5 * clocks.cells.level)
    centre = law.mean[0] + scale * law.shift[0]
    var, es = -centre - scale * book.quantile, -centre - scale * book.shortfall
    if learning:
        clocks.cells.x[0], clocks.cells.seen[0] = value, 1.0
        e_step(law, clocks.cells)
        weigh_cells(law, clocks.cells, clocks.residuals)
        note_time(clocks.seasons, season, time)
        learn(clocks, season)
        if clocks.slow.n_waiting == 0:
            book.shortfall = 0.0
    return var, es, realised
