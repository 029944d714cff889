"""What eta and the clocks share in forecasting: alarms, and a portfolio's return."""
