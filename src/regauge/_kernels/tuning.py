"""Every chosen constant of the tracker and of batch EM, with its reason. Lengths are in rows.

`clocks` and `risk` each have their own.
Tolerances of numerical methods are not tuned, and stay beside their methods.
"""

# Memory

AUTO_HALF_LIFE = 55.0
"""Plus the number of assets."""

LEAST_SPREAD = 1e-4
"""The floor on c. At 0 the law is Gaussian, and gamma = g/c has no meaning."""

SHAPE_PRIOR_ROWS, SHAPE_MEMORIES = 50.0, 12.0
"""The shape of Y averages the rows so far and this many more; later, this many EWMA memories."""

SHAPE_LEAST_SPREAD = 0.2
"""Below this c, steps grow no longer: the rows cannot tell such laws apart, and c would wander."""

LARGEST_SHAPE_STEP = 0.4
"""On a row's weight in the shape, and on the log of what that adds: no row may set the tails."""

MEAN_MARGIN = 0.1
"""An inverse gamma's mean is trusted when its shape exceeds 1 by this much."""

# Shrinkage

SKEW_PRIOR = 3.0
"""Times the strength, added to c in gamma = g/c."""

TARGET_WEIGHT, TARGET_GROWTH, TARGET_GROWS_TO = 2.0, 6.0, 1.0 / 6.0
"""At strength r the target weighs r (2 + 6r), and at most 3r, beside S.

With less, a wide model's variances are too large. With more, real spreads are blurred.
"""

TRIM, TRIM_GROWS_TO = 0.35, 1.0 / 3.0
"""Sigma is cut by 0.35 (d/n)^2, at most 4%. An inverse that is right leaves Sigma too large."""

LEAST_HOLLOW = 0.02
"""Of the dimensions. So many look empty by chance; from twice that on, they count in full."""

STARVED = 0.6
"""An asset whose ridge has less than this part of the usual share gets a factor of its own."""

THIN_FROM, THIN_TO = 0.95, 0.88
"""Rows whose distance is this part of what their cells' sizes suggest fill fewer dimensions. Down
to the first it may be chance, and from the second it counts in full."""

MOST_FACTORS, ASSETS_A_FACTOR, ROWS_A_FACTOR = 24, 16, 40
"""Each costs a product with S, and with few rows it would fit one of them."""

FACTOR_NOISE = 4.0
"""In mean residual eigenvalues: the largest that chance gives with as many rows as assets."""

MARKET_OUTGROWN = 0.3
"""The target is renewed early if the market's variance has become this much too small.

With less, a crash costs more rebuilds, and the forecasts are no better.
"""

LARGEST_MARKET_EXCESS = 4.0
"""On the market's variance over what S says of it. Stocks have about 1.2."""

Q_FLOOR = 0.01
"""A row counts as at least a tenth of a standard deviation from mu, so none takes all weight."""

SMALLEST_RIDGE = 1e-8
"""Relative to the asset's variance. It keeps a duplicated column solvable."""

RIDGE_PERIOD, RIDGE_PERIOD_WIDE, WIDE_FROM = 0.25, 0.4, 32
"""The weight that may pass while the ridge decays. Renewing it costs O(d^3), so wide ones wait."""

PLAIN_PERIOD = 2.0
"""The weight that may pass between two rebuilds of P when there is no ridge to renew."""

LARGEST_LOAD = 5.0
"""The cap on d/n in the optimism, which grows exponentially with it."""

# The strength of the skew, as the share of Y's spread that the returns explain

SHARE_PRIOR = 0.3
"""A share with this error is half believed. A kappa of 0.2 is a share of about 0.1."""

ERROR_ALONG, ERROR_OFFSET, ERROR_OFFSET_FADES = 1.65, 6.0, 8.0
"""In simulations, a true skew adds 1.65 (1 - 6 / (d + 8)) times the variance that is derived.

The market's two slopes share their noise. With few assets, the error in c offsets that.
"""

MARKET_NOISE = 1.5
"""In dimensions: the noise of the market's own slope, and its echo in the other slopes."""

LEAST_ODDS, MOST_ODDS = 0.5, 5.0
"""Of information being lost with Y, over Student's t's. VG has 2; a few rows may say anything."""

UNFORESEEN = 3.0
"""A row that moves the estimate by so many of its errors adds that move to them, as crashes do."""

LEAST_HIGH = 0.5
"""In errors: about where Feldman and Cousins end an interval whose estimate is far below 0."""

LARGEST_SHARE = 0.9
"""At 1 kappa has no bound."""

# Quotes and listings

ROUNDING, ORDINARY = 1e-13, 1e-8
"""A return made from prices is known to a few times 1e-16, or a hundred times that in percent.
Values that are never ordinary are in some other unit."""

STALE_FROM = 5
"""A run of one value, mostly of zeros, is a stale quote from this row of it on."""

HALT_FROM = 3
"""So many zeros may be a halt, which the next return spans. Two come by chance in liquid stocks."""

STALE_CHANCE = 1e-4
"""A run of zeros is stale only if it is this unlikely for an asset with that share of zeros."""

ZERO_AGAIN = 1.5
"""On the odds of a zero, after one: the price is then more likely in the middle of its tick."""

MOVES_PRESUMED, MOVES_REMEMBERED = 4, 128
"""An asset's share of zeros starts from so many moves, and is known to a tenth from the second."""

CLOSED_CHANCE = 0.03
"""A row of zeros is a closed market only if coarse ticks would give it less often than this."""

SHUT_PART, SHUT_CHANCE = 0.2, 0.005
"""Zeros in so many of a row's cells, and this unlikely, are a shut market. Fewer do Y no harm."""

CALM_DAY = 3.0
"""Coarse ticks give so many times more zeros on a calm day, which is no shut market."""

APART = 2.0
"""Assets are of another kind than those whose share of zeros is this many times smaller."""

ZEROS_ALIKE = 0.06
"""Calm days give many assets a zero at once, so k of them count as k / (1 + 0.06 (k - 1))."""

REGULARLY_SHUT, SHUT_ERRORS = 0.125, 3.0
"""A kind that ticks could put at zero is shut if that comes about weekly or more, and this many
standard errors too often. Closely correlated assets share rarer zeros by chance."""

ROWS_PREVIEWED = 256
"""Of a table, to learn its assets' shares of zeros before its first row is judged."""

STRAGGLERS = 0.25
"""For each asset that moves when a market opens, so many may stay at zero by chance."""

OFTEN_STILL = 0.1
"""From this share of rows that are all zeros by chance, they would upset the alarms."""

COARSE = 0.35
"""From this share of zeros, an asset can make Y collapse."""

LUMPS_A_CELL, ENOUGH_MOVES = 0.1, 10.0
"""Y is safe if their odds of a zero sum to less than this a cell, or so many move in a row."""

RETIRE_ABSENT, RETIRE_STALE = 21, 126
"""An asset leaves after a month without a quote, or half a year without a move."""

PATIENCE = 2
"""But one that keeps coming back may be silent for so many times its second longest silence."""

PROBATION = 10
"""Returns of a new asset that are collected before it joins: enough for a robust scale."""

LONGEST_YOUTH = 252
"""After a year, the EWMA knows a newcomer as well as its own regression does."""

NEWCOMER_CLIP, NEWCOMER_LEAST = 6.0, 1.5
"""Standard deviations, in a newcomer's own sums: the most that counts, and an absurd value."""

LEAST_RESIDUAL = 1e-3
"""The share of a newcomer's variance that the market may never explain."""

MEAN_STANDS_OUT = 9.0
"""The squared t statistic at which half of a newcomer's mean is believed."""

SMALLEST_COHORT, LEAST_COHORT = 3, 0.05
"""The fewest newcomers that show a factor; the share of variance left both to it and beside it."""

PEERS_PRIOR_ROWS = 20.0
"""At this age a newcomer's own link to its peers counts as much as their average one."""

CALMEST_MARKET = 0.5
"""Of its usual variance. A beta on a calmer market would blow up the newcomer's volatility."""

ASSETS_A_ROW_OF_DELAY = 16
"""Changing the assets costs O(d^3), so the changes of d/16 rows are gathered."""

# Returns after a gap or a halt

WEEKEND = 2
"""So many closed or empty rows are no gap."""

LONG_GAP = 5
"""From a week on a gap is a halt, of which the asset's weekends and holidays say nothing."""

LONGEST_EXCUSE = 63
"""An alarm allows for at most a quarter, so that a collapse is a surprise after any halt."""

SPAN_PRIOR, SUREST_PANEL, SUREST_ASSET = 1.5, 3.0, 6.0
"""Log odds that a return spans its gap: the first, and bounds. An asset can outvote the panel."""

SHORT_GAP_FREEDOM, LONG_GAP_FREEDOM = 4, 16
"""Of the Student's t for one cell; even. A sum over many rows has lighter tails than a day has."""

# The guard. Sizes are in standard deviations of an ordinary day.

WILD = 15.0
"""A cell is wild past this size, times the level of the whole row if that is above 1."""

DOUBTFUL = 7.0
"""A cell past the root of this squared plus the row's cells upsets Y. It is suspect if reversed."""

INEXCUSABLE = 32.0
"""A cell this large is doubtful at any level. In March 2020, smaller ones were often reversed."""

LEAST_KEPT = 4.0
"""What is learned of even the most absurd value, since it may have been a real shock."""

OUTSIZED_SIZE, OUTSIZED_LEVEL = 35.0, 15.0
"""A row with this mean and this median size is beyond any crash. One in percent has 100."""

OUTSIZED_ROWS_REFUSED = 3
"""In a row, by the clocks. After that they take the new size to be real."""

EARLY_ROWS, EARLY_SHOCK = 250.0, 6.0
"""Row n of the first year is learned at n/250 of its mean size, but at no less than this size."""

STRIKES, STRIKE_MEMORY = 3.0, 20.0
"""An asset with more wild values than this, within about that memory, has changed for good."""

REVERSAL, REVERSAL_ROWS = 0.2, 5
"""A wild value that another cancels to this share within a week was a bad quote."""

# Changes of an asset's scale

RECENT_WEIGHT, RECENT_CAP = 0.15, 8.0
"""Of a cell in its asset's recent size, in standard deviations. Two cells cannot make it loud."""

LOUD, QUIET = 3.0, 0.1
"""Recent sizes of a fourfold rise and an eightfold fall. Lesser ones are common in real stocks."""

LOUD_WHEN_OUTSIZED = 5.0
"""It takes six such rows, so that two or three bad quotes in close succession are no change."""

MANY_QUIET, MUCH_LOUD = 0.15, 0.4
"""Shares of the assets, and of their squared sizes. Lesser ones do Y no harm."""

CALM_PART, USUAL_SIZE = 0.1, 0.8
"""In a crisis the calmest tenth of the assets is above its usual size too, and the bar for a loud
one rises with the square of that."""

MUCH_BLAME = 0.8
"""From this share of Y's rise, bad quotes are worth a rebuild even of a wide model."""

HINDSIGHT_ROWS = 12
"""A change is found within so many rows, so the law of Y is kept from one to two such spans ago."""

# Batch fits of ragged tables

BLOCK_RECORD, LONG_RECORD = 0.5, 0.75
"""Shares of the longest record. EM crawls on an asset below the first; none is asked for more than
the second."""

BLOCK_CELLS = 0.8
"""EM keeps as many rows as leave it this share of the most cells that a block can have."""

LEAST_GAIN = 0.05
"""Nats an asset, a tenth of the log-likelihood's own noise. Where other assets join by regression
the fit cannot be exact, so EM stops once four steps gain less."""

MARKET_PRIOR = 30.0
"""How much larger a joining asset's slope on the market may be than that on one other asset."""

STRAY_ROWS = 0.03
"""Assets that are twins on all but this share of their rows are twins with bad ticks."""

MOST_REGRESSORS = 500
"""For an asset that joins a fit. The cost is cubic in them, and more add little."""

NEW_SCALE_ROWS, NEW_SCALE_SHARE = 41, 0.2
"""Where this share of two months' values is wild, they are no ticks: the scale has changed."""

CHANGE_OF_SCALE, MANY_CHANGED = 5.0, 0.1
"""Between an asset's usual months and its odd ones, beside the steadiest assets', and the share of
assets from which that upsets Y. Chance gives 1.6, and a real crisis about 3."""

REFIT_ABOVE, MOST_REFITS = 0.002, 5
"""A fit is redone if its own guard takes out this share of the rows' squared distances. cv2 moves
by about twice that."""

# Alarms

KNOT_LEVELS = (0.995, 0.95, 0.8, 0.5, 0.2, 0.05, 0.01, 0.002)
"""The tail probabilities whose quantiles are tracked; closer together where alarms are set."""

KNOT_CROSSINGS, SHORTEST_KNOT_MEMORY = 3.0, 250.0
"""A knot remembers as long as it takes to be crossed a few times, and at least a year."""

CLOSEST_KNOTS = 0.02
"""Keeps the slope between two knots finite."""

LAST_KNOT_LEAD = 0.7
"""The last knot is too seldom crossed to keep up, so it keeps this share of the gap before it."""

SKEW_OF_GAPS = 0.8
"""So much of the skewness that gaps add is undone. All of it would overshoot in the far tail."""

SKEW_FROM_Y, SKEW_FROM_CELLS = 0.4, -1.2
"""The skewness that Y and the cells' chi^2 give a row's size. They place the first knots."""
