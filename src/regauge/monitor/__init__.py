"""The monitor: a tracker that is left running on a feed.

A row comes from `feeds`, or from a caller of `monitor.Monitor`. The `processor` looks it up in
`seen_rows`, has the tracker learn it if it is new, and makes a record with its `alerts`. The
record goes to `output`, and `persistence` saves the state from time to time.
"""

# Here, so that `regauge --help` can list them without importing numpy.
ALERT_KINDS = ("surprise", "var_breach", "feed", "regime", "positions")
