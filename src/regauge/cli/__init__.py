"""The `regauge` command. Each subcommand is a module with `configure(parser)` and `run(args)`."""

import logging
import os
import sys
import warnings
from argparse import ArgumentParser
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn

from regauge.cli._streams import prepare_streams
from regauge.errors import InputError, RegaugeWarning
from regauge.notices import logger
from regauge.terminal import printable, reader_may_leave
from regauge.version import __version__

_COMMANDS = (
    "replay",
    "compare",
    "study",
    "fit",
    "monitor",
    "risk",
    "backtest",
    "simulate",
    "inspect",
)
_BAD_INPUT, _INTERRUPTED = 2, 130


class _OnlyOnce(logging.Filter):
    """Lets each message through once. Trackers that run on one history all say the same of it."""

    def __init__(self) -> None:
        super().__init__()
        self._said: set[str] = set()

    def filter(self, record: logging.LogRecord) -> bool:
        message = record.getMessage()
        is_new = message not in self._said
        self._said.add(message)
        return is_new


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        super().error(printable(message))  # It repeats the arguments, which may be files' names.


def _parser() -> ArgumentParser:
    parser = _Parser(prog="regauge", description="Track heavy-tailed, skewed returns by online EM.")
    parser.add_argument("--version", action="version", version=f"regauge {__version__}")
    parser.set_defaults(live=False)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name in _COMMANDS:
        module = import_module(f"regauge.cli.{name}")
        command = commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        module.configure(command)
        command.set_defaults(run=module.run)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    prepare_streams()
    args = _parser().parse_args(argv)
    handler, level = logging.StreamHandler(), logger.level
    handler.setFormatter(logging.Formatter("regauge: %(message)s"))
    if not args.live:  # On a live feed, the same words again are a new event.
        handler.addFilter(_OnlyOnce())
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("once", RegaugeWarning)
            warnings.showwarning = lambda message, *_, **__: logger.warning("%s", message)
            code = int(args.run(args) or 0)
        with reader_may_leave():
            sys.stdout.flush()
        return code
    except BrokenPipeError:  # such as `| head`; Python would complain again when it flushes at exit
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except InputError as error:
        logger.error("error: %s", error)
    except OSError as error:
        reason = error.strerror or repr(error)
        logger.error("error: cannot write %s: %s.", error.filename or "the output", reason)
    except MemoryError:
        logger.error(
            "error: out of memory. Memory grows with the square of the number of assets, so "
            "choose fewer with --columns or --first, use fewer rows, or allow more memory."
        )
    except KeyboardInterrupt:
        return _INTERRUPTED
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)
    return _BAD_INPUT
