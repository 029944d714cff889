"""The file arguments that every command shares. Nothing heavy is imported until a file is read."""

import glob
import os
from argparse import Action, ArgumentParser, Namespace
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from regauge.io import Reading

FLAGS: dict[str, dict[str, Any]] = {
    "kind": {
        "choices": ["prices", "returns", "levels"],
        "help": "what the values are; levels, such as yields and spreads, give differences",
    },
    "columns": {"nargs": "+", "metavar": "ASSET", "help": "use these assets, in this order"},
    "first": {"type": int, "metavar": "N", "help": "use the first N assets"},
    "field": {"metavar": "NAME", "help": "which of an asset's fields to use, such as Close"},
    "factor": {
        "choices": ["multiply", "divide", "ignore"],
        "help": "how an adjustment factor beside the prices applies to them",
    },
    "layout": {"choices": ["wide", "long"], "help": "a column an asset, or a row a date and asset"},
    "asset_column": {"metavar": "NAME", "help": "the column of asset names in a long table"},
    "date_column": {"metavar": "NAME", "help": "the column of dates: its name, number, or none"},
    "date_order": {"choices": ["dmy", "mdy", "ymd"], "help": "how to read 01/02/03"},
    "date_format": {"metavar": "FORMAT", "help": "excel, epoch, rows, or a pattern like %%d%%m%%Y"},
    "sunday": {
        "choices": ["trading", "monday"],
        "help": "whether daily stamps late on Sunday are a trading day, or Monday in the east",
    },
    "zone": {"metavar": "NAME", "help": "the time zone of stamps without one, if others have one"},
    "newest_first": {"action": "store_true", "help": "a file without dates runs backwards"},
    "decimal": {"metavar": "MARK", "help": "the decimal mark: . or ,"},
    "missing": {"nargs": "*", "metavar": "TEXT", "help": "more marks for no value"},
    "delimiter": {"metavar": "CHAR", "help": "what separates cells: a character, tab or space"},
    "header_line": {"type": int, "metavar": "N", "help": "the line of column names; 0 for none"},
    "encoding": {"metavar": "NAME", "help": "the text encoding, such as cp1251"},
    "sheet": {"metavar": "NAME", "help": "the sheet of a workbook: its name or number"},
    "file_format": {"metavar": "EXT", "help": "read as this extension: csv, csv.gz, xlsx, parquet"},
}


class _Expand(Action):
    """Expands ~, * and ? in the names of files, which the shells of Windows leave as they are."""

    def __call__(self, _: ArgumentParser, args: Namespace, names: Any, flag: Any = None) -> None:
        setattr(args, self.dest, [file for name in names for file in _files_named(name)])


def _files_named(name: str) -> list[str]:
    if os.path.lexists(name):
        return [name]
    name = os.path.expanduser(name)
    return sorted(glob.glob(name.replace("[", "[[]")), key=str.casefold) or [name]


def add_input_arguments(parser: ArgumentParser, *, required: bool = True) -> None:
    """Add FILE... and the flags that override the reader's guesses.

    Unless a file is `required`, a command without one reads standard input.
    """
    parser.add_argument(
        "files",
        nargs="+" if required else "*",
        action=_Expand,
        metavar="FILE",
        help="prices or returns as CSV, Excel or Parquet; - for standard input; "
        "several files are joined on date",
    )
    group = parser.add_argument_group("reading the files", "Each is guessed unless it is given.")
    for name, settings in FLAGS.items():
        group.add_argument("--" + name.replace("_", "-"), default=None, **settings)


def read_input(args: Namespace) -> Reading:
    """Read the files that the arguments name."""
    from regauge.io import read

    return read(args.files or ["-"], **{name: getattr(args, name) for name in FLAGS})
