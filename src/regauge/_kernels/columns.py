"""What the tracker reports for a row. `Step` is the one list of the columns."""

from collections import namedtuple
from collections.abc import Hashable
from typing import Any, NamedTuple

type Before = float
"""A number that holds the row against the model from before it. NaN unless the row is scored."""

type After = float
"""A number that describes the model after the row."""


class Step(NamedTuple):
    """One row's results, as docs/output.md describes them."""

    time: Hashable
    status: str
    log_density: Before
    y_posterior: Before
    y_linear: Before
    q_perp: Before
    p_value: Before
    mean_y: After
    gauge_drift: After
    cv2: After
    kappa_lev: After
    kappa: After
    kappa_lev_floor: After
    kappa_floor: After
    kappa_lev_debiased: After
    kappa_debiased: After
    cosine: After
    turnover: After
    kappa_lev_se: After
    kappa_se: After
    kappa_lev_low: After
    kappa_lev_high: After
    kappa_low: After
    kappa_high: After
    # A new number goes above this line.
    n_assets: int
    """How many cells `log_density` covers."""
    detail: str
    """The assets behind a status of suspect, listed or retired."""
    cause: str
    """With `adaptive`, what was surprising in a row whose p-value is below 5%."""
    risk: dict[str, float]
    """var_<name>, es_<name> and return_<name> for each portfolio. They are attributes too."""

    def __getattr__(self, name: str) -> float:
        if name not in self.risk:
            raise AttributeError(f"A Step has no {name}.")
        return self.risk[name]

    def to_dict(self) -> dict[str, Any]:
        """The columns of a path."""
        return dict(zip(PATH_COLUMNS, self[1:], strict=False)) | self.risk


PATH_COLUMNS = Step._fields[1:-1]
NUMBERS = PATH_COLUMNS[1:-2]
OF_THE_MODEL = tuple(name for name in NUMBERS if Step.__annotations__[name] is After)

MARKET, EVERYTHING, ASSETS = range(3)
"""The causes of a surprise. For the last, the columns of up to N_CULPRITS follow, or else NaN."""
N_CULPRITS = 3
SURPRISING = 0.05
"""A row has a cause if its p-value is lower."""

_IN_KERNELS = (*NUMBERS, "status", "cause", "culprit")
N_OWN = len(_IN_KERNELS) + N_CULPRITS - 1
"""The kernels fill one row of floats: so many of the tracker's own, then each portfolio's."""

COLUMN: Any = namedtuple("Positions", _IN_KERNELS)(*range(len(_IN_KERNELS)))
"""Where each is in that row: `out[COLUMN.cv2]`."""
