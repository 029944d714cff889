"""What eta and the clocks share in forecasting: the alarm."""
