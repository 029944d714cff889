"""The law of the mixing variable Y."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from regauge._kernels.laws.entries import describe_law, size_in_gauge
from regauge._kernels.laws.gauges import MEDIAN, UNREAD
from regauge.arrays import Floats
from regauge.checks import check_number, check_word
from regauge.errors import InputError
from regauge.words import FAMILIES, FAMILY_FIXES

Seed = int | np.random.Generator | np.random.SeedSequence | None


def generator(seed: Seed) -> np.random.Generator:
    try:
        return np.random.default_rng(seed)
    except TypeError, ValueError:
        raise InputError(f"{seed!r} is no seed. Give a whole number of at least 0.") from None


def check_scale(scale: float) -> None:
    if not 0 < scale < math.inf:
        raise InputError(f"scale={scale!r} cannot be used. Give a positive, finite factor on Y.")


@dataclass(frozen=True)
class GIG:
    """The generalised inverse Gaussian law, with density proportional to

        y^(p - 1) exp(-(a y + b / y) / 2).

    NIG mixes with p = -1/2, VG with b = 0 (a gamma), and NInvG with a = 0 (an inverse gamma).
    A moment that does not exist is inf.

    >>> law = GIG(p=3, a=6, b=0)
    >>> law.family, law.mean, round(law.cv2, 4)
    ('vg', 1.0, 0.3333)
    """

    p: float
    a: float
    b: float

    def __post_init__(self) -> None:
        try:
            p, a, b = float(self.p), float(self.a), float(self.b)
        except TypeError, ValueError:
            p = a = b = math.nan
        proper = (a > 0 or p < 0) and (b > 0 or p > 0) and a >= 0 and b >= 0
        if not (proper and math.isfinite(p + a + b)):
            raise InputError(
                f"{self} is not a law. a and b must be positive, except that b may be 0 if p > 0, "
                "and a may be 0 if p < 0."
            )
        self.__dict__.update(p=p, a=a, b=b)

    @classmethod
    def with_cv2(cls, cv2: float, family: str = "nig") -> GIG:
        """The family's law with E[Y] = 1 and Var(Y) = cv2. For gh, the one with p = -1."""
        check_word("family", family, FAMILIES)
        check_number("cv2", cv2, 1e-6, 1000)
        if family == "nig":
            return cls(-0.5, 1 / cv2, 1 / cv2)
        if family == "vg":
            return cls(1 / cv2, 2 / cv2, 0)
        if family == "ninvg":
            return cls(-2 - 1 / cv2, 0, 2 + 2 / cv2)
        from scipy.optimize import brentq

        p = FAMILY_FIXES[family].get("p", -1)

        def excess(log_root: float) -> float:
            return cls(p, math.exp(log_root), math.exp(log_root)).cv2 - cv2

        if excess(-20) < 0:
            raise InputError(f"No law of the {family} family has cv2={cv2}. Give a smaller one.")
        root = math.exp(brentq(excess, -20, 20))
        law = cls(p, root, root)
        return law.scaled(1 / law.mean)

    @property
    def family(self) -> str:
        """The narrowest family that mixes with this law."""
        # One on a boundary, a = 0 or b = 0, comes before one with a fixed p.
        families = sorted(FAMILIES, key=lambda name: (name == "gh", "p" in FAMILY_FIXES[name]))
        return next(name for name in families if self.is_of(name))

    def is_of(self, family: str) -> bool:
        """Whether that family can mix with this law."""
        fixes = FAMILY_FIXES.get(family)
        return fixes is not None and all(getattr(self, key) == at for key, at in fixes.items())

    @cached_property
    def _moments(self) -> tuple[float, float, float, float, float]:
        return describe_law(self.p, self.a, self.b)

    @property
    def log_norm(self) -> float:
        """The log of the integral of y^(p - 1) exp(-(a y + b / y) / 2)."""
        return self._moments[0]

    @property
    def mean_log(self) -> float:
        """E[log Y]."""
        return self._moments[1]

    @property
    def mean_inverse(self) -> float:
        """E[1/Y]."""
        return self._moments[2]

    @property
    def mean(self) -> float:
        """E[Y]."""
        return self._moments[3]

    @property
    def cv2(self) -> float:
        """Var(Y) / E[Y]^2."""
        return self._moments[4]

    @property
    def var(self) -> float:
        """Var(Y)."""
        return self.cv2 * self.mean**2

    @property
    def median(self) -> float:
        """The median of Y."""
        return math.exp(size_in_gauge(MEDIAN, self.p, self.a, self.b, np.array(UNREAD))[0])

    @property
    def packed(self) -> Floats:
        """p, a, b and the log normaliser, as the kernels take them."""
        return np.array([self.p, self.a, self.b, self.log_norm])

    def scaled(self, scale: float) -> GIG:
        """The law of scale * Y."""
        check_scale(scale)
        return GIG(self.p, self.a / scale, self.b * scale)

    def logpdf(self, y: Any) -> Any:
        """The log density at y."""
        y = np.asarray(y, float)
        outside = (y <= 0) | (y == math.inf)
        inside = np.where(outside, 1.0, y)
        kernel = (self.p - 1) * np.log(inside) - (self.a * inside + self.b / inside) / 2
        return np.where(outside, -np.inf, kernel - self.log_norm)[()]

    def rvs(self, n: int, random_state: Seed = None) -> Floats:
        """Draw n values."""
        check_number("n", n, 0, math.inf, whole=True)
        rng = generator(random_state)
        if self.b == 0:
            return rng.gamma(self.p, 2 / self.a, n)
        if self.a == 0:
            return 1 / rng.gamma(-self.p, 2 / self.b, n)
        if self.p == -0.5:
            return rng.wald(math.sqrt(self.b / self.a), self.b, n)
        from scipy.stats import geninvgauss

        draws = geninvgauss.rvs(self.p, math.sqrt(self.a * self.b), size=n, random_state=rng)
        return math.sqrt(self.b / self.a) * np.asarray(draws)
