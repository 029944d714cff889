"""A live loop on the ECB's exchange rates that is stopped half-way and started again.

python examples/live_loop.py [PRICES.csv]
"""

import csv
import sys
import tempfile
from itertools import islice
from pathlib import Path

import regauge as rg

FILE = sys.argv[1] if sys.argv[1:] else Path(__file__).parents[1] / "streams" / "ecb_rates.csv"


def feed():
    """Stands in for a queue or a socket: one dict for each day, always from the first."""
    with open(FILE, newline="") as file:
        for row in csv.DictReader(file):
            yield {"date": row.pop("date")} | {name: float(x or "nan") for name, x in row.items()}


def watch(state, rows):
    with rg.Monitor(state, kind="prices", alarm_level=1e-4) as monitor:
        for record in monitor.run(rows):
            for alert in record["alerts"]:
                if alert["kind"] != "regime":
                    print(record["time"], alert["message"])
    print(f"-- {monitor.counts['learned']} rows learned, {monitor.counts['skipped']} skipped")


with tempfile.TemporaryDirectory() as folder:
    watch(Path(folder) / "fx.state", islice(feed(), 2000))
    watch(Path(folder) / "fx.state", feed())
