"""The tracker: online EM, one row at a time."""
