"""All that the forecast with several clocks remembers."""

from regauge._kernels.clocks.bands import Bands, band_starts
from regauge._kernels.clocks.cells import Cells
from regauge._kernels.clocks.changes import Changes
from regauge._kernels.clocks.echo import Echo
from regauge._kernels.clocks.filters import Level, Levels
from regauge._kernels.clocks.jumps import Jumps
from regauge._kernels.clocks.next_row import NextRow
from regauge._kernels.clocks.past import Past
from regauge._kernels.clocks.reopenings import Reopenings
from regauge._kernels.clocks.residuals import Residuals
from regauge._kernels.clocks.sample import Sample
from regauge._kernels.clocks.scatter import Scatter, renewal_period
from regauge._kernels.clocks.seasons import Seasons
from regauge._kernels.clocks.surges import Surges
from regauge._kernels.clocks.surprise import Alarms
from regauge._kernels.clocks.tails import MARKET_NODES, Shapes, common_logs
from regauge._kernels.clocks.tilt import Tilt, n_leaders
from regauge._kernels.native.lapack import eigen_work
from regauge._kernels.native.parts import Part, array
from regauge._kernels.native.vectors import padded
from regauge.arrays import Floats, Integers


class Clocks(Part):
    """It is made for one set of assets, and anew when they change."""

    columns: Integers = array("slot", dtype=int)  # the tracker's, for each slot
    is_behind: bool  # whether the tracker's assets have changed since
    # 1 once an asset is no longer taken from eta: the clocks find its later changes by themselves.
    is_own: Floats = array("slot")
    law: NextRow
    # What the law is made from, slowest first.
    shapes: Shapes
    slow: Scatter
    drift: Floats = array("slot")  # a fading sum that moves each asset's whole scale
    bands: Bands
    tilt: Tilt
    common: Level
    market: Level
    own: Levels
    jumps: Jumps
    surges: Surges
    changes: Changes
    echo: Echo
    seasons: Seasons
    reopenings: Reopenings
    alarms: Alarms
    past: Past
    # Scratch.
    cells: Cells
    residuals: Residuals
    sample: Sample
    spares: Floats = array(3, "slot", lasting=False)


def sizes_for(d: int) -> dict[str, int]:
    """The axes of `Clocks`, and of its parts."""
    n_bands, (floats, integers) = len(band_starts(d)) - 1, eigen_work(d)
    return {
        "slot": padded(d),
        "leader": n_leaders(d),
        "band": n_bands,
        "edge": n_bands + 1,
        "node": max(len(common_logs(d)), MARKET_NODES),
        "period": renewal_period(d),
        "gap": max(d // 2, 1),
        "eigen_floats": floats,
        "eigen_integers": integers,
    }
