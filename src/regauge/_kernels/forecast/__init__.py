"""What is forecast beside the model: fast variances, alarms and risk."""
