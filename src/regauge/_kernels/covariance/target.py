"""What is added to a settled S to shrink it: a multiple of a factor model of S itself.

The model's diagonal part is the *ridge*. Its factors F are there so that the market and the
sectors gain as large a share as the other directions do, and so keep their size beside them.

With C the correlation matrix, Lanczos's method gives an orthonormal basis Q of the portfolios
1, C1, C^2 1, ..., in which the market comes first and the other large eigenvectors soon follow.
The factors are the part of C that these portfolios explain, if each is seen through some noise:

    F'F = CQ inverse(Q'CQ + noise) Q'C

So an eigenvalue far above the noise is kept nearly whole, and one near it only in part. Q'CQ is
tridiagonal, so each line of F follows from the one before, for one product with S. Twins may add
lines of their own.
"""

import numpy as np

from regauge._kernels.covariance.store import Covariance, symmetric
from regauge._kernels.native import lapack
from regauge._kernels.native.jit import kernel
from regauge._kernels.native.sums import dot
from regauge._kernels.tuning import FACTOR_NOISE, MOST_FACTORS, SMALLEST_RIDGE, STARVED
from regauge.arrays import Integers

_NOTHING = 1e-6  # of a length or a variance, in units of the assets' own


@kernel
def _correlate(cov: Covariance, j: int) -> None:
    """The basis's next line = C times line j."""
    source, target, scaled, unit = cov.basis[j], cov.basis[j + 1], cov.factors[j], cov.unit
    for i in range(cov.d):
        scaled[i] = source[i] * unit[i]
    lapack.multiply(cov.scatter, cov.d, scaled, target)
    for i in range(cov.d):
        target[i] *= unit[i]


@kernel
def _orthonormalise(cov: Covariance, j: int) -> float:
    """Line j of the basis, against those before it. Returns the length that was left."""
    d, line = cov.d, cov.basis[j]
    for k in range(j - 1, -1, -1):
        other = cov.basis[k]
        overlap = dot(line, other, d)
        for i in range(d):
            line[i] -= overlap * other[i]
    length = np.sqrt(dot(line, line, d))
    scale = 1.0 / max(length, _NOTHING)
    for i in range(d):
        line[i] *= scale
    return float(length)


@kernel
def _find_factors(cov: Covariance, wanted: int) -> None:
    """Write F, in the assets' units, and add its squares to `factor_diagonal`."""
    d, basis, factors, unit, squares = cov.d, cov.basis, cov.factors, cov.unit, cov.factor_diagonal
    for i in range(d):
        basis[0, i] = 1.0 / np.sqrt(d)
    noise = below = 0.0
    for j in range(wanted):
        _correlate(cov, j)
        product, line, last = basis[j + 1], factors[j], factors[max(j - 1, 0)]
        variance = dot(basis[j], product, d)
        if j == 0:  # the other eigenvalues average one less the mean correlation
            noise = FACTOR_NOISE * min(max((d - variance) / (d - 1), _NOTHING), 1.0)
        pivot = variance + noise - below * below
        scale = 1.0 / np.sqrt(pivot)
        for i in range(d):
            line[i] = scale * (product[i] / unit[i] - below * last[i])
            squares[i] += line[i] * line[i]
        cov.n_factors, cov.held = j + 1, cov.held + 1.0 - noise / pivot
        length = _orthonormalise(cov, j + 1) if j + 1 < wanted else 0.0
        if length < _NOTHING:
            return
        below = scale * length


@kernel
def _set_ridge(cov: Covariance, strength: float) -> float:
    """Returns its mean share of what the factors leave of the assets' variances.

    It is `strength` times a geometric mean of that and, with three times the weight, the asset's
    variance given all the others. So nearly collinear assets keep their small spreads.
    """
    shares = 0.0
    for i in range(cov.d):
        least = SMALLEST_RIDGE * cov.s_diagonal[i]
        own = max(cov.s_diagonal[i] - cov.factor_diagonal[i], least)
        given = 1.0 / (cov.p_diagonal[i] * (1.0 + strength))
        cov.ridge[i] = max(strength * given * np.sqrt(np.sqrt(own / given)), least)
        shares += cov.ridge[i] / own
    return shares / cov.d


@kernel
def _most_starved(cov: Covariance, first: int, usual: float) -> tuple[int, float]:
    """That asset, or -1, and the share that it has of its due from the ridge and the twins' lines.

    Taking them in this order keeps the order of the columns from mattering.
    """
    worst, least = -1, STARVED
    for i in range(cov.d):
        own, has = cov.s_diagonal[i] - cov.factor_diagonal[i], cov.ridge[i] / usual
        for j in range(first, cov.n_factors):
            has += cov.factors[j, i] * cov.factors[j, i]
        if has < least * own:
            worst, least = i, has / own
    return worst, least


@kernel
def _feed_starved(cov: Covariance, usual: float) -> float:
    """Twins get next to no ridge, so what they share is made a factor, while there is room.

    Returns what that adds to the mean share.
    """
    d, factors, squares, added = cov.d, cov.factors, cov.factor_diagonal, 0.0
    first = cov.n_factors
    while cov.n_factors < MOST_FACTORS:
        i, fed = _most_starved(cov, first, usual)
        if i < 0:
            break
        line, own, part = factors[cov.n_factors], cov.s_diagonal[i] - squares[i], 1.0 - fed
        for k in range(d):
            line[k] = symmetric(cov.scatter, i, k)
        for j in range(first):
            for k in range(d):
                line[k] -= factors[j, i] * factors[j, k]
        for k in range(d):
            line[k] *= np.sqrt(part / own)
            added += (
                line[k]
                * line[k]
                / max(cov.s_diagonal[k] - squares[k], SMALLEST_RIDGE * cov.s_diagonal[k])
            )
        cov.n_factors, cov.held = cov.n_factors + 1, cov.held + part
    return usual * added / d


@kernel
def _kept(share: float, unseen: float) -> float:
    """Gaps are filled under A, so S learns a part of F'F back. So much less of it is added."""
    return float(np.sqrt(share * max(1.0 - unseen, 0.0) / (1.0 + share * unseen)))


@kernel
def _scale_factors(cov: Covariance, share: float, excess: float) -> None:
    """F'F becomes `share` of what it was. The market gains that share of its `excess`, or all."""
    d, squares, scale, typical = cov.d, cov.factor_diagonal, cov.basis[0], 0.0
    for i in range(d):
        typical += np.sqrt(cov.unseen[i]) / d
        scale[i], squares[i] = _kept(share, cov.unseen[i]), 0.0
    more = max(1.0 + (excess - 1.0) * (1.0 + share) / max(share, 1.0), 0.0)
    of_market = np.sqrt(more) * _kept(share, typical * typical)  # any asset tells of the market
    for j in range(cov.n_factors):
        line = cov.factors[j]
        for i in range(d):
            line[i] *= scale[i] if j > 0 else of_market
            squares[i] += line[i] * line[i]
    cov.held *= share / (1.0 + share)


@kernel
def renew_target(cov: Covariance, strength: float, n_factors: int, excess: float) -> None:
    """Set the ridge and the factors. The market has `excess` times the variance that S gives it.

    The factors get the ridge's share. Where the last inflation shows that the ridge weighed more
    than that, as it does if the residuals are correlated too, they get as much more.
    """
    shortfall = (1.0 / cov.inflation - 1.0) / cov.ridge_share if cov.ridge_share > 0.0 else 0.0
    cov.n_factors, cov.held, cov.ridge_share = 0, 0.0, 0.0
    for i in range(cov.d):
        cov.ridge[i] = cov.factor_diagonal[i] = 0.0
        cov.unit[i] = 1.0 / np.sqrt(cov.s_diagonal[i])
    if strength > 0.0:
        _find_factors(cov, n_factors)
        cov.ridge_share = _set_ridge(cov, strength)
        cov.ridge_share += _feed_starved(cov, cov.ridge_share)
        _scale_factors(cov, cov.ridge_share * max(shortfall, 1.0), excess)


@kernel
def note_unseen(cov: Covariance, gaps: Integers, n_gaps: int, weight: float) -> None:
    """A gap counts by how little else tells of the asset's factors.

    That is the row's share of gaps or, since assets that are missing together may have a factor of
    their own, the asset's.
    """
    for at in range(n_gaps):
        i = gaps[at]
        cov.unseen[i] += weight * max(n_gaps / cov.d, np.sqrt(cov.unseen[i]))
