"""A text that breaks off in its last line is refused; one that only lacks a line end is read."""

import io

import numpy as np
import pandas as pd
import pytest

from regauge.errors import InputError
from regauge.io import read

FORMATS = {
    "fixed": (100, lambda x: f"{x:.4f}"),
    "decimal comma": (100, lambda x: f'"{x:.2f}"'.replace(".", ",")),
    "thousands": (5000, lambda x: f'"{x:,.2f}"'),
    "currency": (100, lambda x: f"{x:.2f} EUR"),
    "whole": (5000, lambda x: f"{x:.0f}"),
    "returns": (0, lambda x: f"{x:.6f}"),
    "percent": (0, lambda x: f"{round(100 * x, 3)}%"),
    "exponent": (0, lambda x: f"{x:.6e}"),
}
TRIMMED = {
    "shortest": (100, repr),
    "cents": (100, lambda x: repr(round(x, 2))),
    "spreadsheet": (100, lambda x: f"{round(x, 2):g}"),
    "short returns": (0, lambda x: f"{round(x, 4):g}"),
    "float32": (100, lambda x: repr(float(np.float32(round(x, 2))))),
}


def text_of(form, seed=0, n=60, end=""):
    level, spell = (FORMATS | TRIMMED)[form]
    moves = np.random.default_rng(seed).standard_t(4, (n, 2)) / 100
    values = level * np.exp(moves.cumsum(axis=0)) if level else moves
    days = pd.bdate_range("2024-01-02", periods=n).strftime("%Y-%m-%d")
    rows = zip(days, values.tolist(), strict=True)
    return "\n".join([f"date,A,B{end}", *(f"{t},{spell(a)},{spell(b)}{end}" for t, (a, b) in rows)])


def returns_in(text):
    return read(io.StringIO(text)).returns


@pytest.mark.parametrize("form", FORMATS)
@pytest.mark.parametrize("end", ["", ","])
def test_no_cut_in_a_regular_file_gives_a_wrong_value(form, end):
    text = text_of(form, end=end)
    whole, refusals = returns_in(text), []
    for stop in range(text.rindex("\n") + 1, len(text)):
        try:
            found = returns_in(text[:stop])
        except InputError as error:
            refusals.append(str(error))
        else:
            pd.testing.assert_frame_equal(found, whole.loc[found.index].where(found.notna()))
    assert all("line 61" in each for each in refusals)


@pytest.mark.parametrize("form", FORMATS | TRIMMED)
def test_whole_files_need_no_line_end(form):
    for seed, n in enumerate([4, 12, 30, 300] * 3):
        text = text_of(form, seed, n)
        pd.testing.assert_frame_equal(returns_in(text), returns_in(text + "\n"))


@pytest.mark.parametrize(
    ("text", "cell"),
    [
        ("date,A\n2024-01-02,101.5\n2024-01-03,102.25\n2024-01-04,10", "10"),
        ("date,A\n2024-01-02,101.5\n2024-01-03,102.25\n2024-01-04,103.", "103."),
        ("A\n101.5\n102.25\n10", "10"),
        ("date,ticker,close\n2024-01-02,A,101.5\n2024-01-03,A,102.25\n2024-01-04,A,1", "1"),
        (text_of("shortest").rpartition(".")[0] + ".123", ".123"),
    ],
)
def test_the_refusal_names_the_cut_and_its_remedy_works(refusal, load, text, cell):
    assert f"{cell}', which seems cut short" in refusal(text)
    assert load(text + "\n").prices.iloc[-1, -1] == float(text.replace("\n", ",").split(",")[-1])


def test_a_cut_in_a_column_that_is_not_read_does_no_harm(load):
    text = text_of("fixed")
    assert load(text[:-3], columns=["A"]).returns.equals(load(text).returns[["A"]])
