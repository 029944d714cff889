"""The tracker's loop. One row and many rows go through the same code, so their bits agree.

A row reaches the joint tracker and every portfolio within one call, which nothing can interrupt.
So whenever Python has control, all parts are at the same row.
"""

from regauge._kernels.books import Book, step_book
from regauge._kernels.columns import COLUMN, N_OWN, RISKS
from regauge._kernels.config import Config
from regauge._kernels.covariance.store import has_room
from regauge._kernels.diagnostics.direction import write_direction
from regauge._kernels.native.jit import entry, kernel
from regauge._kernels.native.parts import Parts
from regauge._kernels.native.threads import Blas, hold
from regauge._kernels.outcomes import DONE, FIRST_FALLBACK, SINGULAR, UNPREPARED, UNREADABLE
from regauge._kernels.rows.quotes import is_readable
from regauge._kernels.state import State
from regauge._kernels.step import step
from regauge.arrays import Floats, Marks

_N_RISKS = len(RISKS)


@kernel
def _is_prepared(state: State, books: Parts[Book], learning: bool) -> bool:
    for k in range(len(books)):
        if books[k].n_held == len(books[k].held):
            return False
    return not learning or has_room(state.covariance, state.universe.n_waiting)


@entry
def run(
    blas: Blas,
    config: Config,
    state: State,
    books: Parts[Book],
    rows: Floats,
    numbers: Floats,
    marks: Marks,
    directions: Floats,
    learning: bool,
) -> tuple[int, int]:
    """`step` for each row. Returns how many were done, and why the loop has stopped.

    Fills `numbers`, `marks` and, unless it has no rows, `directions`, each a line for a row.
    """
    t, outcome, cov = 0, DONE, state.covariance
    hold(blas, 1)
    while t < len(rows) and outcome == DONE:
        values, cells, out, fallbacks = rows[t], marks[t], numbers[t], state.gauge.fallbacks
        if not is_readable(values):
            outcome = UNREADABLE
        elif not _is_prepared(state, books, learning):
            outcome = UNPREPARED
        else:
            step(config, state, values, cells, out, learning)
            for k in range(len(books)):
                at = N_OWN + k * _N_RISKS
                out[at], out[at + 1], out[at + 2] = step_book(
                    config, books[k], values, cells, int(out[COLUMN.status]), learning
                )
            if len(directions) > 0:
                write_direction(cov, state.variances.scale, state.universe.slot, directions[t])
            if cov.singular:
                cov.singular, outcome = False, SINGULAR
            elif fallbacks == 0 and state.gauge.fallbacks > 0:
                outcome = FIRST_FALLBACK
            t += 1
    hold(blas, -1)
    return t, outcome
