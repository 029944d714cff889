"""What a state file holds, for `regauge inspect`."""

import reprlib
import textwrap
from typing import Any

from regauge.errors import InputError
from regauge.monitor.persistence.changes import recover
from regauge.monitor.persistence.state import MonitorState
from regauge.monitor.persistence.state_file import MOST_CHECKPOINTS, checkpoints
from regauge.online import journal
from regauge.online.archive import File
from regauge.rows import listing


def describe(file: File) -> dict[str, Any]:
    recovered = recover(file, None)
    state = recovered.state
    journal.warn_if_missing(file, state.is_journaled)
    tracker, seen = state.tracker, state.seen
    facts: dict[str, Any] = {
        "format": state.format,
        "rows_learned": tracker.n_rows,
        "warm": tracker.is_warm,
        "columns": list(tracker.engine.assets),
        "settings": vars(tracker.settings),
    }
    if tracker.is_warm:
        model = tracker.model
        facts["model"] = {"assets": model.d, "half_life": tracker.half_life} | {
            name: getattr(model, name) for name in ("cv2", "kappa_lev", "kappa")
        }
    if seen.kind:
        facts["feed"] = {
            "kind": seen.kind,
            "rows": seen.rows,
            "first": seen.iso(seen.first),
            "last": seen.iso(seen.last),
            "rows_in_journal": recovered.rows,
            **state.read_options,
        }
        facts["checkpoints"] = [_last_row_of(path) for path in checkpoints(file).values()]
    return facts


def in_words(facts: dict[str, Any]) -> str:
    stage = "past its warm-up" if facts["warm"] else "still warming up"
    lines = [
        f"A sound state, {stage}, with {facts['rows_learned']:,} row(s) learned.",
        f"Columns ({len(facts['columns']):,}): {listing(map(repr, facts['columns']))}",
    ]
    for title in ("settings", "model", "feed"):
        if title in facts:
            pairs = (f"{name}={_short(value)}" for name, value in facts[title].items())
            lines.append(f"{title.capitalize()}: {', '.join(pairs)}")
    if "feed" not in facts:
        lines.append("No monitor has run on it. One needs the time of its last row: --after.")
    elif facts["checkpoints"]:
        lines.append(
            f"Checkpoints for --rewind end at: {listing(facts['checkpoints'], MOST_CHECKPOINTS)}"
        )
    return "\n".join(
        textwrap.fill(line, 100, subsequent_indent="  ", break_on_hyphens=False) for line in lines
    )


def _short(value: object) -> str:
    return f"{value:.4g}" if isinstance(value, float) else reprlib.repr(value).strip("'")


def _last_row_of(file: File) -> object:
    try:
        seen = MonitorState.load(file, None).seen
    except InputError:
        return "damaged"
    return "empty" if seen.last is None else seen.iso(seen.last)
