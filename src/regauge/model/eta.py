"""The expected sufficient statistics."""

import math
from dataclasses import dataclass
from typing import Any

from regauge.model.mixing import check_scale


@dataclass(frozen=True, eq=False)
class Eta:
    """E[log Y], E[1/Y], E[Y], E[X], E[X/Y] and E[XX'/Y], labelled if the assets are."""

    log_y: float
    inverse_y: float
    y: float
    x: Any
    x_over_y: Any
    xx_over_y: Any

    def scaled(self, scale: float) -> Eta:
        """The same expectations after Y -> scale * Y."""
        check_scale(scale)
        return Eta(
            self.log_y + math.log(scale),
            self.inverse_y / scale,
            self.y * scale,
            self.x,
            self.x_over_y / scale,
            self.xx_over_y / scale,
        )
