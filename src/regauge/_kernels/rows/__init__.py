"""What comes before the model: which cells count, which assets are live, and bad ticks."""
