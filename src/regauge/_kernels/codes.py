"""The words of the public interface, and the numbers that stand for them in compiled code."""

FAMILIES = ("nig", "gh", "vg", "ninvg")
NIG, GH, VG, NINVG = range(len(FAMILIES))

GAUGES = ("mean_y_one", "geometric", "median", "a_eq_b", "det_sigma_one", "det_sigma_x", "trace")
MEAN_Y_ONE, GEOMETRIC, MEDIAN, A_EQ_B, DET_SIGMA_ONE, DET_SIGMA_X, TRACE = range(len(GAUGES))

# In rising order of importance. They mark cells as well as rows; a row takes its highest mark.
STATUSES = (
    "ok",
    "duplicate",
    "stale",
    "missing",
    "entering",
    "retired",
    "listed",
    "suspect",
    "empty",
    "closed",
    "warmup",
)
OK, DUPLICATE, STALE, MISSING, ENTERING, RETIRED, LISTED, SUSPECT, EMPTY, CLOSED, WARMUP = range(
    len(STATUSES)
)

NUMBERS = (
    "log_density",
    "y_posterior",
    "y_linear",
    "q_perp",
    "p_value",
    "mean_y",
    "gauge_drift",
    "cv2",
    "kappa_lev",
    "kappa",
    "kappa_lev_floor",
    "kappa_floor",
    "kappa_lev_debiased",
    "kappa_debiased",
    "cosine",
    "turnover",
    "n_assets",
)
(
    LOG_DENSITY,
    Y_POSTERIOR,
    Y_LINEAR,
    Q_PERP,
    P_VALUE,
    MEAN_Y,
    GAUGE_DRIFT,
    CV2,
    KAPPA_LEV,
    KAPPA,
    KAPPA_LEV_FLOOR,
    KAPPA_FLOOR,
    KAPPA_LEV_DEBIASED,
    KAPPA_DEBIASED,
    COSINE,
    TURNOVER,
    N_ASSETS,
    STATUS,
) = range(len(NUMBERS) + 1)

# After the status, three numbers for each portfolio.
RISKS = ("var", "es", "return")
VAR, ES, RETURN = range(STATUS + 1, STATUS + 1 + len(RISKS))

# How a block of rows ended.
DONE, DONE_IN_FALLBACK_GAUGE, BAD_VALUE, SINGULAR = range(4)

LARGEST_VALUE = 1e50
"""Squares of ratios of values must not overflow."""
