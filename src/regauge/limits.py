"""Sizes past which input is refused at once."""

MAX_ASSETS = 10_000
"""A tracker holds two square matrices: 1.6 GB at this width."""
