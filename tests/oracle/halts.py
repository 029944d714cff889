"""The return that ends a gap or a halt: whether it spans that, and what it is as one row's."""

import math
from typing import NamedTuple

import numpy as np
from scipy import stats

LONG_GAP, LONGEST_EXCUSE = 5, 63
PRIOR, SUREST_PANEL, SUREST_ASSET = 1.5, 3, 6


class Resumed(NamedTuple):
    """A cell after `waited` rows, with its law on one row, given the cells that ended no gap."""

    value: float
    waited: int
    mean: float
    variance: float
    drift: float  # what the rows of the gap are expected to have added

    @property
    def is_long(self):
        return int(self.waited >= LONG_GAP)

    @property
    def surprise(self):
        return self.value - self.mean - self.drift

    @property
    def as_one_row(self):
        return self.mean + self.surprise / math.sqrt(self.waited + 1)

    def evidence(self, typical):
        """The log likelihood ratio for spanning, where an ordinary day has this much variance."""
        scale = math.sqrt(typical * self.variance)
        spanning = stats.t.logpdf(self.surprise, 4, scale=scale * math.sqrt(self.waited + 1))
        return spanning - stats.t.logpdf(self.value, 4, self.mean, scale)

    @property
    def p_value(self):
        z = self.surprise / math.sqrt(self.variance * min(self.waited + 1, LONGEST_EXCUSE))
        return max(2 * stats.t.sf(abs(z), 16 if self.is_long else 4), 1e-15)


def decide(cells, assets, panel_odds, typical):
    """The columns whose returns span, and what that adds to the log density. Moves the odds."""
    evidence = {j: cell.evidence(typical) for j, cell in cells.items()}
    before = {j: panel_odds[c.is_long] + assets[j].odds[c.is_long] for j, c in cells.items()}
    for kind in 0, 1:
        if alike := [evidence[j] for j, cell in cells.items() if cell.is_long == kind]:
            moved = panel_odds[kind] + sum(alike) / math.sqrt(len(alike))
            panel_odds[kind] = np.clip(moved, -SUREST_PANEL, SUREST_PANEL)
    spanning, log_factor = [], 0.0
    for j, cell in cells.items():
        kind, odds = cell.is_long, assets[j].odds
        odds[kind] = np.clip(odds[kind] + evidence[j], -SUREST_ASSET, SUREST_ASSET)
        spans = panel_odds[kind] + odds[kind] > 0
        if spans != (before[j] > 0):
            log_factor -= abs(before[j])
        if spans:
            spanning.append(j)
            log_factor -= math.log(cell.waited + 1) / 2
    return spanning, log_factor
