"""The process behind `regauge` and `python -m regauge`."""

import gc

from regauge.cli import main

_OBJECTS_BETWEEN_COLLECTIONS = 1_000_000


def run() -> int:
    """Looking for garbage among the libraries' objects would take a quarter of a short run."""
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    code = main()
    gc.freeze()
    return code


if __name__ == "__main__":
    raise SystemExit(run())
