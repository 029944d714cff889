"""All that a tracker or a batch fit remembers, by owner. Each part is declared beside its kernels.

A new part is one more line here. It is then allocated, copied and saved with the others.
"""

from regauge._kernels.covariance.store import Covariance
from regauge._kernels.diagnostics.direction import Directions
from regauge._kernels.diagnostics.hindsight import Hindsight
from regauge._kernels.diagnostics.noise import Noise
from regauge._kernels.diagnostics.skew import Skew
from regauge._kernels.em.eta import RunningEta
from regauge._kernels.em.means import Means
from regauge._kernels.em.policy import GaugeScale
from regauge._kernels.em.shrinkage import Shrinkage
from regauge._kernels.em.weights import Weights
from regauge._kernels.forecast.alarm import Alarm
from regauge._kernels.laws.families import Law
from regauge._kernels.native.parts import Part
from regauge._kernels.row import Row
from regauge._kernels.rows.changes import Changes
from regauge._kernels.rows.guard import Guard
from regauge._kernels.rows.halts import Halts
from regauge._kernels.rows.jumps import Jumps
from regauge._kernels.rows.quotes import Quotes
from regauge._kernels.rows.universe import Universe


class State(Part):
    """Its arrays run along the axes "slot", "column", "gap" and "lag"."""

    # The model, in the working gauge.
    eta: RunningEta
    weights: Weights
    means: Means
    covariance: Covariance
    shrinkage: Shrinkage
    law: Law
    gauge: GaugeScale
    # What decides which cells reach it.
    quotes: Quotes
    universe: Universe
    halts: Halts
    guard: Guard
    jumps: Jumps
    changes: Changes
    # What is reported of it.
    noise: Noise
    skew: Skew
    hindsight: Hindsight
    directions: Directions
    alarm: Alarm
    # Scratch.
    row: Row
