"""Named books: each row's VaR, ES and return. They are recalibrated on their own breaches."""

import numpy as np

from regauge._kernels.clocks.seasons import season_of
from regauge._kernels.clocks.state import Clocks
from regauge._kernels.config import Config
from regauge._kernels.cover import COVERED, Cover, find_cover
from regauge._kernels.native import vectors
from regauge._kernels.native.jit import entry, kernel
from regauge._kernels.native.parts import Part, Parts, array
from regauge._kernels.risk import tuning
from regauge._kernels.risk.assess import Assessment, assess
from regauge._kernels.risk.blend import MEAN, in_money, with_stand_ins
from regauge._kernels.risk.losses import ES, VAR, Nodes, logistic_losses, nodes_of_one_row
from regauge._kernels.state import State
from regauge.arrays import Floats, Marks
from regauge.words import CLOSED, STALE

RETURN = 2
"""A book's columns are the VaR and the ES of the first level, its return, and then the others'."""


class Book(Part):
    weights: Floats = array("asset")  # by the tracker's column; NaN for equal weights
    # Of the amounts in assets that have no column, long and short: the sum, and that of squares.
    unknown: Floats = array(2, 2)
    log_factors: Floats = array("level")  # on the VaR and ES


class Workspace(Part, lasting=False):
    """It serves all the books in turn."""

    cover: Cover
    nodes: Nodes
    job: Assessment
    stand_ins: Floats = array("level", 2, 2)  # the sum of their losses, and of those squared


@kernel
def column_of(level: int, kind: int) -> int:
    return 2 * level + kind + (level > 0)


@kernel
def _equal_weight(cover: Cover, values: Floats) -> float:
    """1/n for the assets that are listed, or come with this row."""
    n = 0
    for j in range(len(cover.is_listed)):
        n += cover.is_listed[j] != 0 or (len(values) > 0 and values[j] == values[j])
    return 1.0 / max(n, 1)


@kernel
def set_scene(config: Config, clocks: Clocks, job: Assessment) -> None:
    """For one row ahead."""
    job.bend, job.own_past = config.from_log, 1.0
    job.load, job.n_rows = min(clocks.law.d * clocks.slow.squared, 1.0), clocks.slow.count


@kernel
def _add_stand_ins(
    space: Workspace, side: float, summed: float, squared: float, deviation: float
) -> None:
    """Positions on one side, 1 or -1, with these sums of their sizes and of their squares."""
    job = space.job
    for k in range(len(job.levels)):
        for kind in (VAR, ES):
            loss = in_money(logistic_losses(job.levels[k])[kind] * deviation, side * job.bend)
            space.stand_ins[k, kind, 0] += summed * loss
            space.stand_ins[k, kind, 1] += squared * loss * loss


@kernel
def _hold(config: Config, book: Book, values: Floats, marks: Marks, space: Workspace) -> None:
    """Put the book into the job. An asset whose market is shut on this row cannot lose."""
    cover, job, equal = space.cover, space.job, _equal_weight(space.cover, values)
    vectors.clear(job.weights)
    for k in range(len(job.levels)):
        for kind in (VAR, ES):
            space.stand_ins[k, kind, 0] = space.stand_ins[k, kind, 1] = 0.0
    for side in range(2):
        summed, squared = book.unknown[side, 0], book.unknown[side, 1]
        if summed > 0.0:
            _add_stand_ins(space, 1.0 - 2 * side, summed, squared, config.worth * cover.unknown)
    for j in range(len(book.weights)):
        is_quoted = len(values) > 0 and values[j] == values[j] and marks[j] != STALE
        amount = book.weights[j]
        if np.isnan(amount):
            amount = equal if is_quoted or cover.is_listed[j] else 0.0
        if amount == 0.0 or (cover.is_often_shut[j] and len(values) > 0 and not is_quoted):
            continue
        i, stretch = cover.slots[j], np.sqrt(cover.spans[j])
        if cover.reasons[j] == COVERED:
            job.weights[i], job.stretches[i] = config.worth * amount * stretch, stretch
        else:
            deviation = config.worth * cover.volatilities[j] * stretch
            _add_stand_ins(space, np.sign(amount), abs(amount), amount * amount, deviation)


@kernel
def _return_of(config: Config, book: Book, cover: Cover, values: Floats) -> float:
    """An asset without a quote has not moved, and its next return will span the gap.

    The return is unknown if no asset that is held has a quote. That of a flat book is 0.
    """
    whole, n, equal = 0.0, 0, _equal_weight(cover, values)
    is_flat = book.unknown[0, 0] + book.unknown[1, 0] == 0.0
    for j in range(len(values)):
        value, amount = values[j], equal if np.isnan(book.weights[j]) else book.weights[j]
        is_flat = is_flat and amount == 0.0
        if value == value and amount != 0.0:
            whole += amount * (np.expm1(min(value, 100.0)) if config.from_log else value)
            n += 1
    return config.worth * whole if n > 0 or is_flat else np.nan


@kernel
def _write(book: Book, space: Workspace, out: Floats) -> None:
    """Each level is recalibrated apart, and none may end below a wider one."""
    job, levels = space.job, space.job.levels
    for kind in (VAR, ES):
        for k in range(len(levels)):
            sums, mean = space.stand_ins[k, kind], job.figures[k, kind, MEAN]
            loss = with_stand_ins(job.losses[k, kind], sums[0], sums[1])
            out[column_of(k, kind)] = (loss + mean) * np.exp(book.log_factors[k]) - mean
        for k in range(len(levels)):
            for other in range(len(levels)):
                if levels[other] > levels[k]:
                    here = column_of(k, kind)
                    out[here] = max(out[here], out[column_of(other, kind)])


@kernel
def _recalibrate(book: Book, levels: Floats, out: Floats) -> None:
    for k in range(len(levels)):
        if out[column_of(k, VAR)] != 0.0:
            excess = (out[RETURN] < -out[column_of(k, VAR)]) - levels[k]
            moved = book.log_factors[k] + tuning.RECALIBRATION * np.sqrt(0.01 / levels[k]) * excess
            largest = tuning.LARGEST_RECALIBRATION
            book.log_factors[k] = min(max(moved, -largest), largest)


@kernel
def step_books(
    config: Config,
    clocks: Clocks,
    books: Parts[Book],
    space: Workspace,
    values: Floats,
    marks: Marks,
    status: int,
    time: float,
    out: Floats,
    learning: bool,
) -> None:
    """Fill each book's columns, before the clocks learn the row. No `values` is the row to come."""
    law, job, width = clocks.law, space.job, 2 * len(space.job.levels) + 1
    for i in range(len(out)):
        out[i] = np.nan
    if law.d > 0:
        level = clocks.seasons.levels[season_of(clocks.seasons, time)]
        nodes_of_one_row(law, level, space.nodes, job.near.variances)
        set_scene(config, clocks, job)
    for b in range(len(books)):
        book, own = books[b], out[b * width : (b + 1) * width]
        if status != CLOSED:
            own[RETURN] = _return_of(config, book, space.cover, values)
        if law.d == 0:
            continue
        _hold(config, book, values, marks, space)
        assess(law, space.nodes, law, space.nodes, clocks.past, job)
        _write(book, space, own)
        if learning and abs(own[RETURN]) > 0.0:
            _recalibrate(book, job.levels, own)


@entry
def next_losses(
    config: Config,
    state: State,
    clocks: Clocks,
    books: Parts[Book],
    space: Workspace,
    no_values: Floats,
    no_marks: Marks,
    out: Floats,
) -> None:
    find_cover(state, clocks, space.cover)
    step_books(config, clocks, books, space, no_values, no_marks, CLOSED, np.nan, out, False)
