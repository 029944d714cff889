"""Log variances that follow their own scores: each asset's, the common one and the market's.

Each is a weighted sum of four fading sums: three of its score, with short, middle and long
memories, and one of signed returns, for leverage. The weights are learned, and so the memory is.
"""

from regauge._kernels.clocks.climb import climb, clipped
from regauge._kernels.clocks.tuning import GAIN_RANGE, LARGEST_LEVERAGE, Bank
from regauge._kernels.native.jit import kernel, reduction
from regauge._kernels.native.parts import Part, array
from regauge.arrays import Floats

N_SUMS = 4
SIGNED = N_SUMS - 1


class Gains(Part):
    now: Floats = array(N_SUMS)
    information: Floats = array(N_SUMS)


class Level(Part):
    """One log variance."""

    gains: Gains
    sums: Floats = array(N_SUMS)


class Levels(Part):
    """One for each asset. They share their gains."""

    gains: Gains
    sums: Floats = array(N_SUMS, "slot")


@kernel
def _learn_gain(gains: Gains, bank: Bank, k: int, score: float, news: float) -> None:
    prior = 0.5 * bank.prior / bank.decays[k]
    gain, gains.information[k] = climb(gains.now[k], gains.information[k], score, news, prior)
    if k == SIGNED:
        gains.now[k] = clipped(gain, -LARGEST_LEVERAGE, LARGEST_LEVERAGE)
    else:
        gains.now[k] = clipped(gain, GAIN_RANGE[0] * bank.gains[k], GAIN_RANGE[1] * bank.gains[k])


@kernel
def level_of(level: Level) -> float:
    result = 0.0
    for k in range(N_SUMS):
        result += level.gains.now[k] * level.sums[k]
    return result


@kernel
def move_level(level: Level, bank: Bank, score: float, signed: float, rate: float) -> None:
    """`rate` turns the score into an error in the log variance."""
    for k in range(N_SUMS):
        past = level.sums[k]
        _learn_gain(level.gains, bank, k, rate * score * past, past * past)
        level.sums[k] = (1.0 - bank.decays[k]) * past + (signed if k == SIGNED else score)


@reduction
def move_levels(levels: Levels, bank: Bank, scores: Floats, signed: Floats, rate: float) -> None:
    for k in range(N_SUMS):
        sums, inputs, keep = levels.sums[k], signed if k == SIGNED else scores, 1.0 - bank.decays[k]
        score = news = 0.0
        for i in range(len(sums)):
            score, news = score + scores[i] * sums[i], news + sums[i] * sums[i]
            sums[i] = keep * sums[i] + inputs[i]
        _learn_gain(levels.gains, bank, k, rate * score, news)
