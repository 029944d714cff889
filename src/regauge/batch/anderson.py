"""Anderson acceleration of a fixed-point iteration, with a safeguard.

Products go through SciPy's BLAS, as the kernels' do. NumPy has a copy of its own, and two pools of
threads that spin in turns are several times slower than one.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from scipy.linalg.blas import ddot, dgemv, dsyrk
from scipy.linalg.lapack import dposv

from regauge.arrays import Floats

NEAR = 3e-3
_MEMORY = 8
_ROUNDING = 1e-11
_LONGEST_JUMP = 0.5


class Iterate(NamedTuple):
    """The map's value at a point, its weighted move from there, and the point's merit.

    A merit of NaN means that the point is outside the map's domain.
    """

    image: Floats
    residual: Floats
    merit: float


def accelerate(
    apply: Callable[[Floats], Iterate], start: Floats, weights: Floats, ascends: bool, plain: int
) -> Iterator[Iterate]:
    """Yield one iterate for each application of the map that is kept; stop if it leaves its domain.

    A jump is kept if it does not lower the merit. For a map that `ascends` no merit, it must not
    double the residual, nor go against the map's own move, measured with the residual's `weights`:
    a small residual alone also leads to fixed points that repel the map, such as the Gaussian one.
    Up to `plain` steps come before the first jump, until the fixed point is `NEAR`.
    """
    current, size, reach = apply(start), 0, 1.0
    for _ in range(plain):
        if np.isnan(current.merit) or np.abs(current.residual).max() < NEAR:
            break
        yield current
        current = apply(current.image)
    images, residuals = np.empty((2, _MEMORY, len(start)))
    while not np.isnan(current.merit):
        yield current
        following = None
        jump = _jump(images[:size], residuals[:size], current.residual) if size else None
        if jump is not None and (ascends or _goes_forward(jump * weights, current.residual)):
            jump *= min(reach, _LONGEST_JUMP / max(np.abs(jump).max(), 1e-300))
            trial = apply(current.image + jump)
            if _is_progress(trial, current, ascends):
                following, reach = trial, min(1.0, 2 * reach)
            else:
                reach /= 4
        if following is None:
            following = apply(current.image)
            if reach < 0.05:
                size, reach = 0, 1.0
        if size == _MEMORY:
            size -= 1
            images[:size], residuals[:size] = images[1:], residuals[1:]
        images[size] = following.image - current.image
        residuals[size] = following.residual - current.residual
        current, size = following, size + 1


def _jump(images: Floats, residuals: Floats, residual: Floats) -> Floats:
    """The combination of past steps that best cancels the residual."""
    gram = dsyrk(1.0, residuals.T, trans=1)
    gram.flat[:: len(gram) + 1] = gram.diagonal() * (1 + 1e-8) + 1e-300
    shares = dposv(gram, dgemv(-1.0, residuals.T, residual, trans=1)[:, None])[1].ravel()
    return np.asarray(dgemv(1.0, images.T, shares))


def _goes_forward(jump: Floats, residual: Floats) -> bool:
    return bool(ddot(residual + jump, residual) > 0)


def _is_progress(trial: Iterate, current: Iterate, ascends: bool) -> bool:
    if ascends or np.isnan(trial.merit):
        return trial.merit >= current.merit - _ROUNDING
    return bool(ddot(trial.residual, trial.residual) < 4 * ddot(current.residual, current.residual))
