"""CSV output that is exact in its numbers and safe to open in a spreadsheet."""

import csv
import io
import os
from typing import IO, Any, cast

import pandas as pd
import pyarrow as pa
import pyarrow.csv as arrow_csv

from regauge.errors import InputError
from regauge.io.words import needs_guard


def write_csv(
    frame: pd.DataFrame, path_or_buffer: str | os.PathLike[str] | IO[str] | IO[bytes]
) -> None:
    """Write a frame with its index, in UTF-8, with an empty cell for NaN.

    Text that a spreadsheet would run as a formula gets a leading apostrophe, which `read_returns`
    takes off again. Floats have the fewest digits that give the same float back.
    """
    levels = [frame.index.get_level_values(level) for level in range(frame.index.nlevels)]
    names = [_index_name(level) for level in levels] + list(frame.columns)
    columns = [_column(level) for level in levels] + [_column(each) for _, each in frame.items()]
    header = io.StringIO()
    # Quote whatever a spreadsheet in another locale might split, and so expose as a formula.
    plain = not any(mark in str(name) for name in names for mark in ";\t\r")
    writer = csv.writer(
        header, lineterminator="\n", quoting=csv.QUOTE_MINIMAL if plain else csv.QUOTE_ALL
    )
    writer.writerow(map(_guarded, names))
    output = io.BytesIO()
    output.write(header.getvalue().encode())
    table = pa.table(columns, [str(j) for j in range(len(columns))])
    arrow_csv.write_csv(table, output, arrow_csv.WriteOptions(include_header=False))
    if isinstance(path_or_buffer, io.RawIOBase | io.BufferedIOBase):
        path_or_buffer.write(output.getbuffer())
    elif not isinstance(path_or_buffer, str | os.PathLike):
        binary = "b" in str(getattr(path_or_buffer, "mode", ""))
        cast(IO[Any], path_or_buffer).write(
            output.getvalue() if binary else output.getvalue().decode()
        )
    else:
        try:
            with open(os.path.expanduser(path_or_buffer), "wb") as file:
                file.write(output.getbuffer())
        except OSError as error:
            raise InputError(f"{path_or_buffer}: cannot be written: {error.strerror}.") from None


def _index_name(level: pd.Index[Any]) -> object:
    if level.name is not None:
        return level.name
    return "date" if isinstance(level, pd.DatetimeIndex | pd.PeriodIndex) else "row"


def _guarded(value: object) -> str:
    text = str(value)
    return "'" + text if isinstance(value, str) and needs_guard(text) else text


def _column(values: pd.Series[Any] | pd.Index[Any]) -> pa.Array:
    if values.dtype.kind in "fiub":
        return pa.array(values, from_pandas=True)
    if values.dtype.kind == "M":
        times = pd.DatetimeIndex(values)
        array = pa.array(times, from_pandas=True)
        if times.tz is None and times.is_normalized:
            return array.cast(pa.date32())
        whole = not (times.microsecond.any() or times.nanosecond.any())
        return array.cast(pa.timestamp("s", array.type.tz)) if whole else array
    cells = zip(values.tolist(), values.isna().tolist(), strict=True)
    return pa.array([None if blank else _guarded(cell) for cell, blank in cells], pa.string())
