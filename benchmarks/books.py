"""Books as desks hold them: frames of the weights held over each row, set from earlier rows."""

import numpy as np
import pandas as pd

MONTH, WEEK = 21, 5


def _rebalanced(weights, every):
    """Set after every so many rows, and kept until the next time."""
    return weights.iloc[::every].reindex(weights.index).ffill().shift().fillna(0)


def _long_short(signal):
    rank = signal.rank(axis=1, pct=True)
    long, short = rank > 0.7, rank <= 0.3
    return long.div(long.sum(axis=1), axis=0) - short.div(short.sum(axis=1), axis=0)


def books_of(returns, seed=0):
    rng, (n, d) = np.random.default_rng(seed), returns.shape

    def like(values):
        return pd.DataFrame(values, returns.index, returns.columns)

    calm = returns.rolling(126, min_periods=20).std().rank(axis=1, pct=True) <= 0.3
    signs = rng.standard_normal((n, d))
    names = rng.permuted(np.tile(np.arange(d) < min(4, d - 1), (n, 1)), axis=1)
    return {
        "equal": like(1 / d),
        "momentum": _rebalanced(_long_short(returns.rolling(231).sum().shift(MONTH)), MONTH),
        "reversal": _rebalanced(-_long_short(returns.rolling(WEEK).sum()), WEEK),
        "low volatility": _rebalanced(calm.div(calm.sum(axis=1), axis=0), MONTH),
        "random": _rebalanced(like(signs / np.abs(signs).sum(axis=1, keepdims=True)), MONTH),
        "concentrated": _rebalanced(like(names / names.sum(axis=1, keepdims=True)), MONTH),
    }
