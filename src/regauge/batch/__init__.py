"""Batch EM, the offline baseline."""
