"""What a report says of gaps and flaws in its data."""

from collections.abc import Sequence

import pandas as pd

from regauge.analysis.prose import counted
from regauge.report.story import Section, Story
from regauge.report.wording import period_of, span_of

_MOST_ASSETS = 8
_TERMS = {
    "wild value": "A wild value is far outside its asset's usual range: a bad tick, or a real "
    'shock. "regauge inspect" gives its date, to check against the source.',
    "stale quote": "A stale quote is a price that has not moved for several rows.",
    "bridged": "A gap is bridged by what the other assets did.",
    "shrunk": "To shrink a fit is to pull it toward a simpler one, which steadies it.",
}
_HEADINGS = {
    "first": "From",
    "last": "To",
    "returns": "Returns",
    "missing": "Missing",
    "stale": "Stale",
    "suspect": "Wild",
    "suspect_on": "Wild on",
}


def data_section(notes: Sequence[str], assets: pd.DataFrame | None = None) -> Section:
    """`assets` is the table of `describe_assets`, of which the most flawed are shown."""
    said = " ".join(notes)
    terms = [meaning for term, meaning in _TERMS.items() if term in said]
    table = None
    if assets is not None and assets["suspect"].any():
        wild = assets[assets["suspect"] > 0].nlargest(_MOST_ASSETS, "suspect")
        table = wild[["suspect", "suspect_on"]].rename(columns=_HEADINGS).rename_axis("Asset")
    return Section("The data", [] if notes else ["Nothing was set aside."], table, notes, terms)


def inspection(
    returns: pd.DataFrame, guesses: Sequence[str], notes: Sequence[str], assets: pd.DataFrame
) -> Story:
    """How a file was understood."""
    period = period_of(returns.index)
    answer = (
        f"Read as {counted(len(returns), period)} of returns for {counted(len(assets), 'asset')}, "
        f"from {span_of(returns.index)}."
    )
    sections = [data_section(notes)]
    if guesses:
        check = "If one is wrong, pass the flag beside it to this command and to the others."
        sections.insert(0, Section("What was assumed", [check], None, guesses))
    table = assets[[*_HEADINGS, "longest_gap", "longest_stale_run"]].rename(columns=_HEADINGS)
    table["Returns"] = table["Returns"].map("{:,}".format)
    for name, run in ("Missing", "longest_gap"), ("Stale", "longest_stale_run"):
        pairs = zip(table[name], table.pop(run), strict=True)
        table[name] = [f"{n:,} ({longest:,})" if n else "0" for n, longest in pairs]
    legend = (
        f"Counts of {period}s, with the longest run in brackets. The first few {period}s of a run "
        "without a move do not count as stale."
    )
    return Story(answer, [*sections, Section("The assets", [legend], table.rename_axis("Asset"))])
