"""Daily returns that are the same on every machine.

NumPy has frozen the stream of `RandomState`, and rounding removes what a platform's `exp` or
`log` could add.
"""

import numpy as np
import pandas as pd


def complete(n, d, seed=0):
    """A skewed one-factor NIG market, with a spell of high volatility. Labels are A0, A1, ..."""
    random = np.random.RandomState(seed)
    beta, volatility = random.uniform(0.4, 0.75, d), random.uniform(0.01, 0.03, d)
    y = random.wald(1.0, 1.5, (n, 1))
    z = beta * random.standard_normal((n, 1)) + np.sqrt(1 - beta**2) * random.standard_normal(
        (n, d)
    )
    rows = volatility * (0.02 + 0.3 * (1 - y) * beta + np.sqrt(y) * z)
    rows[n // 2 : n // 2 + 25] *= 1.5
    dates = pd.bdate_range("2015-01-01", periods=n)
    return pd.DataFrame(rows.round(6), dates, [f"A{j}" for j in range(d)])


def with_gaps(returns, share, seed=0):
    """Hide a share of the cells at random."""
    return returns.mask(np.random.RandomState(seed).random_sample(returns.shape) < share)


def ragged(d=9, seed=0, twin=True):
    """480 rows with every flaw of docs/rough-data.md. Columns past the ninth have only gaps."""
    table = complete(480, d, seed)
    whole = table.to_numpy()
    rows = with_gaps(table, 0.05, seed).to_numpy(copy=True)
    rows[:110, 0] = whole[:110, 0]
    rows[63:85] = whole[63:85]

    rows[:120, 1] = np.nan  # a late listing
    rows[:45, 2] = np.nan  # too late for the warm start
    rows[400:, 2] = np.nan  # a delisting
    rows[170:215, 3] = np.nan  # it leaves, and returns
    rows[30:38, 4] = rows[140:149, 4] = 0.0  # stale runs
    rows[300:307, 4] = 0.0012
    rows[250:, 5] = 0.0  # a peg
    rows[:330, 8] = rows[336:365, 8] = np.nan  # a false start, and then a listing

    for t, quoted in {115: [0], 125: [1], 133: [4, 6], 160: [1], 161: [6, 7], 345: [7]}.items():
        rows[t] = np.nan
        rows[t, quoted] = whole[t, quoted]

    rows[25, 6], rows[95, 4], rows[155, 1], rows[380, 8] = 1.5, 4.6, -0.9, 3.0  # wild ticks
    rows[200, [4, 7]] = -2.3, 0.8
    rows[[270, 272, 275, 277, 280], 6] = 0.9, 1.1, 1.0, 1.2, 1.3  # wild again and again
    rows[[350, 352], 7] = 1.1, -1.1  # a bad quote
    rows[230] = -0.2 + 2 * rows[230]  # a crash
    rows[[40, 190]] *= 100  # rows in percent
    rows[455:461] *= 150  # so many that they are believed

    rows[[10, 100, 101, 310]] = 0.0 * rows[[10, 100, 101, 310]]  # closed
    rows[[15, 105, 320]] = np.nan  # empty
    table = pd.DataFrame(rows, table.index, table.columns)
    return table.assign(twin=2 * table.A0) if twin else table


def rough_asset(seed=0):
    """One asset with gaps, a stale run and wild values."""
    table = with_gaps(complete(300, 1, seed), 0.05, seed)
    table.iloc[120:128] = 0.0
    table.iloc[[150, 200], 0] = 4.6, -0.35
    return table


def arrivals(seed=0):
    """Dict rows whose labels come one by one, in the warm-up and after it, in changing order."""
    table = complete(260, 7, seed)
    first_row = dict(zip(table, [0, 0, 5, 40, 80, 81, 150], strict=True))
    rows = []
    for t, row in enumerate(table.to_dict("records")):
        labels = [a for a in row if t >= first_row[a] and not (a == "A1" and t > 190)]
        rows.append({a: row[a] for a in (labels[::-1] if t % 3 == 0 else labels)})
    return rows
