"""The settings, as compiled code reads them. They are made from `Settings`, and never saved."""

import math
from numbers import Real

from regauge._kernels.native.parts import Part
from regauge._kernels.tuning import Q_FLOOR
from regauge.settings import ALPHA_MIN_OVER_HALF_D, Settings
from regauge.words import FAMILIES, GAUGES, POLICIES


class Config(Part, lasting=False):
    # A field with the name of a setting is copied from it. NaN stands for "auto".
    half_life: float
    shrinkage: float
    adaptive: bool
    # The rest are translated in `config_of`.
    family: int
    gauge: int
    moves_model: bool  # whether the compiled policy re-gauges the model
    moves_eta: bool  # and whether it takes eta along
    least_shape: float  # of VG's law
    least_shape_an_asset: float
    q_floor: float  # an asset, on the posterior's b over the geometric mean of Y
    skip_closed: bool
    skip_stale: bool
    guard: bool
    from_log: bool  # whether returns are made simple before a portfolio sums them
    worth: float  # what a return of 1 earns on a position of 1
    compounds: bool  # whether returns over several rows multiply; differences of levels add


def config_of(settings: Settings) -> Config:
    config = Config()
    for name in config.fields.keys() & vars(settings):
        if isinstance(value := getattr(settings, name), Real) or value == "auto":
            setattr(config, name, math.nan if value == "auto" else value)
    config.family = FAMILIES.index(settings.family)
    if isinstance(settings.gauge, str):
        config.gauge = GAUGES.index(settings.gauge)
    if settings.is_compiled:
        config.moves_model, config.moves_eta = POLICIES[settings.policy]
    if isinstance(settings.alpha_min, str):
        config.least_shape = ALPHA_MIN_OVER_HALF_D[settings.alpha_min]
        config.least_shape_an_asset = 0.5
    else:
        config.least_shape = settings.alpha_min or 0.0
    config.q_floor = 0.0 if settings.shrinkage == 0 else Q_FLOOR
    config.skip_closed = settings.closed_rows == "skip"
    config.skip_stale = settings.stale_runs == "skip"
    config.guard = settings.bad_ticks == "guard"
    config.from_log = settings.return_type == "log"
    config.worth = 0.01 if settings.return_type == "percent" else 1.0
    config.compounds = settings.return_type != "difference"
    return config
