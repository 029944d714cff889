"""Every chosen constant of a book's risk. Lengths are in rows.

The weights and powers minimise the pinball loss at 1% and 2.5%, over ten books on each of eight
daily panels, with a penalty on any breach rate far from its level.
"""

# The forecast's own faults, as logs of factors on its VaR

OF_ANY_BOOK = -0.035
"""The other factors mostly raise it, and leave too few breaches."""

OF_MARKET = -0.15
"""Times the market's share of the variance. Three heavy clocks on one direction are too heavy."""

OF_FACTORS, N_FACTORS = 1.05, 16
"""Times d/n, times the share of the next eigenvectors. A factor book leans on more of them than
the forecast can follow."""

OF_NOISE = 1.0
"""Times d/n, times the square of the variance on a flat spectrum, over the forecast's. An optimiser
leans on the directions whose variance is too small by chance."""

OF_SHORT_HISTORY = 2.5
"""Over the rows behind the forecast."""

# A book's own past

FILTER, FILTER_START = 0.94, 30
"""RiskMetrics' EWMA, which starts from the mean square of so many rows."""

LOSS_FILTER, RECENT_WEIGHT = 0.9, 0.13
"""The recent variance is half that EWMA, and half this one of losses alone; and its weight."""

LONG, AFTER_GAINS = 0.995, 0.7
"""A book that has gained for months crashes harder. Times its Sharpe ratio a row."""

SHORT, AFTER_LOSSES = 0.8, 0.09
"""And losses beget volatility. Times the last week's mean, over the recent volatility."""

TAIL_POWER, LARGEST_TAIL = 0.36, 1.6
"""A past tail is mostly noise. It counts by this power, and up to that ratio: a larger one comes of
jumps in some positions, and says nothing of the others."""

FLOOR, TAIL_BEND = 0.7, 16.0
"""Those jumps count in money: the risk is at least this part of the book's past losses. Both limits
are rounded, as in a norm with the second as its power."""

TAIL_WINDOW = 0.2, 1.8
"""For a VaR, the worst rows are averaged between these multiples of the level."""

FEWEST_IN_TAIL, WIDEST_TAIL, TRUSTED_FROM = 4.0, 0.1, 400.0
"""Other levels take the tail at the nearest that has so many rows. A shorter past counts less."""


# Stand-ins

NEW_UNTIL, HALTED_FROM = 40, 5
"""Returns of a new asset, and rows without a move."""

STAND_IN_OVER_TYPICAL, STAND_IN_PRIOR_ROWS = 1.5, 10.0
"""An asset without a past is taken to be so much more volatile than the others, for a while."""

STALE_FROM = 0.7
"""A price that stands still on this share of its rows is marked, not traded. Its few moves pass
for outliers, and say little of how it moves with the others."""

LONGEST_HALT = 10
"""A halted asset may move by so many rows' variance when it comes back."""

WITH_THE_BOOK, AMONG_STAND_INS = 0.7, 0.5
"""Correlations, always against the holder: a stand-in is never a hedge."""

OFTEN_SHUT, USUAL_GAPS = 0.02, 3.0
"""An asset whose gaps begin on this share of the rows keeps hours of its own. A halt begins only
after so many times their mean length."""

MUCH_SHUT = 0.3
"""So does one whose long gaps recur, and take this share of the rows."""

# Named books

RECALIBRATION, LARGEST_RECALIBRATION = 0.035, 0.7
"""A breach of a 1% VaR raises its log by the first; each row lowers it by a hundredth of that."""
