"""The `regauge` command."""
