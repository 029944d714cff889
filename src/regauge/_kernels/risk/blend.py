"""From the figures of a book to its VaR or ES. Doubling the book doubles the result."""

import numpy as np

from regauge._kernels.native.jit import kernel
from regauge._kernels.risk import tuning
from regauge.arrays import Floats

(
    LOSS,  # under the forecast, about its mean
    MEAN,
    CURVE,  # sum(w beta^2), if returns are logs
    # Of the next row: the variance, and the parts of it that `Exposure` describes.
    VARIANCE,
    MARKET,
    FACTORS,
    FLAT,
    # As `OwnPast` has them.
    RECENT,
    LONG_MEAN,
    LONG_SQUARE,
    SHORT_MEAN,
    TAIL,  # the filtered tail, over a usual one
    JUMPS,  # the volatility at which a usual tail is the damped one
    # These do not depend on the positions.
    LOAD,  # d/n
    N_PAST,
    N_ROWS,
    OWN_PAST,  # 1, or 0 for the forecast alone
) = range(17)
N_FIGURES = OWN_PAST + 1
_LARGEST_BEND = 3.0


@kernel
def _log_factor(f: Floats) -> float:
    """By how much the forecast's loss is to be raised."""
    flat = min(f[FLAT] / f[VARIANCE], 1.0)
    leaning = tuning.OF_FACTORS * min(f[FACTORS] / f[VARIANCE], 1.0) + tuning.OF_NOISE * flat * flat
    log = tuning.OF_MARKET * f[MARKET] / f[VARIANCE] + f[LOAD] * leaning
    log += tuning.OF_ANY_BOOK + tuning.OF_SHORT_HISTORY / f[N_ROWS]
    if f[N_PAST] == 0.0:
        return float(log)
    early, trust = (
        min(f[N_PAST] / tuning.FILTER_START, 1.0),
        min(f[N_PAST] / tuning.TRUSTED_FROM, 1.0),
    )
    weight = early * tuning.RECENT_WEIGHT
    log = 0.5 * np.log((1.0 - weight) * np.exp(2.0 * log) + weight * f[RECENT] / f[VARIANCE])
    long, short = f[LONG_MEAN] / np.sqrt(f[LONG_SQUARE]), f[SHORT_MEAN] / np.sqrt(f[RECENT])
    log += trust * tuning.AFTER_GAINS * long
    log -= early * tuning.AFTER_LOSSES * short
    tail, bend = min(max(f[TAIL], 0.5), 1e3), tuning.TAIL_BEND
    log_tail = np.log(tail) - np.log1p((tail / tuning.LARGEST_TAIL) ** bend) / bend
    log += trust * tuning.TAIL_POWER * log_tail
    floor = trust * tuning.FLOOR * max(f[JUMPS], 0.0) / np.sqrt(f[VARIANCE])
    return float(log + np.log1p(min(floor * np.exp(-log), 1e6) ** bend) / bend)


@kernel
def with_stand_ins(loss: float, summed: float, squared: float) -> float:
    """Given the sum of the stand-ins' losses, and of their squares."""
    if summed == 0.0:
        return loss
    theirs = np.sqrt(tuning.AMONG_STAND_INS * summed**2 + (1.0 - tuning.AMONG_STAND_INS) * squared)
    ours = max(loss, 0.0)
    both = np.sqrt(ours * ours + theirs * theirs + 2.0 * tuning.WITH_THE_BOOK * ours * theirs)
    return float(both + loss - ours)


@kernel
def in_money(loss: float, curve: float) -> float:
    """A loss in log returns. For one position, `curve` is one over it, and this is exact."""
    bend = max(curve * loss, -_LARGEST_BEND)
    return loss if bend == 0.0 else float(loss * -np.expm1(-bend) / bend)


@kernel
def blend(f: Floats) -> float:
    """In the tail each asset has moved by about -beta * loss, which gives the book's curve."""
    loss = f[LOSS]
    if f[VARIANCE] > 0.0 and f[OWN_PAST] > 0.0:
        loss *= np.exp(_log_factor(f))
    return in_money(loss - f[MEAN], f[CURVE])
