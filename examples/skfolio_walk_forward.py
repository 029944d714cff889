"""Walk a minimum-CVaR portfolio forward in skfolio, on the mixture's scenarios and on history.

python examples/skfolio_walk_forward.py [FILE]

FILE holds prices, or simple returns as decimals. The portfolios are refitted each quarter.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from skfolio import RiskMeasure
from skfolio.model_selection import online_predict
from skfolio.moments import EWCovariance, EWMu
from skfolio.optimization import MeanRisk
from skfolio.prior import EmpiricalPrior

from regauge.integrations.skfolio import MixturePrior
from regauge.io import read

ECB_RATES = Path(__file__).parents[1] / "streams" / "ecb_rates.csv"
reading = read(sys.argv[1] if len(sys.argv) > 1 else ECB_RATES)
# Prices are read as log returns, and skfolio takes simple ones.
returns = reading.returns if reading.prices is None else np.expm1(reading.returns)

priors = {
    "mixture": MixturePrior(n_scenarios=2000),
    "last 252 days": EmpiricalPrior(EWMu(), EWCovariance(), max_history=252),
}
rows = {}
for name, prior in priors.items():
    # A daily CVaR is small beside the solver's tolerance, so it is minimised in percent.
    optimiser = MeanRisk(risk_measure=RiskMeasure.CVAR, prior_estimator=prior, scale_objective=100)
    walk = online_predict(optimiser, returns, warmup_size=252, test_size=63)
    weights = np.array([portfolio.weights for portfolio in walk])
    rows[name] = {
        "daily CVaR 95%": walk.cvar,
        "daily volatility": walk.standard_deviation,
        "turnover a quarter": np.abs(np.diff(weights, axis=0)).sum(axis=1).mean() / 2,
    }

print("Out of sample, in percent")
print((100 * pd.DataFrame(rows)).round(3))
