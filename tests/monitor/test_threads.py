"""One monitor, shared by several threads."""

import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

import regauge as rg


@pytest.fixture(autouse=True)
def _switch_threads_often():
    before = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    yield
    sys.setswitchinterval(before)


def test_threads_that_send_the_same_rows_learn_each_once(
    prices, lines, read_records, assert_replays
):
    def update():
        for _, row in prices.iterrows():
            monitor.update(row)

    def run():
        list(monitor.run(prices))

    def save():
        for _ in range(20):
            monitor.save()

    with rg.Monitor("s", kind="prices", output="out") as monitor, ThreadPoolExecutor(4) as pool:
        for job in [pool.submit(each) for each in (update, run, update, save)]:
            job.result()
    assert (monitor.counts["learned"], monitor.counts["skipped"]) == (200, 400)
    assert_replays(read_records("out"), "prices.csv")


def test_a_close_from_another_thread_falls_between_two_rows(read_records):
    rows, under_way = rg.simulate(5000, 3).returns, threading.Event()
    monitor = rg.Monitor("s", output="out")

    def feed():
        try:
            with suppress(rg.InputError):  # The monitor is closed.
                for at, _ in enumerate(monitor.run(rows)):
                    if at == 100:
                        under_way.set()
        finally:
            under_way.set()

    with ThreadPoolExecutor(1) as pool:
        job = pool.submit(feed)
        under_way.wait()
        monitor.close()
        job.result()
    assert (
        rg.Tracker.load("s").n_rows == len(read_records("out")) == monitor.counts["learned"] > 100
    )
