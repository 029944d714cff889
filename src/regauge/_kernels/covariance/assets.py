"""Changes to the assets of a settled S. P is invalid until `rebuild`."""

from regauge._kernels.covariance.store import Covariance
from regauge._kernels.native.jit import kernel
from regauge.arrays import Floats

_TWIN_FROM = 1.0 - 1e-9  # a squared correlation


@kernel
def close_up(by_slot: Floats, slot: int, d: int) -> None:
    """Drop `slot` from an array that now has d slots in use. A zero moves in from beyond."""
    for i in range(slot, d + 1):
        by_slot[i] = by_slot[i + 1]


@kernel
def add_asset(cov: Covariance, variance: float) -> None:
    """In the next slot, uncorrelated with the others."""
    i = cov.d
    cov.scatter[i, i] = cov.s_diagonal[i] = variance
    cov.p_diagonal[i] = 1.0 / variance
    cov.d += 1


@kernel
def set_covariances(cov: Covariance, i: int, line: Floats) -> None:
    """Those of the asset in slot i with the ones before it."""
    for j in range(i):
        cov.scatter[i, j] = line[j]


@kernel
def scale_asset(cov: Covariance, i: int, factor: float) -> None:
    for j in range(cov.d):
        cov.scatter[max(i, j), min(i, j)] *= factor * factor if j == i else factor
    cov.s_diagonal[i] = cov.scatter[i, i]
    cov.p_diagonal[i] /= factor * factor


@kernel
def cut_loose(cov: Covariance, i: int) -> None:
    """Make the asset uncorrelated with the others."""
    for j in range(cov.d):
        if j != i:
            cov.scatter[max(i, j), min(i, j)] = 0.0
    cov.p_diagonal[i] = 1.0 / cov.s_diagonal[i]


@kernel
def drop_asset(cov: Covariance, slot: int) -> None:
    cov.d -= 1
    d, scatter = cov.d, cov.scatter
    for i in range(slot, d):
        for j in range(i + 1):
            scatter[i, j] = scatter[i + 1, j + (j >= slot)]
    for j in range(d + 1):
        scatter[d, j] = cov.precision[d, j] = cov.precision[j, d] = 0.0
    for by_slot in cov.h, cov.s_diagonal, cov.ridge, cov.pending, cov.p_diagonal, cov.unseen:
        close_up(by_slot, slot, d)


@kernel
def change_variables(
    cov: Covariance, change: Floats, with_a: Floats, of_a: float, with_b: Floats, of_b: float
) -> None:
    """x_i -> change[0, i] * x_i + change[1, i] * a + change[2, i] * b, which keeps S definite.

    a and b are uncorrelated combinations of the assets, with these covariances and variances.
    """
    scales, on_a, on_b = change[0], change[1], change[2]
    for i in range(cov.d):
        line, scale = cov.scatter[i], scales[i]
        new_a, new_b = scale * with_a[i] + on_a[i] * of_a, scale * with_b[i] + on_b[i] * of_b
        for j in range(i + 1):
            old = scale * line[j] + on_a[i] * with_a[j] + on_b[i] * with_b[j]
            line[j] = scales[j] * old + on_a[j] * new_a + on_b[j] * new_b
        cov.s_diagonal[i] = line[i]
        cov.p_diagonal[i] /= scale * scale


@kernel
def count_twins(cov: Covariance, out: Floats) -> None:
    """For each asset, how many others are a multiple of it."""
    variances = cov.s_diagonal
    for i in range(cov.d):
        line, bar, count = cov.scatter[i], _TWIN_FROM * variances[i], 0
        for j in range(i):
            count += line[j] * line[j] > bar * variances[j]
        out[i] = count
        for j in range(i if count > 0 else 0):
            out[j] += line[j] * line[j] > bar * variances[j]
