"""Prometheus metrics. They are gathered when they are scraped, and cost a row nothing."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime

from prometheus_client import CollectorRegistry, ProcessCollector, start_http_server
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from regauge.errors import InputError
from regauge.monitor.monitor import Monitor
from regauge.monitor.times import time_of
from regauge.notices import logger
from regauge.online.portfolios import books_and_levels


class MonitorCollector(Collector):
    """Register it to add a monitor to an application's own metrics."""

    def __init__(self, monitor: Monitor) -> None:
        self._monitor = monitor

    def collect(self) -> Iterator[Metric]:
        reporter, saver = self._monitor.reporter, self._monitor.saver
        for name, label, counts in (
            ("rows", "outcome", reporter.row_counts),
            ("alerts", "kind", reporter.alert_counts),
        ):
            counter = CounterMetricFamily(f"regauge_{name}", f"This run's {name}.", labels=[label])
            for word, count in counts.items():
                counter.add_metric([word], count)
            yield counter
        seen = saver.state.seen
        if seen.last is not None and isinstance(last := time_of(seen.last, seen.dated), datetime):
            about = "The time that the latest row bears, taken as UTC."
            yield GaugeMetricFamily(
                "regauge_last_row_timestamp_seconds", about, last.replace(tzinfo=UTC).timestamp()
            )
        if saver.saved_at is not None:
            about = "When the state was last saved."
            yield GaugeMetricFamily("regauge_last_save_timestamp_seconds", about, saver.saved_at)
        step = self._monitor.learner.last_step
        risk = self._monitor.learner.ahead | (step.risk if step else {})
        for name, value in step.to_dict().items() if step else ():
            if isinstance(value, int | float) and name != "time" and name not in risk:
                yield GaugeMetricFamily(f"regauge_{name}", f"The latest row's {name}.", value)
        for measure in ("var", "es", "return", "next_var", "next_es") if risk else ():
            about = f"The latest {measure} for each portfolio."
            gauge = GaugeMetricFamily(f"regauge_portfolio_{measure}", about)
            for name, level, ending in books_and_levels(saver.state.tracker.settings):
                if (key := f"{measure}_{ending}") in risk:
                    further = {} if ending == name else {"level": f"{level:g}"}
                    gauge.add_sample(gauge.name, {"portfolio": name} | further, risk[key])
            yield gauge


@contextmanager
def served(monitor: Monitor, port: int, address: str) -> Iterator[int]:
    """Serve /metrics during the block, and yield the port. Port 0 asks for a free one."""
    registry = CollectorRegistry()
    registry.register(MonitorCollector(monitor))
    ProcessCollector(registry=registry)
    try:
        server, _ = start_http_server(port, address, registry)
    except (OSError, OverflowError, UnicodeError) as error:
        raise InputError(
            f"Cannot serve metrics on {address}, port {port}: {error}. Choose another "
            "--metrics-port or --metrics-address."
        ) from None
    logger.info("Metrics are at http://%s:%d/metrics.", address, server.server_port)
    try:
        yield server.server_port
    finally:
        server.shutdown()
        server.server_close()
