"""Write a synthetic stream, with its truth."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from regauge.cli._output import write_files
from regauge.terminal import reader_may_leave
from regauge.words import FAMILIES

_FLAGS: dict[str, tuple[Any, str]] = {
    "cv2": (float, "Var(Y) / E[Y]^2, how heavy the tails are (default: 0.6)"),
    "kappa_lev": (float, "how strong the skew is; 0 for none (default: 0.3)"),
    "correlation": (float, "between any two assets (default: 0.3)"),
    "volatility": (float, "of each asset, without its skew (default: 0.01)"),
    "rotation": (float, "the degrees by which gamma turns over the stream (default: 0)"),
    "jump_at": (int, "the row, counted from 0, at which the scale jumps"),
    "jump_size": (float, "the factor on the returns from that row on (default: 2)"),
    "seed": (int, "(default: 0)"),
}


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("-n", "--rows", dest="n", type=int, help="(default: 2520)")
    parser.add_argument("-d", "--assets", dest="d", type=int, help="(default: 10)")
    parser.add_argument("--family", choices=FAMILIES, help="(default: nig)")
    for name, (kind, text) in _FLAGS.items():
        parser.add_argument("--" + name.replace("_", "-"), type=kind, metavar="N", help=text)
    parser.add_argument(
        "--out",
        type=Path,
        metavar="DIR",
        help="write returns.csv and truth.csv here, not the returns to stdout",
    )


def run(args: Namespace) -> None:
    from regauge.analysis.simulate import simulate
    from regauge.io import write_csv

    given = {name: getattr(args, name) for name in ("n", "d", "family", *_FLAGS)}
    stream = simulate(**{name: value for name, value in given.items() if value is not None})
    if args.out is None:
        with reader_may_leave():
            write_csv(stream.returns, sys.stdout)
    else:
        write_files(args.out, {"returns.csv": stream.returns, "truth.csv": stream.truth}, [])
