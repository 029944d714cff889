"""What is reported of the model. Only `hindsight`, which takes rows back, changes it."""
