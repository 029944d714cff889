"""Feeds that are read a line at a time, with the same parsers as whole files."""
