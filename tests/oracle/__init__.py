"""The method, written out slowly and densely. Nothing here comes from regauge.

It is the specification that the fast code is tested against. Read it in this order:

    textbook    the mixing law, the E-step, the M-step, gauges, and plain online EM
    tracker     what the default tracker does with a row, which draws on the rest
    shrinkage   the ridge, the factors, the inflation, the prior on gamma and the posterior's floor
    guard       wild cells, outsized rows, bad quotes and changes of scale
    universe    stale quotes, coarse ticks, listings and retirements
    halts       returns that end a gap
    noise       the floor under kappa
    skew        the true kappa, and its error
    alarm       the p-value

The forecast of adaptive=True stands apart: `clocks_law`, then `clocks` and `clocks_seasons`.
"""

from oracle.textbook import (
    Eta,
    Law,
    Model,
    cdf,
    cv2,
    e_step,
    exact_moments,
    fit_law,
    law_likelihood,
    log_density,
    log_norm,
    m_step,
    mean_e_step,
    mean_log,
    median,
    moment,
    move_eta,
    move_model,
    own_eta,
    posterior,
    size,
    track,
)
from oracle.tracker import Tracker

__all__ = [
    "Eta",
    "Law",
    "Model",
    "Tracker",
    "cdf",
    "cv2",
    "e_step",
    "exact_moments",
    "fit_law",
    "law_likelihood",
    "log_density",
    "log_norm",
    "m_step",
    "mean_e_step",
    "mean_log",
    "median",
    "moment",
    "move_eta",
    "move_model",
    "own_eta",
    "posterior",
    "size",
    "track",
]
