"""The rows that matter, each with its date and its cause."""

from collections.abc import Sequence

import pandas as pd

from regauge.analysis.alarms import USUAL_ROWS, Moved, moved_on
from regauge.report.wording import Moves, when

LATELY = 21  # rows: a month of trading days
_WORST, _LATEST = 7, 3
_BROAD, _LARGE = 2.0, 4.0
"""Times the usual move. On an ordinary row, the median asset makes 0.8 and few make 4."""
_CAUSES = {"market": "The market moved.", "everything": "Everything moved."}
_MEANINGS = {
    "The market moved": "the assets moved far, but in their usual pattern",
    "Everything moved": "all moves were large at once, with no common direction",
    "Out of line": "these assets moved against what the others implied",
    "Broad": "most assets moved at least twice as far as usual",
}


def worst_and_latest(rows: Sequence[int]) -> list[int]:
    """Of positions that come worst first, those to show, the latest first."""
    return sorted({*rows[:_WORST], *sorted(rows)[-_LATEST:]}, reverse=True)


def legend(table: pd.DataFrame, period: str, moves: Moves) -> list[str]:
    """What the words in a table of `unusual_rows` mean."""
    causes = table.iloc[:, -1]
    said = [f'"{k}": {v}.' for k, v in _MEANINGS.items() if causes.str.startswith(k).any()]
    usual = f"the asset's average move in the {USUAL_ROWS} {period}s before"
    return [*said, f'"9×" is 9 times {usual}{", in log returns" * moves.are_logs}.']


def _kind(moved: Moved, cause: object) -> str:
    """The tracker's own cause if it gives one, and else what the moves show."""
    if isinstance(cause, str) and cause:
        return _CAUSES.get(cause) or f"Out of line: {cause.removeprefix('assets: ')}."
    n = moved.fell + moved.rose
    if n > 2 and moved.typical >= _BROAD:
        return f"Broad: {moved.rose:,} rose, {moved.fell:,} fell."
    if n > 1 and all(move.times_usual < _LARGE for move in moved.largest):
        return "An unusual mix of modest moves."
    return "Single assets moved." * (n > 2)


def unusual_rows(
    returns: pd.DataFrame,
    ranked: Sequence[int],
    shown: Sequence[int],
    moves: Moves,
    causes: pd.Series[str] | None = None,
) -> pd.DataFrame:
    """A table of the rows `shown`, which are among the positions `ranked`."""
    values, lines = returns.to_numpy(), []
    for row in shown:
        moved = moved_on(values, returns.columns, row)
        largest = ", ".join(
            f"{asset} {moves.of_price(size)} ({ratio:,.0f}×)"
            for at, (asset, size, ratio) in enumerate(moved.largest)
            if at == 0 or ratio >= _BROAD
        )
        kind = _kind(moved, None if causes is None else causes.iloc[row])
        lines.append((ranked.index(row) + 1, f"{kind} {largest}".strip()))
    index = pd.Index([when(returns.index[row]) for row in shown], name="When")
    return pd.DataFrame(lines, index, ["Rank", "Cause, and the largest moves"])
