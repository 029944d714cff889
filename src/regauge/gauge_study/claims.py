"""A claim with its measurement, and the verdict that several of them give."""

import math
from dataclasses import dataclass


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

    @property
    def target(self) -> str:
        least, most = format(self.least, self.form), format(self.most, self.form)
        if self.least == -math.inf:
            return f"at most {most}"
        return f"at least {least}" if self.most == math.inf else f"{least} to {most}"

    def __str__(self) -> str:
        if self.outcome == "untested":
            return f"Untested: {self.text}."
        return (
            f"{self.outcome.capitalize()}: {self.text} ({self.measure} is "
            f"{self.measured:{self.form}}; target {self.target})."
        )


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
