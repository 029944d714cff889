"""The migration of a tracker from state format 1 to format 2.

Format 1 is an image of memory: one record of scalars, one record for each asset, and padded
matrices. Nothing here may follow later changes of the kernels; it speaks of the two formats alone.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from regauge.online.archive import Members

_VECTORS = [
    "m",
    "g",
    "h",
    "ridge",
    "s_diagonal",
    "p_diagonal",
    "pending",
    "market",
    "own_fast",
    "own_slow",
    "level",
    "scale",
]
_POWERS_OF_THE_UNIT = {"g": 1, "ridge": 2, "s_diagonal": 2, "p_diagonal": -2} | dict.fromkeys(
    ("h", "pending", "market"), -1
)
_PROBATION = 10
_FINE_TICKS = 64  # moves without a zero; format 1 took all ticks to be fine
_FRAGILE = 1e7  # format 1 says only whether the collinearity was above 1e6


def tags_for(members: Members) -> dict[str, Callable[[Any], Any]]:
    def triangle(content: Any) -> Any:
        name, n = content
        matrix = np.zeros((n, n), members[name].dtype)
        matrix[np.tri(n, k=3, dtype=bool)] = members[name]
        return matrix

    return {"$engine": dict, "$settings": dict, "$state": dict, "$triangle": triangle}


def migrated(engine: dict[str, Any]) -> dict[str, Any]:
    width = engine["width"]
    held = np.full((len(engine["held"]), width), np.nan)
    for target, row in zip(held, engine["held"], strict=True):
        target[: len(row)] = row
    return {
        "settings": engine["settings"],
        "labels": engine["labels"],
        "width": width,
        "warmup_rows": held,
        "watched": np.arange(width),
        "state": _state(engine["state"]),
        "resting": {},
        "clocks": {},  # they start from eta
        # Their risk now comes from the joint forecast, so their own trackers are not needed.
        "portfolios": [{"weights": engine["weights"][name]} for name in engine["portfolios"]],
    }


def _named(old: dict[str, Any]) -> dict[str, Any]:
    """All by name, and in the user's units: an adaptive state was of returns over their `scale`."""
    s = dict(zip(old["scalars"].dtype.names, old["scalars"].item(), strict=True))
    d, assets = s["d"], old["assets"]
    s |= {name: assets[name] for name in assets.dtype.names}
    s |= dict(zip(_VECTORS, old["vectors"][:, :d], strict=False))
    unit, common = s["scale"], s["common_fast"] + s["common_slow"]
    common += s["leverage"] * s["recent_market"]
    by_column = np.append(unit, np.exp(common / 2))[s["slot"]]
    s |= {name: s[name] * unit**power for name, power in _POWERS_OF_THE_UNIT.items()}
    return s | {
        "log_det": s["log_det"] + s["level"].sum(),
        "scatter": old["scatter"][:d, :d] * np.outer(unit, unit),
        "precision": old["precision"][:d, :d] / np.outer(unit, unit),
        "backlog": old["backlog"][: s["n_backlog"], :d] * unit,
        "xx": s["xx"] * by_column**2,
        "xf": s["xf"] * by_column,
        "first_returns": old["probation"][:, :_PROBATION] * by_column[:, None],
    }


def _state(old: dict[str, Any] | None) -> dict[str, Any]:
    if old is None:  # in the warm-up
        return {}
    s = _named(old)
    d = s["d"]

    def part(same: str, **renamed: str) -> dict[str, Any]:
        return {name: s[name] for name in same.split()} | {k: s[v] for k, v in renamed.items()}

    lower = np.tri(d, dtype=bool)
    return {
        "eta": part("log_y c m g"),
        "weights": part(
            "count shares shares_squared shares_cubed seeded",
            ewma="weight",
            squared="weights_squared",
        ),
        "covariance": part(
            "d spread inflation log_det h signal singular decay s_diagonal ridge pending p_diagonal"
        )
        | {
            "collinearity": _FRAGILE * s["fragile"],
            "scatter": s["scatter"][lower],
            "precision": s["precision"][lower],
            "backlog": s["backlog"],
        },
        "shrinkage": part(
            "optimism", weight_since_renewal="weight_since_rebuild", renewed_at="rebuilt_at"
        ),
        "law": part("p a b log_norm cv2", mean="mean_y"),
        "gauge": part(
            "offset drift",
            to_eta="log_scale",
            log_det_target="log_det_start",
            fallbacks="fell_back",
        ),
        "quotes": part("last_quoted last_moved last_value", n_rows="tick")
        | {"moves": np.full(len(s["slot"]), _FINE_TICKS)},
        "universe": part("slot age due duplicate market n_duplicates xx xf ff", n_due="n_unsettled")
        | {
            "n_waiting": int(((s["slot"] < 0) & (s["age"] > 0)).sum()),
            "first_returns": s["first_returns"],
            "first_market": old["probation"][:, _PROBATION:],
        },
        "guard": part("outsized_run strikes last_strike"),
        "directions": {"count": s["n_directions"], "recent": old["vectors"][len(_VECTORS) :, :d]},
        "alarm": part("knots n_sizes"),
    }
