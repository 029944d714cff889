"""The monitor: a tracker that is left running on a feed."""
