"""What the public API gives, as plain data that can be stored and compared."""

import gzip
import json
import warnings
from contextlib import contextmanager

import numpy as np
import pandas as pd

TOLERANCE = 1e-9

COLUMNS = (
    *("log_density", "y_posterior", "y_linear", "q_perp", "p_value", "mean_y", "gauge_drift"),
    *("cv2", "kappa_lev", "kappa", "kappa_lev_floor", "kappa_floor", "kappa_lev_debiased"),
    *("kappa_debiased", "cosine", "turnover", "kappa_lev_se", "kappa_se", "kappa_lev_low"),
    *("kappa_lev_high", "kappa_low", "kappa_high"),
)
RISKS = ("var_", "es_", "return_")

# These may be small, so they are measured against their largest entry where that is below 1.
_OWN_SCALE = (
    *RISKS,
    *("mean_y", "kappa", "mu", "gamma", "sigma", "a", "b", "inverse_y", "y", "x", "x_over_y"),
    *("xx_over_y", "value", "expected", "var", "return"),
)


def of_model(model):
    return {
        "family": model.family,
        **{name: np.asarray(getattr(model, name)).tolist() for name in ("mu", "gamma", "sigma")},
        **{name: float(getattr(model.mixing, name)) for name in "pab"},
    }


def of_eta(eta):
    names = "log_y", "inverse_y", "y", "x", "x_over_y", "xx_over_y"
    return {name: np.asarray(getattr(eta, name)).tolist() for name in names}


def of_tracker(tracker):
    facts = {"is_warm": tracker.is_warm, "n_rows": tracker.n_rows}
    if not tracker.is_warm:
        return facts
    return facts | {
        "assets": [repr(asset) for asset in tracker.assets],
        "duplicates": [repr(asset) for asset in tracker.duplicates],
        "half_life": float(tracker.half_life),
        "noise_cosine": tracker.noise_cosine,
        "model": of_model(tracker.model),
        "eta": of_eta(tracker.eta),
    }


def of_path(path, every=1):
    """All statuses and details; the numbers of one row in `every`, and of each unusual row."""
    status, n_assets = path.status.astype(str), path.n_assets.to_numpy()
    unusual = status.isin(["suspect", "listed", "retired", "closed", "empty"]).to_numpy()
    sparse = (n_assets < n_assets.max() / 3) & (status != "warmup").to_numpy()
    kept = path[(np.arange(len(path))[::-1] % every == 0) | unusual | sparse]
    risks = [name for name in path if name.startswith(RISKS)]
    return {
        "status": status.tolist(),
        "detail": path.detail.tolist(),
        "cause": path.cause.tolist(),
        "n_assets": n_assets.tolist(),
        **{name: kept[name].tolist() for name in (*COLUMNS, *risks)},
    }


def path_of(steps):
    return pd.DataFrame([step.to_dict() for step in steps])


@contextmanager
def noting_warnings(snapshot):
    """Put the kinds of warning that the block raises into the snapshot."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        yield
    snapshot["warnings"] = sorted({warning.category.__name__ for warning in caught})


def write(file, snapshot):
    """As gzipped JSON, to 13 digits."""
    rounded = json.loads(
        json.dumps(snapshot), parse_float=lambda text: float(f"{float(text):.13g}")
    )
    file.write_bytes(gzip.compress(json.dumps(rounded, separators=",:").encode(), mtime=0))


def read(file):
    return json.loads(gzip.decompress(file.read_bytes()))


def differences(got, expected, where=""):
    """Yield (difference, place) for each part of `expected`. All but floats must be equal."""
    if isinstance(expected, dict):
        for name, part in expected.items():
            assert name in got, f"{where}/{name} is missing"
            yield from differences(got[name], part, f"{where}/{name}")
    elif _is_floats(expected):
        yield _difference(np.array(got, float), np.array(expected), where), where
    elif isinstance(expected, list):
        assert len(got) == len(expected), f"{where} is {got}, not {expected}"
        for at, (ours, theirs) in enumerate(zip(got, expected, strict=True)):
            yield from differences(ours, theirs, f"{where}/{at}")
    else:
        assert got == expected, f"{where} is {got!r}, not {expected!r}"


def _is_floats(value):
    if isinstance(value, list):
        return bool(value) and all(map(_is_floats, value))
    return isinstance(value, float)


def _difference(got, expected, where):
    assert got.shape == expected.shape, f"{where} has the shape {got.shape}, not {expected.shape}"
    finite = np.isfinite(expected)
    np.testing.assert_array_equal(np.isfinite(got), finite, err_msg=where)
    np.testing.assert_array_equal(got[~finite], expected[~finite], err_msg=where)
    got, expected, name = got[finite], expected[finite], where.rpartition("/")[2]
    unit = 1.0
    if name in _OWN_SCALE or name.startswith((*RISKS, "kappa")):
        unit = min(np.abs(expected).max(initial=0), 1) or 1.0
    return float((np.abs(got - expected) / np.maximum(np.abs(expected), unit)).max(initial=0))


def assert_holds(got, expected):
    """`got` may have more parts than `expected`, so that a new column needs no new snapshots."""
    too_large = {where: gap for gap, where in differences(got, expected) if gap > TOLERANCE}
    assert not too_large, f"These differ by more than {TOLERANCE}: {too_large}"
