"""The panels on which forecasts are compared: complete, in decimal returns, in three groups."""

from pathlib import Path

import numpy as np
import pandas as pd
from common import panel
from skfolio.datasets import load_factors_dataset

import regauge as rg


def main_panels(folder):
    stocks = panel(folder, "sp500_returns")
    panels = {f"S&P {d}": stocks.iloc[:, :d] for d in (10, 50, stocks.shape[1])}
    names = "FX", "Industry", "ETF"
    return panels | {name: panel(folder, f"{name.lower()}_returns") for name in names}


def long_short(stocks):
    """The market, and four books that buy the top 30% by a signal and sell the bottom 30%."""
    signals = {
        "momentum": stocks.rolling(230, min_periods=20).sum().shift(20),
        "last month": stocks.rolling(21).sum(),
        "volatility": stocks.rolling(126, min_periods=20).std(),
        "three years": stocks.rolling(750, min_periods=20).sum(),
    }
    books = {"market": stocks.mean(axis=1)}
    for name, signal in signals.items():
        rank = signal.shift().rank(axis=1, pct=True)
        books[name] = stocks[rank > 0.7].mean(axis=1) - stocks[rank < 0.3].mean(axis=1)
    return pd.DataFrame(books).dropna()


def narrow_panels(folder):
    stocks, indices = panel(folder, "sp500_returns"), panel(folder, "eustockmarkets_prices")
    industries = rg.read_returns(Path(folder) / "../files/french_5_industry_daily.csv.gz")
    return {
        "Indices 4": indices[indices.any(axis=1)],  # without the holidays
        "Factor ETF 5": load_factors_dataset().pct_change().dropna(),
        "FX 3": panel(folder, "fx_returns")[["USD", "GBP", "CHF"]],
        "ETF 6": panel(folder, "etf_returns").iloc[:, ::3],
        "Stocks 4": stocks.iloc[:, 140:144],
        "Long-short 5": long_short(stocks),
        "Industry 5": industries[-5000:] / 100,
    }


def complete_block(folder, name, dates):
    """Log returns of the 30 assets whose price moves on most of `dates`; of equals, the first.

    An asset that ever doubles or halves from one price to the next is left out, as a likely bad
    tick. So is a date on which one of the 30 has no price, or on which half of them stand still.
    """
    prices = pd.read_csv(next(Path(folder).glob(f"{name}.*")), index_col=0, parse_dates=True)[dates]
    logs = np.log(prices[prices > 0])
    moves = logs.ffill().diff().abs()
    chosen = (moves > 0).sum()[moves.max() < np.log(2)].nlargest(30).index
    logs = logs[chosen].dropna()
    return logs[(logs.diff() == 0).mean(axis=1) < 0.5].diff().dropna()


def blind_panels(folder):
    """Set aside: tune nothing on them. Before 2018 the crypto panel has only five coins.

    GOOG is a copy of GOOGL until 2014, so the panel with both has no proper density.
    """
    stocks = complete_block(folder, "sp500_prices", slice(None, "2014"))
    return {
        "Euro Stoxx": complete_block(folder, "eurostoxx50_prices", slice(None)),
        "Crypto": complete_block(folder, "crypto_prices", slice("2018", None)),
        "S&P to 2014": stocks,
        "without GOOG": stocks.drop(columns="GOOG"),
    }
