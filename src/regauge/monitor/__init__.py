"""The monitor: a tracker that is left running on a feed.

A row comes from `feeds`, or from a caller of `monitor.Monitor`. The `processor` looks it up in
`seen_rows`, and hands it to the `learner` if it is new, or else to `old_rows`. The `reporter` sends
its record to `output`, and `persistence` saves the state from time to time.
"""

# Here, so that `regauge --help` can list them without importing numpy.
ALERT_KINDS = ("surprise", "var_breach", "feed", "regime", "positions")
