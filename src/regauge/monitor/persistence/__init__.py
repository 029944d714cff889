"""What a monitor saves, where it saves it, and when."""
