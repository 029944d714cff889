"""What is reported of the model. Nothing here feeds back into it."""
