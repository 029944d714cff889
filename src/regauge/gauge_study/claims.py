"""A claim with its measurement, and the verdict that several of them give."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from regauge.analysis.prose import number


@dataclass(frozen=True)
class Claim:
    """It holds if `measured` is from `least` to `most`. NaN means that it could not be tested."""

    text: str
    measure: str
    measured: float
    least: float = -math.inf
    most: float = math.inf
    form: str = ".3g"

    @property
    def outcome(self) -> str:
        if math.isnan(self.measured):
            return "untested"
        return "holds" if self.least <= self.measured <= self.most else "fails"

    def _range(self, write: Callable[[float], str]) -> str:
        least, most = write(self.least), write(self.most)
        if self.least == -math.inf:
            return f"at most {most}"
        return f"at least {least}" if self.most == math.inf else f"{least} to {most}"

    @property
    def target(self) -> str:
        """For a table that a program reads."""
        return self._range(lambda value: format(value, self.form))

    def _in_prose(self, value: float) -> str:
        if self.form.endswith("%"):
            return format(value, self.form)
        return f"{value:,.0f}" if value % 1 == 0 and abs(value) < 1e6 else number(value)

    @property
    def evidence(self) -> str:
        """The measurement and its target, for a reader."""
        measured = self._in_prose(float(self.measured))
        return f"{self.measure} is {measured}; target {self._range(self._in_prose)}"

    def __str__(self) -> str:
        if self.outcome == "untested":
            return f"Untested: {self.text}."
        return f"{self.outcome.capitalize()}: {self.text} ({self.evidence})."


@dataclass(frozen=True)
class Verdict:
    """A hypothesis is all of its claims, so one that fails rejects it."""

    hypothesis: str
    claims: list[Claim]

    @property
    def outcome(self) -> str:
        outcomes = {claim.outcome for claim in self.claims}
        if "fails" in outcomes:
            return "rejected"
        return "undecided" if "untested" in outcomes else "accepted"

    @property
    def reason(self) -> str:
        """The claims that do not hold, in full, and a count of those that do."""
        against = [str(claim) for claim in self.claims if claim.outcome != "holds"]
        held = len(self.claims) - len(against)
        return " ".join([*against, f"Claims that hold: {held} of {len(self.claims)}."])
