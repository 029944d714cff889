"""The words of the public interface. Compiled code knows each by its position in its list."""

FAMILY_FIXES: dict[str, dict[str, float]] = {
    "nig": {"p": -0.5},
    "gh": {},
    "vg": {"b": 0.0},
    "ninvg": {"a": 0.0},
}
"""Each family mixes with GIG(p, a, b), and holds these of its parameters fixed."""

FAMILIES = tuple(FAMILY_FIXES)

GAUGES_ON_Y = ("mean_y_one", "geometric", "median", "a_eq_b")
GAUGES_ON_SIGMA = ("det_sigma_one", "det_sigma_x", "trace")
GAUGES = GAUGES_ON_Y + GAUGES_ON_SIGMA

POLICIES = {"none": (False, False), "naive": (True, False), "eta_consistent": (True, True)}
"""Whether each re-gauges the model, and whether it takes eta along."""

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
