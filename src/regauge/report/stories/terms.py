"""The explanations that several reports need."""

from regauge.analysis.nulls import Null
from regauge.analysis.prose import counted, number
from regauge.analysis.significance import SIGNIFICANT

GAUSSIAN = 0.05
"""A smaller cv2 is an excess kurtosis under 0.15, which no limit would notice."""

CV2 = (
    "cv2 measures the tails that the assets share: 0 is a normal law, and higher is heavier. It "
    "adds about 3 times its value to each asset's kurtosis."
)
KAPPA = (
    "Skew is a tendency of large moves to go one way, and kappa is its strength as a ratio of "
    "signal to noise: 0 means no skew."
)
COARSE = "every asset's price moves in such coarse ticks that tails and skew cannot be measured"
FINER = "Use finer prices, or returns over longer periods."
HALF_LIFE = "the age at which a {} counts half as much as the newest"
GAUGE = (
    "The model draws a random scale Y for each {}, and that gives it heavy tails. Doubling Y and "
    "halving the skew vector gamma and the matrix Sigma changes no forecast, so the mean scale "
    "E[Y] is arbitrary. A gauge is a rule that fixes it, such as E[Y] = 1 (mean_y_one)."
)
POLICIES = (
    "The policy none lets E[Y] float, naive resets it in the model alone, and eta_consistent also "
    "rescales eta, the running averages from which the model is fitted."
)
FAMILIES = {
    "nig": "normal inverse Gaussian (NIG)",
    "gh": "generalised hyperbolic (GH)",
    "vg": "variance gamma (VG)",
    "ninvg": "skew-t (NInvG)",
}


def flip_finding(p_value: float, tried: str = "Over the whole history") -> str:
    """What a sign-flip test found."""
    return (
        f"{tried}, the skew {'can' if p_value <= SIGNIFICANT else 'cannot'} be told from noise: "
        f"when the moves get random signs, {number(100 * p_value, 2)}% of such histories show as "
        "much skew."
    )


def null_finding(null: Null, run: str) -> str:
    runs = counted(len(null.draws), run)
    if (len(null.draws) + 1) * SIGNIFICANT < 1:
        return f"With flipped signs, {runs} cannot test the skew. Ask for 19 or more (--nulls)."
    return flip_finding(null.p_value, f"In {runs}")
