"""The same stamps and cells give the same values, or the same refusal, however they arrive."""

import csv
import io
import json
import random
import re
from datetime import datetime, timedelta

import numpy as np
import pyarrow as pa
import pytest

from regauge.errors import InputError
from regauge.io.context import ReadContext
from regauge.io.dates.parser import DateParser
from regauge.io.numbers import NumberParser
from regauge.io.reader import read_values
from regauge.io.stream.csv_lines import CsvLines
from regauge.io.stream.json_lines import JsonLines

NAMES = ["date", "A", "B", "C"]
ROWS, SOUND_ROWS = 24, 8

# Spellings of 1234.5678 or the like, each with the value that it stands for.
NUMBERS = [
    lambda x: (f"{x:.4f}", x),
    lambda x: (f" {x:.4f} ", x),
    lambda x: (f"+{x:.4f}", x),
    lambda x: (f"{x:.9e}", x),
    lambda x: (f"{x:.0f}", round(x)),
    lambda x: (f"{x:,.4f}", x),
    lambda x: (f"{x:,.4f}".replace(",", "'"), x),
    lambda x: (f"{x:,.4f}".replace(",", "\u202f"), x),
    lambda x: (f"${x:,.4f}", x),
    lambda x: (f"{x:.4f} EUR", x),
    lambda x: (f"{100 * x:.2f}%", x),
    lambda x: (f"({x:.4f})", -x),
    lambda x: (f"{x:.4f}-", -x),
    lambda x: (f"−{x:.4f}", -x),
]
GAPS = ["", " ", ".", "-", "NA", "N/A", "NaN", "null", "None", "#DIV/0!", "-999", "-9999"]
BAD_CELLS = ["oops", "1_000", "0x10", "1e", "inf", "-Infinity", "1e999", "nan(1)", "12 kg", "1..5"]


def spreadsheet_day(time):
    return str((time - datetime(1899, 12, 30)) / timedelta(days=1))


EPOCH = datetime(1970, 1, 1)
DAYS = [
    *("%Y-%m-%d", " %Y-%m-%d ", "%Y/%m/%d", "%Y%m%d", "%d.%m.%Y", "%d/%m/%Y", "%m/%d/%Y"),
    *("%b %d, %Y", "%d%b%Y", "%A, %d %B %Y", "%Y-%m-%dT00:00+09:00", "%Y-%m-%d 00:00:00-05:00"),
]
HOURS = [
    *("%Y-%m-%dT%H", "%Y-%m-%d %H:%M", "%Y-%m-%dT%H:%M:%S.%f", "%Y-%m-%dT%H:%M:%S.%f000Z"),
    *("%m/%d/%Y %I:%M %p", "%d.%m.%Y %H:%M:%S", "%Y%m%d %H:%M", "%Y-%m-%d %H:%M UTC"),
    lambda time: f"{time + timedelta(hours=9):%Y-%m-%dT%H:%M}+09:00",
    lambda time: f"{time - timedelta(hours=3.5):%b %d, %Y %H:%M} -0330",
    lambda time: str((time - EPOCH) // timedelta(seconds=1)),
    lambda time: str((time - EPOCH) // timedelta(milliseconds=1)),
    spreadsheet_day,
]
BAD_STAMPS = ["", "N/A", "soon", "2024-02-30", "0000-01-01", "2024-01-02 25:00", "Feb 30, 2024"]


def random_table(seed):
    """Rows of text, their delimiter, and the time and values of each line that is sound."""
    rng = random.Random(seed)
    spelling = (DAYS + HOURS)[seed % len(DAYS + HOURS)]
    step = timedelta(days=1) if spelling in DAYS else timedelta(hours=5)
    start = datetime(2024, rng.randint(1, 12), rng.randint(13, 28), 0 if spelling in DAYS else 9)
    marks = rng.choice([{}, str.maketrans(".,", ",.")])
    spellings = rng.sample(NUMBERS, rng.choice([1, 1, 3, len(NUMBERS)]))
    gaps, flaws = rng.choice([0, 0.2]), rng.choice([0, 0.1])
    rows, sound = [], {}
    for at in range(ROWS):
        time = start + at * step
        stamp = spelling(time) if callable(spelling) else time.strftime(spelling)
        row, values = [stamp.translate(marks) if spelling is spreadsheet_day else stamp], []
        for _ in NAMES[1:]:
            text, value = rng.choice(spellings)(round(rng.uniform(10, 20_000), 4))
            gap = at > 0 and rng.random() < gaps
            row.append(rng.choice(GAPS) if gap else text.translate(marks))
            values.append(None if gap else value)
        # Below the last sound row, text could be a footer, which only a file can have.
        if SOUND_ROWS <= at < ROWS - 1 and at % 2 and rng.random() < 4 * flaws:
            column = rng.randrange(len(NAMES))
            row[column] = rng.choice(BAD_CELLS if column else BAD_STAMPS)
        else:
            sound[at + 2] = (time, values)
        rows.append(row)
    return rows, rng.choice(",;\t"), sound


def csv_lines(rows, delimiter):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows([NAMES, *rows])
    return text.getvalue().encode().splitlines()


def entry(time, values):
    return time, [None if np.isnan(value) else value for value in values.tolist()]


def as_file(rows, delimiter, **options):
    """The time and values of each row that is read, and the message for each line that is not."""
    file = io.BytesIO(b"\n".join(csv_lines(rows, delimiter)))
    series, (context, _) = read_values(file, options, known=NAMES[1:])
    refused = [damage.message for _, damage in sorted(context.damaged.items())]
    return list(map(entry, series.times.tolist(), series.values.T, strict=True)), refused


def by_line(read, lines):
    rows, refused = [], []
    for line, raw in enumerate(lines[1:], start=2):
        try:
            rows.append(entry(*read(raw, line)[:2]))
        except InputError as error:
            refused.append(str(error))
    return rows, refused


def as_csv_pipe(rows, delimiter, at_once=ROWS, **options):
    """`at_once` rows have come when the pipe is first read."""
    lines, context = csv_lines(rows, delimiter), ReadContext("<stream>", options, known=NAMES[1:])
    return by_line(CsvLines(lines[: 1 + at_once], context, complete=False), lines)


def as_json_lines(rows, delimiter, at_once=ROWS, **options):
    # A blank line in place of the header keeps the numbers of the lines.
    lines = [b"", *(json.dumps(dict(zip(NAMES, row, strict=True))).encode() for row in rows)]
    return by_line(JsonLines(lines[: 1 + at_once], ReadContext("<stream>", options)), lines)


def typed(cell):
    """A cell as a JSON number, if it is spelled like one."""
    return json.loads(cell) if re.fullmatch(r"-?[1-9]\d*(\.\d+)?", cell) else cell


@pytest.mark.parametrize("seed", range(200))
def test_a_file_and_both_pipes_agree(seed):
    rows, delimiter, sound = random_table(seed)
    read, refused = expected = as_file(rows, delimiter)
    assert read == list(sound.values())
    assert len(refused) == ROWS - len(sound)
    numbers = [list(map(typed, row)) for row in rows]
    for at_once in 1, ROWS:
        assert as_csv_pipe(rows, delimiter, at_once) == expected
        assert as_json_lines(rows, delimiter, at_once) == expected
        assert as_json_lines(numbers, delimiter, at_once) == expected


@pytest.mark.parametrize(
    ("stamp", "cell", "words", "options"),
    [
        ("01/0{}/2024", "10.5", "the order of day, month and year", {"date_order": "mdy"}),
        ("24/01/1{}", "10.5", "the order of day, month and year", {"date_order": "ymd"}),
        ("1501202{}", "10.5", "no date in a known form", {"date_format": "%d%m%Y"}),
        ("2024-01-0{}", "2,013", "is 2013 or 2.013", {"decimal": ","}),
    ],
)
def test_what_is_in_doubt_is_refused_alike_until_an_option_settles_it(stamp, cell, words, options):
    rows = [[stamp.format(day), cell, cell, cell] for day in range(2, 9)]
    messages, results = set(), []
    for way in as_file, as_csv_pipe, as_json_lines:
        with pytest.raises(InputError, match=words) as caught:
            way(rows, ",")
        messages.add(str(caught.value))
        results.append(way(rows, ",", **options))
    assert len(messages) == 1
    assert len(results[0][0]) == len(rows)
    assert results[0] == results[1] == results[2]


@pytest.mark.parametrize("way", [as_file, as_csv_pipe, as_json_lines])
def test_own_marks_for_missing_replace_the_numeric_ones(way):
    rows = [[f"2024-01-0{day}", "10.5", "11.5", "12.5"] for day in (1, 2, 3)]
    rows[1][1:] = "halted", "0.0", "-999"
    assert way(rows, ",", missing=["halted", "0"])[0][1][1] == [None, None, -999]


@pytest.mark.parametrize("way", [as_csv_pipe, as_json_lines])
def test_a_feed_settles_its_decimal_mark_when_it_first_needs_one(way):
    cells = ["100", "2,013", "100,5", "2,013"]
    rows = [[f"2024-01-0{day}", cell, "7", "8"] for day, cell in enumerate(cells, start=1)]
    read, [refused] = way(rows, ";", at_once=1)
    assert [values[0] for _, values in read] == [100, 100.5, 2.013]
    assert "line 3, column 'A': '2,013' is 2013 or 2.013" in refused


def test_a_json_number_is_a_number_whatever_the_decimal_mark():
    read, _ = as_json_lines([["2024-01-02", 101.125, None, "1.234,5"]], ",", decimal=",")
    assert read[0][1] == [101.125, None, 1234.5]


@pytest.mark.parametrize("way", [as_file, as_csv_pipe, as_json_lines])
@pytest.mark.parametrize(
    ("spelling", "stray"),
    [("17041536{:02}", "2024-01-02"), ("2024-01-02 00:00:{:02}", "01/02/2024 00:00:05")],
)
def test_one_stamp_in_another_spelling_costs_one_row(way, spelling, stray):
    rows = [[spelling.format(second), "10.5", "11.5", "12.5"] for second in range(12)]
    rows[5][0] = stray
    read, [refused] = way(rows, ",")
    assert (read[0][0], len(read)) == (datetime(2024, 1, 2), 11)
    assert "line 7, column 'date'" in refused


@pytest.mark.parametrize("way", [as_file, as_csv_pipe, as_json_lines])
@pytest.mark.parametrize("zeros", [(3, 6), (6, 3), (0, 3), (9, 0)])
@pytest.mark.parametrize("change", [1, 6, 11])
def test_unix_time_may_change_its_unit(way, zeros, change):
    stamps = [f"17041536{at:02}" + "0" * zeros[at >= change] for at in range(12)]
    read, refused = way([[stamp, "10.5", "11.5", "12.5"] for stamp in stamps], ",")
    assert [time for time, _ in read] == [datetime(2024, 1, 2, 0, 0, at) for at in range(12)]
    assert not refused


def mutations(texts, letters, count):
    """Texts with up to two characters put in, changed or dropped."""
    rng = random.Random(0)
    for _ in range(count):
        text = rng.choice(texts)
        for _ in range(rng.randint(0, 2)):
            at = rng.randint(0, len(text))
            text = text[:at] + rng.choice(["", *letters]) + text[at + rng.randint(0, 1) :]
        yield text


@pytest.mark.parametrize("decimal", ".,")
def test_arrow_casts_a_number_as_the_rules_read_it(decimal):
    parser = NumberParser(ReadContext("", {"decimal": decimal, "missing": []}))
    seeds = ["12.5", "-1,234.5", "1.234,5", ".5e-3", "$7", "nan", "inf"]
    seeds += ["€12.5", "1,5 €", "-0.07%", "−3.5", "USD 1,234.5"]
    for cell in mutations(seeds, "0123456789.,+-eE _'($€%−", 2500):
        try:
            [expected] = parser.parse_row([cell])
        except InputError:
            expected = np.inf
        # The first cell shows Arrow which signs to take off, and a word makes it look closer.
        for others in [], ["oops"], ["€1"], ["1 €"], ["1%"], ["1%", "1 kg"]:
            value = parser.parse_column(pa.array([*others, cell]))[-1]
            np.testing.assert_equal(np.inf if np.isinf(value) else value, expected, cell)


def test_arrow_casts_a_date_as_the_rules_read_it():
    seeds = ["2024-02-29", "0001-01-01", "2024-01-02T09", "2024-01-02 23:59:59.125"]
    seeds += ["2024/02/29", "2024/2/9", "2024.01.02 23:59", "2024/01/02 23:59:59.125"]
    for stamp in mutations(seeds, "0123456789-/:.TZ+ ", 6000):
        one, many = (DateParser(ReadContext("", {"date_order": "dmy"})) for _ in range(2))
        [time] = many.parse_column(pa.chunked_array([[stamp]])).tolist()
        try:
            assert one.parse(stamp) == time or one.form != many.form, stamp
        except InputError:
            assert time is None, stamp
