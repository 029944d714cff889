"""Why the compiled loop has stopped."""

DONE = 0
FIRST_FALLBACK = 1  # after a row on which the geometric gauge first stood in
SINGULAR = 2  # after a row that made Sigma singular
UNREADABLE = 3  # before a row with a value that is too large
UNPREPARED = 4  # before a row that needs more slots, or clocks for other assets
