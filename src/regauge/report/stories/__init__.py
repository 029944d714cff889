"""What each report says: one module a command, and the parts that they share."""
