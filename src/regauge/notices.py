"""The logger through which regauge says what it assumed and noticed."""

import logging

from regauge.terminal import printable


def _make_printable(record: logging.LogRecord) -> bool:
    record.msg, record.args = printable(record.getMessage()), None
    return True


logger = logging.getLogger("regauge")
logger.addFilter(_make_printable)
