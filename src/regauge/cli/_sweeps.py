"""Where the many jobs of a sweep run: on this machine's cores, or on a Dask cluster."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import contextmanager

from regauge.errors import InputError


def add_sweep_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--scheduler",
        metavar="ADDRESS",
        help="run sweeps on this Dask cluster, not on this machine's cores",
    )


@contextmanager
def executor_of(args: Namespace) -> Iterator[Executor | None]:
    if args.scheduler is None:
        yield None
        return
    try:
        from distributed import Client
    except ImportError:
        raise InputError('--scheduler needs Dask. Install it with: pip install ".[dask]"') from None
    try:
        client = Client(args.scheduler, timeout=10)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {args.scheduler}: {error}") from None
    with client:
        yield client.get_executor(pure=False)
