"""The tracker's loops. One row and many rows go through the same code, so their bits agree.

A row reaches eta, the clocks and every portfolio within one call, which nothing can interrupt. So
whenever Python has control, all parts are at the same row. A tracker with neither clocks nor
portfolios has a loop of its own, which spares it their compilation.
"""

from regauge._kernels.adaptive import step_clocks
from regauge._kernels.books import Book, Workspace, step_books
from regauge._kernels.clocks.state import Clocks
from regauge._kernels.columns import COLUMN, N_OWN
from regauge._kernels.config import Config
from regauge._kernels.covariance.store import has_room
from regauge._kernels.cover import find_cover
from regauge._kernels.diagnostics.direction import write_direction
from regauge._kernels.native.jit import entry, kernel
from regauge._kernels.native.parts import Parts
from regauge._kernels.native.threads import Blas, hold
from regauge._kernels.outcomes import DONE, FIRST_FALLBACK, SINGULAR, UNPREPARED, UNREADABLE
from regauge._kernels.rows.quotes import is_readable
from regauge._kernels.state import State
from regauge._kernels.step import step
from regauge.arrays import Floats, Marks


@kernel
def _track(
    config: Config,
    state: State,
    t: int,
    rows: Floats,
    numbers: Floats,
    marks: Marks,
    directions: Floats,
    learning: bool,
) -> tuple[bool, int]:
    """`step` for row t. Returns whether it was done, and DONE or why the loop must stop."""
    cov, fallbacks = state.covariance, state.gauge.fallbacks
    if not is_readable(rows[t]):
        return False, UNREADABLE
    if learning and not has_room(cov, state.universe.n_waiting):
        return False, UNPREPARED
    step(config, state, rows[t], marks[t], numbers[t], learning)
    if len(directions) > 0:
        write_direction(cov, state.universe.slot, directions[t])
    if cov.singular:
        cov.singular = False
        return True, SINGULAR
    return True, FIRST_FALLBACK if fallbacks == 0 and state.gauge.fallbacks > 0 else DONE


@entry
def run(
    blas: Blas,
    config: Config,
    state: State,
    rows: Floats,
    numbers: Floats,
    marks: Marks,
    directions: Floats,
    learning: bool,
) -> tuple[int, int]:
    """`step` for each row. Returns how many were done, and why the loop has stopped.

    Fills `numbers`, `marks` and, unless it has no rows, `directions`, each a line for a row.
    """
    t, outcome = 0, DONE
    hold(blas, 1)
    while t < len(rows) and outcome == DONE:
        done, outcome = _track(config, state, t, rows, numbers, marks, directions, learning)
        t += done
    hold(blas, -1)
    return t, outcome


@entry
def run_with_forecasts(
    blas: Blas,
    config: Config,
    state: State,
    rows: Floats,
    numbers: Floats,
    marks: Marks,
    directions: Floats,
    learning: bool,
    times: Floats,
    clocks: Clocks,
    books: Parts[Book],
    space: Workspace,
) -> tuple[int, int]:
    """`run`, with the clocks and the portfolios. `times` is in seconds since 1970, or NaN."""
    t, outcome = 0, DONE
    hold(blas, 1)
    while t < len(rows) and outcome == DONE:
        done, outcome = False, UNPREPARED
        if not clocks.is_behind and clocks.law.d == state.covariance.d:
            if len(books) > 0:
                find_cover(state, clocks, space.cover)
            done, outcome = _track(config, state, t, rows, numbers, marks, directions, learning)
        if done:
            values, cells, out, time = rows[t], marks[t], numbers[t], times[t]
            if len(books) > 0:
                status, risks = int(out[COLUMN.status]), out[N_OWN:]
                step_books(
                    config, clocks, books, space, values, cells, status, time, risks, learning
                )
            if clocks.law.d > 0:
                step_clocks(config, clocks, state, values, cells, time, out, learning)
            t += 1
    hold(blas, -1)
    return t, outcome
