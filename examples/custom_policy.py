"""A policy and a gauge in plain Python: python examples/custom_policy.py"""

import numpy as np

import regauge as rg


class WhenOutOfBand:
    """Leave the gauge alone until E[Y] leaves a band, then move the model and eta together."""

    def __init__(self, low=0.5, high=2.0):
        self.low, self.high = low, high

    def __call__(self, view: rg.PolicyView) -> rg.Rescale:
        if self.low <= view.mean_y <= self.high:
            return rg.Rescale()
        return rg.Rescale(model=view.scale, eta=view.scale)


def harmonic(model: rg.Mixture) -> float:
    """The gauge E[1/Y] = 1. A gauge is any size of the model that is proportional to Y."""
    return 1 / model.mixing.mean_inverse


returns = rg.simulate(n=1500, d=10, seed=0).returns
result = rg.compare(returns, half_lives=[21], policies=["none", WhenOutOfBand()])
print(result)

mean_y = result.paths[21, "WhenOutOfBand"]["mean_y"]
print(f"\nUnder the band, E[Y] stays between {mean_y.min():.2f} and {mean_y.max():.2f}.")

tracker = rg.Tracker(gauge=harmonic)
tracker.update_many(returns.iloc[:300])
print("In the harmonic gauge, E[1/Y] is", np.round(tracker.model.mixing.mean_inverse, 12))
