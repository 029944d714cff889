"""Every chosen constant of the forecast with several clocks. Lengths are in rows.

Gains, decays and priors maximise the mean log density an asset over daily panels of 1 to 120
stocks, currencies, industries, ETFs and factors; docs/benchmarks.md says which. A gain is only
where learning starts. Limits keep one row, or a run of absurd ones, from setting anything.
"""

from typing import NamedTuple

PARAMETER_MEMORY = 0.9975
"""Of the information behind a learned gain or shape: about a year and a half."""

# The clocks

COMMON_RANGE, COMMON_STEP, COMMON_STEP_OF_ONE = (-3.0, 4.5), 0.45, 2.4
"""The logs of Y. Their step, over sqrt(d), is two standard deviations of a row's posterior."""

MARKET_STEP, MARKET_NODES_BELOW_ONE = 0.9, 2
"""The logs of U. One cell tells so little of it that a finer step changes nothing."""

COMMON_SHAPE, MARKET_SHAPE, FREEDOM, SKEW = 6.0, 3.5, 6.0, -0.3
"""Where the tails start. One asset starts without skew, since it may be a short position."""

THINNER_FOR_FEW = 2.5
"""Y's shape and the freedom start 1 + this/d^2 times as large: in few assets their tails add up."""

LOG_SHAPE_RANGE, LOG_FREEDOM_RANGE = (0.7, 4.0), (-0.7, 4.0)
"""From just enough for a variance, to nearly Gaussian."""

SHAPE_PRIOR, SKEW_PRIOR, FREEDOM_PRIOR, LARGEST_SHAPE_SCORE = 20.0, 40.0, 12.0, 4.0
"""The information behind those starts."""

OWN_FREEDOM_PRIOR_ROWS, FREEDOM_INFORMATION = 1500.0, 0.02
"""An asset's own tail departs slowly from the others', as a row tells this little about it."""

CELL_NOISE = 3.0
"""The variance of log Y as one Student t cell would estimate it."""

LUMPY_SHARE, LARGEST_COARSE_SQUARE = 0.3, 64.0
"""With this share of coarse cells, a row's Y cannot be told. A coarse cell counts up to 8 sd."""

WILD_FROM = 5.0
"""A cell that the guard has marked is set aside only if the clocks find it so large too."""

# The slow part

HALF_LIFE, HALF_LIFE_AN_ASSET = 340.0, 1.5
"""Unless it is set. Long, since all that is fast is learned on top of it."""

RENEWAL_PERIODS, RENEWAL_SHARE = ((16.0, 0.65), (44.0, 0.09)), 0.1
"""Rows, and rows an asset, between eigendecompositions: the shorter. Early on, a tenth of all."""

RIDGE, LARGEST_RIDGE, RIDGE_FADES_BELOW = 0.45, 1.0, 0.02
"""Times d/n, on each eigenvalue. Far smaller ones are real, such as an index beside its members."""

TWINS_BELOW, LEAST_EIGENVALUE = 1e-4, 1e-6
"""Below this eigenvalue a relation is exact. It keeps so much, or it would fall for ever."""

TWIN_PRIOR_CELLS = 4.0
"""The noise along it is as large as the rest of the row, and so many ordinary cells."""

NEAR_TWINS_BELOW = 0.02
"""An eigenvector with less variance does not make its assets' units smaller."""

TIGHT_BELOW, BREAK = 0.1, 3.5
"""An eigenvector with less variance is broken from so many standard deviations on."""

BLAMED_FROM = 0.7
"""Of the largest weight in a relation. An index of two assets has 1.6 times a member's."""

LARGEST_BREAK = 1e4
"""A relation's fast variance is multiplied by the size of a break, up to this."""

COMMON_KEPT = 0.3
"""The share of the common level that the slow part learns, so a lasting shift becomes usual."""

LEAST_ALONE = 0.07
"""Added to an asset's own share of its variance, so that a near twin does not get a tiny unit."""

LEAST_VARIANCE = 1e-200

MEAN_EVEN_ODDS = 8.0
"""The squared t statistic at which half of a mean is believed."""

FAST_KEPT = 0.4
"""The share of the fast covariances that stays in a row when the slow part learns it."""

JUMP_KEPT, LARGEST_JUMP_KEPT = 0.15, 10.0
"""And the share of what the own clocks would take out."""

DRIFT_GAIN, DRIFT_DECAY, LARGEST_DRIFT_SCORE = 0.004, 0.003, 100.0
"""Of an asset's whole log variance."""

# Log variances


class Bank(NamedTuple):
    """For three fading sums of the score, and one of signed returns."""

    gains: tuple[float, float, float, float]
    decays: tuple[float, float, float, float]
    prior: float  # the information behind the gains, in rows times assets


OWN = Bank((0.04, 0.011, 0.003, 0.0), (0.4, 0.023, 0.002, 0.05), 1500.0)
COMMON = Bank((0.055, 0.035, 0.011, -0.01), (0.4, 0.016, 0.0013, 0.065), 325.0)
MARKET = Bank((0.02, 0.045, 0.003, -0.08), (0.2, 0.019, 0.0016, 0.075), 115.0)

COMMON_OF_ONE = Bank((0.025, 0.035, 0.013, 0.0), (0.14, 0.019, 0.0007, 0.085), 90.0)
"""A lone asset has no other level that moves."""

OWN_RATE = 1.4
"""A Student t's score, times this, estimates the error in its log variance."""

GAIN_RANGE, LARGEST_LEVERAGE = (0.2, 2.5), 0.3
"""In multiples of a gain's start. A long calm must not leave a level deaf, nor a storm unstable."""

LARGEST_OWN_SCORE, LARGEST_COMMON_SCORE, LARGEST_FACTOR = 20.0, 6.0, 5.0

LARGEST_LEVEL = 30.0
"""Of a log variance. Far beyond any market; a run of zeros that is kept must not underflow."""

# Jumps and surges

ALONE_FREEDOM = 5
"""Of the Student t by which one asset's returns are judged alone."""

SURGE_FROM, STORM_FROM = 8.0, 2.0
"""A jump is so many typical returns; more, if the other assets' are over so many on that row."""

ORDINARY_ROW = 2.0
"""The other assets' mean square. Beside more, a jump and its reversal may be the market's."""

SURGE_STEPS, JUMP_OVER_LEAP = 8, 3.0
"""Volatility may leap by so many powers of 2, up to the jump's size over this."""

LIKELIEST_LEAP, LEAP_HALF_AS_LIKELY = 0.5, 30.0
"""Its chance after the largest jumps; and the size that has half of that. Earnings have less."""

SURGE_HALVES, SURGE_ENDS, SURGE_HANDED_ON = 0.04, 0.01, 0.005
"""The chances in each row that a leap does so; and the share that passes to the asset's scale."""

UNDONE_BELOW, TRUST_IF_UNDONE = 0.5, 0.02
"""A return that leaves less of a jump multiplies the odds of a leap by this: it may be chance."""

LEAST_SURGE = 0.02
"""1% of volatility. Few filters are then open at a time, so they cost next to nothing."""

# Lasting changes

QUIET_MULTIPLE, LOUD_MULTIPLE, CHANGE_EVIDENCE = 1 / 3, 4.0, 14.0
"""The volatilities against which the forecast is tested, and the log likelihood ratio that decides.

That takes 13 quiet rows or more. Among 473 stocks it happens about once a year, mostly after a
takeover bid.
"""

LARGEST_BROKEN = 100.0
"""Of the squared size of a break. So three can decide, but a bad tick and its end are too few."""

CALM_PRIOR_CELLS = 6.0
"""A day's calm is judged from the other cells, and so many ordinary ones."""

LASTING_SURGE, LARGEST_RISE = 1 / 64, 16.0
"""A surge's variance, times this, counts as a squared size; and none counts for more than that.

After a crash, a stock's volatility falls back within weeks, which its surge follows better. So
only a leap of about 16 times, for six rows or more, is taken to last.
"""

CHANGE_ROWS, CHANGE_GROWTH, CHANGE_ROWS_AN_ASSET = 250, 0.5, 1 / 16
"""An asset is learned anew from up to so many rows, whenever they have grown by this share; in a
wide panel less often, since it costs a renewal."""

CHANGE_PRIOR_ROWS = 4.0
"""Behind the guess that it follows what it used to."""

TIED_BELOW, PARTNERS_FROM = 0.05, 0.7
"""The share of a tied asset's variance that the others leave; the partial correlation of twins."""

MOST_OUTLIERS, OUTLIER_FROM = 0.2, 3.0
"""An outlier is so many times the size that this share of the returns exceed: about 4 sd."""

LARGEST_LOST = 0.1
"""A row is left out if its gaps hide more than this share of the residual's variance."""

# Earnings

ECHO_LAGS = (59, 67), (122, 129), (185, 192), (246, 257)
"""One to four quarters of trading days, give or take a week."""

JUMP_SQUARE, JUMP_FROM, LARGEST_JUMP = 3.0, 0.6, 6.0
"""A cell's jump is 2 (log(1 + t^2/3) - 0.6), from about 1.5 standard deviations on."""

ECHO_PRIOR, LARGEST_ECHO = 2000.0, 0.3

# Bands of eigenvectors

BAND_WIDTH = 0.6
"""Of a band's distance from the nearer end."""

BAND_FAST, BAND_SLOW = (0.0026, 0.12), (0.0014, 0.0005)
"""Gain and decay."""

BAND_EARLY_ROWS, LARGEST_BAND_GAIN = 100.0, 0.2
"""The slow gain is twice as large after so many rows, while the eigenvalues' bias still moves."""

CARRY_PRIOR, LARGEST_CARRY = 3000.0, 0.5
"""For the share of a row that the next repeats. On daily closes it is about -0.02."""

# Fast covariances

LEADERS = 16, 60, 32
"""Leading eigenvectors: so many, one more for so many assets, up to so many; in whole fours."""

TILT_GAINS, TILT_DECAYS, TILT_FALL_WITH_WIDTH = (0.034, 0.026), (0.043, 0.0086), 0.3
"""The gains start at these, times d to minus that power."""

TILT_PRIOR, LARGEST_TILT_GAIN = 400.0, 3.0

TILT_EMPHASIS, TILT_OF_BETAS = 0.3, 1.2
"""An eigenvector moves as this power of its eigenvalue over the second one; the market so much."""

# Time of day

SEASON_SECONDS, STEPS_REMEMBERED = 300.0, 100

LONGEST_INTRADAY_STEP = 16 * 3600.0
"""Rows that are typically further apart are days, and have no seasons."""

SHORTEST_NIGHT, NIGHT_IN_STEPS = 6 * 3600.0, 3.0
"""A longer gap than both makes an opening. A lunch break does not."""

SEASON_VARIANCE, OPENING_VARIANCE = 0.3, 10.0
"""Of a season's log variance, before it is learned."""

LEAST_SEASON_GAIN, SEASON_DECAY, LARGEST_SEASON_ERROR = 0.015, 1e-4, 4.0

SEASON_ERRORS_REMEMBERED = 500.0

REOPENING_MEMORY, FEWEST_REOPENINGS, READING_IS_OFF = 0.99, 15.0, 1.5
"""Of an asset's returns after gaps. In heavy tails, their variance is known to that factor."""

# Alarms

CELLS_TO_SEE_Y = 3.0
"""With so many cells, the posterior of Y shows half of how rare a row is."""

SIZE_BEND = 1.5, 4.0
"""Just under the size of the calmest rows; and the weight of the log of the distance from that."""

KINDS_OF_ROW, KINDS_A_DOUBLING = 18, 1.5
"""Rows are ranked among those with about as many cells: 1, 2, 3, 4 to 6, 7 to 10, and so on."""

LARGER_WITH_FEW = 0.8
"""The sizes of rows with n cells are about 1 + this/n times those of wide rows."""

STANDS_OUT = 4.0
"""A few cells past WILD_FROM are the cause of an alarm, if so many times as large as the rest."""

CULPRIT_RARITY = 2.0
"""A second or third asset is named if it alone would be so rare."""

# The latest rows

PAST_ROWS = 500
"""Two years, as filtered historical simulation takes."""

LARGEST_PAST = 100.0
"""In the asset's own scale. The franc's jump of 2015 was about that."""

GAPS_REMEMBERED = 100.0
