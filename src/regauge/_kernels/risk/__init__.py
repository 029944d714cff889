"""The VaR and ES of any book. docs/risk.md has the method.

`assess` gives them from the book's `exposure` to the forecast, the `losses` of that, a `blend` with
the book's `own_past`, and the `cover` of what the forecast lacks.
"""
