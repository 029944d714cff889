"""What is learned out of sample for bands of eigenvectors, which are narrow at both ends.

A sample's large eigenvalues are too large, and its small ones too small. So each band has a log
variance that follows its mean squared projection. It also learns how much of one row's projections
the next repeats: closes at different hours and bid-ask bounce leave some.
"""

import numpy as np

from regauge._kernels.clocks import tuning
from regauge._kernels.clocks.climb import climb, clipped
from regauge._kernels.native import vectors
from regauge._kernels.native.jit import kernel
from regauge._kernels.native.parts import Part, array
from regauge.arrays import Floats, Integers


class Bands(Part):
    starts: Integers = array("edge", dtype=int)  # each band's first rank, and then d
    rank: int  # of the scatter. Its null space has no order, so all of it is in the last band
    fast: Floats = array("band")
    slow: Floats = array("band")
    last: Floats = array("slot")  # the last row's projections
    carry: Floats = array("band")
    carry_information: Floats = array("band")
    shared_carry: float  # added for all bands but the market's
    shared_information: float


def band_starts(d: int) -> list[int]:
    """The first band is the market alone."""
    starts = [0, 1]
    while (start := starts[-1]) < d:
        starts.append(start + max(1, int(tuning.BAND_WIDTH * min(start, d - start))))
    return starts


@kernel
def ranks_of(bands: Bands, b: int) -> tuple[int, int]:
    first, stop = min(bands.starts[b], bands.rank), bands.starts[b + 1]
    return first, stop if b + 1 == len(bands.slow) else min(stop, bands.rank)


@kernel
def spread_levels(bands: Bands, market: float, fast_share: float, levels: Floats) -> None:
    """Each rank's log variance, with this share of what is fast. `market` is the first one's."""
    for b in range(len(bands.slow)):
        first, stop = ranks_of(bands, b)
        for k in range(first, stop):
            levels[k] = bands.slow[b] + fast_share * bands.fast[b]
    levels[0] = fast_share * market


@kernel
def carry_over(bands: Bands, shift: Floats) -> None:
    for b in range(len(bands.slow)):
        first, stop = ranks_of(bands, b)
        share = bands.carry[b] + (bands.shared_carry if b > 0 else 0.0)
        for k in range(first, stop):
            shift[k] = clipped(share, -tuning.LARGEST_CARRY, tuning.LARGEST_CARRY) * bands.last[k]


@kernel
def learn_bands(bands: Bands, projections: Floats, mean_square: float, n_rows: float) -> None:
    all_repeated = all_before = 0.0
    for b in range(len(bands.slow)):
        first, stop = ranks_of(bands, b)
        squares = repeated = before = 0.0
        for k in range(first, stop):
            squares += projections[k] * projections[k] - mean_square
            repeated += projections[k] * bands.last[k]
            before += bands.last[k] * bands.last[k]
        carry, bands.carry_information[b] = climb(
            bands.carry[b], bands.carry_information[b], repeated, before, tuning.CARRY_PRIOR
        )
        bands.carry[b] = clipped(carry, -tuning.LARGEST_CARRY, tuning.LARGEST_CARRY)
        if b > 0 and stop > first:
            all_repeated, all_before = all_repeated + repeated, all_before + before
            root = np.sqrt(stop - first)
            (fast_gain, fast_decay), (gain, decay) = tuning.BAND_FAST, tuning.BAND_SLOW
            gain = min(
                gain * (1.0 + tuning.BAND_EARLY_ROWS / n_rows), tuning.LARGEST_BAND_GAIN / root
            )
            bands.fast[b] += fast_gain * squares / root - fast_decay * bands.fast[b]
            bands.slow[b] += gain * squares / root - decay * bands.slow[b]
    carry, bands.shared_information = climb(
        bands.shared_carry, bands.shared_information, all_repeated, all_before, tuning.CARRY_PRIOR
    )
    bands.shared_carry = clipped(carry, -tuning.LARGEST_CARRY, tuning.LARGEST_CARRY)
    vectors.assign(bands.last, 1.0, projections)
