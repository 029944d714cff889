"""The state that batch EM iterates, and the tracker's screening applied to a whole sample."""

import numpy as np

from regauge._kernels.batch_pass import cap_ticks, expect
from regauge._kernels.config import config_of
from regauge._kernels.covariance.dense import expect_gaps
from regauge._kernels.covariance.update import COLLINEAR
from regauge._kernels.native.jit import interpreted
from regauge._kernels.rows.marks import mark_table
from regauge._kernels.rows.quotes import Quotes
from regauge._kernels.rows.ticks import upset_y
from regauge._kernels.tuning import Q_FLOOR
from regauge.adapter.core import Core, sizes_for
from regauge.adapter.packed import pack
from regauge.arrays import Floats, Marks
from regauge.settings import Settings

_BLOCK = 256  # rows in one BLAS call
_FLAT_ABOVE = 1e4  # about kappa

ticks_upset_y = interpreted(upset_y)


def marks_of(rows: Floats, settings: Settings) -> Marks:
    """Each cell as the tracker would mark it: OK, MISSING or STALE, or CLOSED or EMPTY by rows.

    A zero or a repeat that rounding has hidden is written to `rows`.
    """
    marks = np.empty(rows.shape, np.int8)
    mark_table(config_of(settings), Quotes(column=rows.shape[1]), rows, marks)
    return marks


class BatchCore(Core):
    """Every column of `rows` is in the model."""

    def __init__(self, settings: Settings, rows: Floats) -> None:
        n, d = rows.shape
        super().__init__(settings, sizes_for(d, d, any_gaps=bool(np.isnan(rows).any())))
        self.seat(np.arange(d), n)
        expect_gaps(self._state.covariance, rows)
        self._rows, self._blocks = rows, np.zeros((2, min(n, _BLOCK), d))

    def expect(self, least_spread: float, most_spread: float, packed: Floats) -> tuple[float, int]:
        """The E-step into `packed`. Returns the mean log density, and how many rows met a floor."""
        data = self._rows, self._blocks
        return expect(self._config, self._state, *data, least_spread, most_spread, packed)

    def cap_ticks(self, centre: Floats, deviation: Floats, marks: Marks) -> None:
        """Put the rows, in place, through the guard of independent normal assets."""
        self.unpack(pack(1e-4, 5e-5, centre, np.zeros_like(centre), np.diag(deviation**2)))
        cap_ticks(self._state, self._rows, marks, True)

    def cap_ticks_under(self, packed: Floats, marks: Marks) -> None:
        """Put the rows, in place, through the guard of the model with this eta."""
        self.unpack(packed)
        cap_ticks(self._state, self._rows, marks, False)

    @property
    def holds_rows_off_mu(self) -> bool:
        """Whether the posterior has a floor. EM then need not raise the likelihood."""
        return bool(self._config.q_floor)

    def hold_rows_off_mu(self) -> None:
        self._config.q_floor = Q_FLOOR

    @property
    def is_collinear(self) -> bool:
        """Whether an asset is a combination of the others but for rounding."""
        return bool(self._state.covariance.collinearity > COLLINEAR)

    @property
    def is_flat(self) -> bool:
        """Whether Sigma has all but vanished along gamma, as few rows or Gaussian ones allow."""
        cov = self._state.covariance
        return bool(cov.signal > _FLAT_ABOVE * (cov.spread - cov.signal))
