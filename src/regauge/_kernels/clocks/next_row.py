"""The law of the next row, and its linear map.

    A = diag(scale) V' diag(roots) exp(G/2) V diag(own)

V holds the eigenvectors of the running correlations, as rows. Going out through V' and back through
V makes A a symmetric root, which keeps one asset's shock in one coordinate of s, whatever the order
of the columns. G = tilt + tilt' is the fast change in the covariances of the leading eigenvectors.
"""

import numpy as np

from regauge._kernels.clocks.tails import Tails
from regauge._kernels.native import vectors
from regauge._kernels.native.jit import kernel
from regauge._kernels.native.parts import Part, array
from regauge.arrays import Floats

_LAST_TERM = 1e-17  # the squared length of a term of exp, over that of the vector
_MOST_TERMS = 200


class NextRow(Part):
    d: int
    log_det: float  # of A
    mean: Floats = array("slot")
    scale: Floats = array("slot", fill=1)
    vectors: Floats = array("slot", "slot")
    roots: Floats = array("slot", fill=1)
    tilt: Floats = array("leader", "slot")
    own: Floats = array("slot", fill=1)
    shift: Floats = array("slot")  # by eigenvector, so V diag(own) times the model's shift
    market: Floats = array("slot")  # v, of length 1
    tails: Tails


class Spare(Part, lasting=False):
    """For the kernels of this module."""

    projections: Floats = array("slot")
    term: Floats = array("slot")
    next_term: Floats = array("slot")


@kernel
def apply_tilt(tilt: Floats, power: float, vector: Floats, spare: Spare) -> None:
    """vector = exp(power * G) vector, by Taylor's series."""
    term, next_term = spare.term, spare.next_term
    small = _LAST_TERM * vectors.inner(vector, vector)
    vectors.assign(term, 1.0, vector)
    for k in range(1, _MOST_TERMS):
        vectors.clear(next_term)
        vectors.add_both_ways(tilt, term, next_term)
        vectors.assign(term, power / k, next_term)
        vectors.add_to(vector, 1.0, term)
        if vectors.inner(term, term) <= small:
            return


@kernel
def whiten(law: NextRow, vector: Floats, factor: float, shifted: bool, spare: Spare) -> None:
    """vector = factor * inverse(A) vector, less the shift if it is `shifted`."""
    projections = spare.projections
    vectors.divide(vector, law.scale)
    vectors.times(law.vectors, vector, projections)
    vectors.divide(projections, law.roots)
    vectors.assign(projections, factor, projections)
    apply_tilt(law.tilt, -0.5, projections, spare)
    if shifted:
        vectors.add_to(projections, -1.0, law.shift)
    vectors.clear(vector)
    vectors.add_transposed_times(law.vectors, projections, vector)
    vectors.divide(vector, law.own)


@kernel
def loadings(law: NextRow, i: int, vector: Floats, spare: Spare) -> None:
    """vector = row i of A."""
    projections = spare.projections
    for k in range(len(projections)):
        projections[k] = law.scale[i] * law.vectors[k, i] * law.roots[k]
    apply_tilt(law.tilt, 0.5, projections, spare)
    vectors.clear(vector)
    vectors.add_transposed_times(law.vectors, projections, vector)
    vectors.multiply(vector, law.own)


@kernel
def aim_at_market(law: NextRow) -> None:
    """Set v, so that A v lies along the first eigenvector, as G has tilted it."""
    vectors.assign(law.market, 1.0, law.vectors[0])
    vectors.divide(law.market, law.own)
    vectors.assign(law.market, 1.0 / np.sqrt(vectors.inner(law.market, law.market)), law.market)
