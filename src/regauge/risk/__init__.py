"""What a book can lose, and why."""
