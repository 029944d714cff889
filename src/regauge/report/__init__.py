"""Figures and the HTML page. The only part that knows matplotlib."""
