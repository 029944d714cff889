"""The truth of a simulated stream, as `simulate --out` writes it."""

from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd


def add_truth_argument(parser: ArgumentParser) -> None:
    parser.add_argument("--truth", metavar="FILE", help="score against this truth from simulate")


def read_truth(args: Namespace) -> pd.DataFrame | None:
    from regauge.io import read_returns

    return None if args.truth is None else read_returns(args.truth, kind="returns", layout="wide")
