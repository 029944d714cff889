"""What an adaptive tracker says of the rows to come."""
