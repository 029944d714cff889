"""One book's VaR and ES, at several levels."""

import numpy as np

from regauge._kernels.clocks.next_row import NextRow, Spare
from regauge._kernels.clocks.past import Past
from regauge._kernels.native import vectors
from regauge._kernels.native.jit import kernel
from regauge._kernels.native.parts import Part, array
from regauge._kernels.risk import blend as at
from regauge._kernels.risk.blend import N_FIGURES, blend
from regauge._kernels.risk.exposure import Exposure, expose, pull_back, slope_of_variance
from regauge._kernels.risk.losses import ES, VAR, Nodes, mixture_losses, place
from regauge._kernels.risk.own_past import OwnPast, replay_book, tail_ratio
from regauge.arrays import Floats


class Assessment(Part, lasting=False):
    # What is asked.
    levels: Floats = array("level")
    weights: Floats = array("slot")  # of the assets that the forecast covers
    stretches: Floats = array("slot")  # the factor that each has in it, for a gap that it spans
    bend: float  # 1 for log returns, 0 for linear ones
    load: float
    n_rows: float
    own_past: float
    # What is found.
    near: Exposure  # to the next row
    far: Exposure  # to the horizon, if that is longer
    past: OwnPast
    variance: float
    betas: Floats = array("slot")  # unless `bend` is 0
    figures: Floats = array("level", 2, N_FIGURES)
    losses: Floats = array("level", 2)
    spare: Spare


@kernel
def _covariances(law: NextRow, nodes: Nodes, book: Exposure, out: Floats, spare: Spare) -> None:
    """Each asset's, with the book."""
    slope_of_variance(law, book, 0.5 * nodes.market_variance, 0.5 * nodes.rest_factor, out)
    pull_back(law, out, spare)


@kernel
def _describe(near: NextRow, one_row: Nodes, past: Past, job: Assessment, f: Floats) -> None:
    """The figures that come from the next row and from the past, at an ordinary time of day."""
    book, own, factor, widest = job.near, job.past, 1.0 / one_row.rest_factor, 0.0
    market = book.market**2 * one_row.market_variance * factor
    f[at.VARIANCE], f[at.MARKET] = market + book.rest_variance, market * (1.0 - 1.0 / near.d)
    f[at.FACTORS], f[at.FLAT] = book.on_factors, book.flat
    for k in range(len(job.levels)):
        widest = max(widest, job.levels[k])
    replay_book(past, job.weights, widest, own)
    f[at.RECENT], f[at.SHORT_MEAN] = own.recent, own.short_mean
    f[at.LONG_MEAN], f[at.LONG_SQUARE] = own.long_mean, own.long_square
    f[at.LOAD], f[at.N_PAST], f[at.N_ROWS], f[at.OWN_PAST] = (
        job.load,
        own.n,
        job.n_rows,
        job.own_past,
    )


@kernel
def assess(
    near: NextRow, one_row: Nodes, far: NextRow, nodes: Nodes, past: Past, job: Assessment
) -> None:
    """Fill `losses`. For a horizon of one row, `far` and `nodes` are `near` and `one_row`."""
    book, shared, own = job.near, job.figures[0, VAR], job.past
    expose(near, job.weights, book, job.spare)
    _describe(near, one_row, past, job, shared)
    if nodes.rows > 1.0:
        book = job.far
        expose(far, job.weights, book, job.spare)
    job.variance = place(nodes, book)
    shared[at.MEAN] = nodes.rows * vectors.inner(job.weights, far.mean)
    shared[at.MEAN] += nodes.shift_factor * vectors.inner(book.projections, far.shift)
    shared[at.CURVE] = 0.0
    if job.bend != 0.0 and job.variance > 0.0:
        _covariances(far, nodes, book, job.betas, job.spare)
        for i in range(far.d):
            job.betas[i] /= job.variance
            shared[at.CURVE] += job.bend * job.weights[i] * job.stretches[i] * job.betas[i] ** 2
    for k in range(len(job.levels)):
        level, ours = job.levels[k], (0.0, 0.0)
        if job.variance > 0.0:
            ours = mixture_losses(nodes, np.sqrt(job.variance), level)
        for kind in (VAR, ES):
            f = job.figures[k, kind]
            for i in range(N_FIGURES):
                f[i] = shared[i]
            f[at.LOSS], f[at.TAIL] = ours[kind], tail_ratio(own.filtered, own.n, level, kind)
            f[at.JUMPS] = tail_ratio(own.damped, own.n, level, kind)
            job.losses[k, kind] = blend(f)
        job.losses[k, ES] = max(job.losses[k, ES], job.losses[k, VAR])
