"""Dates and times. `parser.DateParser` reads those of every file and every feed."""
