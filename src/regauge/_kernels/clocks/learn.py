"""One row of online EM with several clocks, after its E-step; and the law of the next row."""

import numpy as np

from regauge._kernels.clocks import bands, echo, scatter, tilt, tuning
from regauge._kernels.clocks.anew import learn_anew
from regauge._kernels.clocks.climb import clipped
from regauge._kernels.clocks.filters import N_SUMS, level_of, move_level, move_levels
from regauge._kernels.clocks.next_row import aim_at_market, apply_tilt
from regauge._kernels.clocks.residuals import complete, match_moments
from regauge._kernels.clocks.seasons import learn_season
from regauge._kernels.clocks.state import Clocks
from regauge._kernels.clocks.tails import learn_clocks, learn_freedom, renew_tails
from regauge._kernels.native import vectors
from regauge._kernels.native.jit import entry, kernel
from regauge._kernels.native.sums import total


@kernel
def learn(clocks: Clocks, season: int) -> None:
    """Learn the row in `cells` and `residuals`. A wild cell, set aside, raises its own level."""
    law, cells, residuals = clocks.law, clocks.cells, clocks.residuals
    n_rows, residuals.is_lumpy = clocks.slow.count, False
    if vectors.inner(residuals.coarse, cells.seen) > 0.0:
        match_moments(law, cells, residuals)
    if not residuals.is_lumpy:
        _learn_tails(clocks)
    complete(law, cells, residuals, clocks.echo.n_rows)
    _learn_scatter(clocks)
    _learn_own(clocks)
    _learn_common(clocks, season)
    p, mean_square = residuals.projections, residuals.mean_square
    move_level(clocks.market, tuning.MARKET, p[0] * p[0] - mean_square, p[0], 1.0)
    bands.learn_bands(clocks.bands, p, mean_square, n_rows)
    tilt.learn_tilt(clocks.tilt, p, mean_square, law.d)
    if clocks.changes.is_urgent or scatter.renewal_is_due(clocks.slow):
        if clocks.changes.is_due:
            learn_anew(clocks)
        _renew(clocks)
    set_law(clocks)


@kernel
def _learn_tails(clocks: Clocks) -> None:
    tails, residuals, post, fine = (
        clocks.law.tails,
        clocks.residuals,
        clocks.cells.posterior,
        clocks.spares[0],
    )
    of_y, of_u = (post.log_y, post.inverse_y), (post.log_u, post.inverse_u)
    learn_clocks(clocks.shapes, tails, of_y, of_u, post.skew_score)
    for i in range(len(fine)):
        fine[i] = clocks.cells.seen[i] * (1.0 - residuals.coarse[i])
    learn_freedom(
        clocks.shapes, tails, residuals.spreads, residuals.squares, fine, clocks.slow.count
    )


@kernel
def _learn_scatter(clocks: Clocks) -> None:
    """Rebuild the row from its residuals, with part of what is fast, and learn that."""
    law, slow = clocks.law, clocks.slow
    row, projections, levels = clocks.spares[0], clocks.spares[1], clocks.spares[2]
    vectors.assign(row, 1.0, clocks.residuals.kept)
    vectors.multiply(row, law.own)
    vectors.times(law.vectors, row, projections)
    apply_tilt(law.tilt, 0.5 * tuning.FAST_KEPT, projections, clocks.cells.spare)
    vectors.clear(levels)
    bands.spread_levels(clocks.bands, _bounded(level_of(clocks.market)), tuning.FAST_KEPT, levels)
    vectors.exponentiate(levels, 1.0, levels)
    for k in range(len(levels)):
        projections[k] *= np.sqrt(levels[k] * slow.eigenvalues[k])
    of_clocks = law.tails.common.mean * (1.0 + 2.0 * np.exp(-clocks.shapes.log_freedom))
    for k in range(law.d - slow.n_twins, law.d):  # not the noise that `relations` has put there
        projections[k] = clocks.residuals.twins[k] * np.sqrt(slow.eigenvalues[k] / of_clocks)
    vectors.clear(row)
    vectors.add_transposed_times(law.vectors, projections, row)
    around_zero, squares = projections, levels
    for i in range(len(row)):
        around_zero[i] = law.mean[i] + law.scale[i] * row[i]
        row[i] *= slow.units[i]
        squares[i] = min(row[i] * row[i] / slow.variances[i], tuning.LARGEST_DRIFT_SCORE)
    echo.centre(squares, clocks.cells.seen, clocks.cells.n)
    vectors.assign(clocks.drift, 1.0 - tuning.DRIFT_DECAY, clocks.drift)
    vectors.add_to(clocks.drift, tuning.DRIFT_GAIN, squares)
    vectors.assign(row, np.exp(0.5 * tuning.COMMON_KEPT * _bounded(level_of(clocks.common))), row)
    scatter.add_row(slow, row, around_zero)


@kernel
def _learn_own(clocks: Clocks) -> None:
    law, cells, residuals = clocks.law, clocks.cells, clocks.residuals
    scores, signed = clocks.spares[0], clocks.spares[1]
    vectors.assign(scores, 1.0, residuals.squares)
    echo.centre(scores, cells.seen, cells.n)
    for i in range(len(scores)):
        score = law.tails.freedom[i] if residuals.wild[i] > cells.seen[i] else scores[i]
        scores[i] = min(score, tuning.LARGEST_OWN_SCORE)
        if clocks.jumps.is_tick[i] > cells.seen[i]:  # take back what the tick has raised
            scores[i] *= -1.0
        signed[i] = cells.seen[i] * residuals.normal[i]
    move_levels(clocks.own, tuning.OWN, scores, signed, tuning.OWN_RATE)
    echo.learn_echo(clocks.echo, scores, residuals.t, law.own, cells.seen, cells.n)


@kernel
def common_bank(d: int) -> tuning.Bank:
    return tuning.COMMON if d > 1 else tuning.COMMON_OF_ONE


@kernel
def common_noise(shape: float, n: int) -> float:
    """The variance of log Y as n cells alone would estimate it."""
    return 1.0 / shape + tuning.CELL_NOISE / n


@kernel
def _learn_common(clocks: Clocks, season: int) -> None:
    """The score is E[log Y | x], standardised."""
    clock, cells = clocks.law.tails.common, clocks.cells
    noise = common_noise(clock.shape, cells.n)
    score = (cells.posterior.log_y - clock.mean_log) * clock.shape * np.sqrt(noise)
    if clocks.residuals.is_lumpy:
        score = (vectors.inner(clocks.residuals.squares, cells.seen) / cells.n - 1.0) / np.sqrt(
            noise
        )
    learn_season(clocks.seasons, season, score * np.sqrt(noise), noise)
    score = clipped(score, -tuning.LARGEST_COMMON_SCORE, tuning.LARGEST_COMMON_SCORE)
    market = clocks.residuals.projections[0]
    move_level(clocks.common, common_bank(clocks.law.d), score, market, np.sqrt(noise))


@kernel
def _renew(clocks: Clocks) -> None:
    law, last = clocks.law, clocks.spares[0]
    tilt.leave_basis(clocks.tilt, law.vectors)
    vectors.clear(last)
    vectors.add_transposed_times(law.vectors, clocks.bands.last, last)
    clocks.bands.rank = scatter.renew_basis(clocks.slow, law.vectors, law.d, clocks.cells)
    vectors.times(law.vectors, last, clocks.bands.last)
    tilt.enter_basis(clocks.tilt, law.vectors, clocks.slow.eigenvalues, law.d)
    scatter.believe_means(clocks.slow, law.d, law.mean)
    renew_tails(law.tails, clocks.shapes, law.d)


@kernel
def _bounded(level: float) -> float:
    return clipped(level, -tuning.LARGEST_LEVEL, tuning.LARGEST_LEVEL)


@kernel
def set_law(clocks: Clocks) -> None:
    """Set the parts of the law that move with every row."""
    law, slow, levels, d = clocks.law, clocks.slow, clocks.spares[0], clocks.law.d
    vectors.clear(levels)
    for k in range(N_SUMS):
        vectors.add_to(levels, clocks.own.gains.now[k], clocks.own.sums[k])
    echo.add_echo(clocks.echo, levels)
    for i in range(len(levels)):
        levels[i] = _bounded(levels[i])
    vectors.exponentiate(law.own, 0.5, levels)
    log_det = 0.5 * total(levels, d) + tilt.set_tilt(clocks.tilt, law.tilt)
    vectors.assign(levels, 1.0, clocks.drift)
    vectors.add_to(levels, 1.0, clocks.surges.levels)
    vectors.exponentiate(law.scale, 0.5, levels)
    common = np.exp(_bounded(level_of(clocks.common)))
    typical, root = clocks.jumps.typical, np.sqrt(common)
    for i in range(len(typical)):
        own = 1.0 + slow.exposures[i] * (law.own[i] - 1.0)
        typical[i] = root * own * law.scale[i] * slow.deviations[i]
    vectors.multiply(law.scale, slow.units)

    bands.spread_levels(clocks.bands, _bounded(level_of(clocks.market)), 1.0, levels)
    vectors.exponentiate(levels, 1.0, levels)
    for k in range(len(levels)):
        law.roots[k] = np.sqrt(common * levels[k] * slow.eigenvalues[k])
        levels[k] = law.roots[k] * law.scale[k]
    vectors.take_logs(levels)
    law.log_det = log_det + total(levels, d)
    bands.carry_over(clocks.bands, law.shift)
    aim_at_market(law)


@entry
def begin(clocks: Clocks) -> None:
    """Make the law from a memory that was written from outside."""
    _renew(clocks)
    set_law(clocks)


@entry
def look_ahead(clocks: Clocks) -> None:
    """Make the law anew, after the fast parts were changed from outside."""
    set_law(clocks)
