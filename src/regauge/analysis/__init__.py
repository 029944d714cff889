"""Replays, comparisons, nulls and simulations, built on the tracker and batch EM."""
