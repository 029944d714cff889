import csv
import io

import numpy as np
import pandas as pd
import pytest

from regauge.errors import InputError
from regauge.io import read_returns, write_csv

LABELS = ["=1+1", "-A", "@B", "+C", "'=D", "'E", "<script>", 'a,"b"', "x;=1", "é", "7203", "NA"]


@pytest.mark.parametrize(
    "index",
    [
        pd.date_range("2024-01-02", periods=50, unit="us"),
        pd.date_range("2024-01-02 09:30", periods=50, freq="250ms", unit="us"),
        pd.Index(np.arange(5, 55)),
    ],
)
def test_round_trip(tmp_path, index):
    values = np.random.default_rng(0).standard_t(3, (50, len(LABELS))) / 100
    values[3, 1], values[0, 0] = np.nan, 5e-324
    write_csv(pd.DataFrame(values, index, LABELS), tmp_path / "out.csv")
    back = read_returns(tmp_path / "out.csv")
    assert (list(back.columns), list(back.index)) == (LABELS, list(index))
    np.testing.assert_array_equal(back, values)


def test_text_stays_text_and_numbers_stay_numbers():
    frame = pd.DataFrame({"=A": ["=B", None], "x": [-1.5, np.inf], "y": [-2, "-z"]}, ["@C", "ok"])
    text = io.StringIO()
    write_csv(frame.rename_axis("+D"), text)
    assert list(csv.reader(io.StringIO(text.getvalue()))) == [
        ["'+D", "'=A", "x", "y"],
        ["'@C", "'=B", "-1.5", "-2"],
        ["ok", "", "inf", "'-z"],
    ]


def test_a_path_that_cannot_be_written(tmp_path):
    with pytest.raises(InputError, match="cannot be written"):
        write_csv(pd.DataFrame({"A": [1.0]}), tmp_path / "missing" / "out.csv")
