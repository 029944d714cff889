"""Fast covariances: G, whose exponential multiplies the slow ones.

G is a weighted sum of two fading sums of the score pp' - I, for the whitened projections p. It is
kept between the leading eigenvectors and all others, where it lets betas and sectors move; between
two minor ones it would be noise. A symmetric matrix M of that shape is stored as the leaders' rows
H, with M = H + H'.
"""

from regauge._kernels.clocks import tuning
from regauge._kernels.clocks.climb import climb, clipped
from regauge._kernels.native import lapack, vectors
from regauge._kernels.native.jit import kernel
from regauge._kernels.native.parts import Part, array
from regauge._kernels.native.simd import WIDTH, load, multiply_add, repeat, store, sum_of
from regauge.arrays import Floats

N_SPEEDS = 2


class Tilt(Part):
    sums: Floats = array(N_SPEEDS, "leader", "slot")
    emphasis: Floats = array("leader", "slot")  # larger eigenvectors move more
    gains: Floats = array(N_SPEEDS)
    information: Floats = array(N_SPEEDS)
    # Across a renewal: the old leaders and the sums, by asset; and then by new eigenvector.
    by_asset: Floats = array(N_SPEEDS + 1, "leader", "slot", lasting=False)
    turned: Floats = array(N_SPEEDS + 1, "leader", "slot", lasting=False)
    halved: Floats = array("slot", lasting=False)


def n_leaders(d: int) -> int:
    """Padded like the slots."""
    fewest, assets_for_one_more, most = tuning.LEADERS
    return vectors.padded(min(d, fewest + d // assets_for_one_more, most))


@kernel
def first_gain(speed: int, d: int) -> float:
    return float(tuning.TILT_GAINS[speed] * d**-tuning.TILT_FALL_WITH_WIDTH)


@kernel
def set_tilt(tilt: Tilt, out: Floats) -> float:
    """Write G's half. Returns the trace of G/2."""
    fast_gain, slow_gain, trace = repeat(tilt.gains[0]), repeat(tilt.gains[1]), 0.0
    for j in range(len(out)):
        fast, slow, emphasis, line = tilt.sums[0, j], tilt.sums[1, j], tilt.emphasis[j], out[j]
        for k in range(0, len(line), WIDTH):
            both = multiply_add(fast_gain, load(fast, k), slow_gain * load(slow, k))
            store(line, k, both * load(emphasis, k))
        trace += line[j]
    return trace


@kernel
def _move_sum(tilt: Tilt, speed: int, p: Floats, mean_square: float, d: int) -> tuple[float, float]:
    """Add pp' - mean_square I to a sum. Returns the score of its gain, and the information."""
    keep, leaders = repeat(1.0 - tuning.TILT_DECAYS[speed]), len(tilt.emphasis)
    score, news, twice, on_diagonal = repeat(0.0), repeat(0.0), 0.0, 0.0
    for j in range(min(leaders, d)):
        sums, emphasis, lead = tilt.sums[speed, j], tilt.emphasis[j], repeat(p[j])
        on_diagonal += sums[j] * emphasis[j]
        along, squares = repeat(0.0), repeat(0.0)
        for k in range(0, len(p), WIDTH):
            if k == leaders:
                twice += sum_of(squares)
            past = load(sums, k)
            effect = past * load(emphasis, k)
            along, squares = (
                multiply_add(effect, load(p, k), along),
                multiply_add(effect, effect, squares),
            )
            store(sums, k, multiply_add(lead, load(tilt.halved, k), keep * past))
        sums[j] -= 0.5 * mean_square
        score, news = multiply_add(lead, along, score), news + squares
    information = sum_of(news) + (twice if leaders < len(p) else sum_of(news))
    return sum_of(score) - mean_square * on_diagonal, information


@kernel
def learn_tilt(tilt: Tilt, p: Floats, mean_square: float, d: int) -> None:
    for k in range(len(p)):
        tilt.halved[k] = 0.5 * p[k] if k < len(tilt.emphasis) else p[k]
    for speed in range(N_SPEEDS):
        score, news = _move_sum(tilt, speed, p, mean_square, d)
        prior = 0.5 * tuning.TILT_PRIOR / tuning.TILT_DECAYS[speed]
        gain, tilt.information[speed] = climb(
            tilt.gains[speed], tilt.information[speed], score, news, prior
        )
        tilt.gains[speed] = clipped(gain, 0.0, tuning.LARGEST_TILT_GAIN * first_gain(speed, d))


@kernel
def leave_basis(tilt: Tilt, basis: Floats) -> None:
    """Restate the sums by asset, before the eigenvectors are renewed."""
    leaders, n = len(tilt.emphasis), len(basis)
    for speed in range(N_SPEEDS):
        lapack.combine_rows(tilt.sums[speed], leaders, basis, n, n, tilt.by_asset[speed])
    for j in range(leaders):
        vectors.assign(tilt.by_asset[N_SPEEDS, j], 1.0, basis[j])


@kernel
def enter_basis(tilt: Tilt, basis: Floats, eigenvalues: Floats, d: int) -> None:
    """Restate the sums by the new eigenvectors, and set the emphasis from their eigenvalues."""
    leaders, n = len(tilt.emphasis), len(basis)
    for at in range(N_SPEEDS + 1):
        lapack.inner_products(tilt.by_asset[at], leaders, basis, n, n, tilt.turned[at])
    old_leaders = tilt.turned[N_SPEEDS]
    for speed in range(N_SPEEDS):
        for j in range(leaders):
            line, half = tilt.sums[speed, j], tilt.turned[speed]
            vectors.clear(line)
            for old in range(leaders):
                vectors.add_to(line, old_leaders[old, j], half[old])
                vectors.add_to(line, half[old, j], old_leaders[old])
            for k in range(leaders):
                line[k] *= 0.5
    sizes = tilt.halved
    for k in range(n):
        sizes[k] = (eigenvalues[k] / eigenvalues[1]) ** tuning.TILT_EMPHASIS if 0 < k < d else 0.0
    sizes[0] = tuning.TILT_OF_BETAS
    for j in range(leaders):
        vectors.assign(tilt.emphasis[j], sizes[j], sizes)
    tilt.emphasis[0, 0] = 0.0  # the market's variance has a `Level` of its own
