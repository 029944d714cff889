"""The law of Y and what follows from it, as functions of plain numbers. They keep no state."""
