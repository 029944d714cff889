"""What becomes of each row: it is learned, skipped as seen, or rejected."""

from collections import Counter
from datetime import datetime, timedelta
from typing import Any

import numpy as np

from regauge._kernels.codes import LARGEST_VALUE
from regauge.arrays import Floats
from regauge.errors import InputError
from regauge.io.clock import Time
from regauge.io.kind import next_returns
from regauge.io.lines import Row
from regauge.io.report import Damage
from regauge.monitor import alerts
from regauge.monitor.columns import Columns
from regauge.monitor.output.record_file import Record, as_text
from regauge.monitor.persistence.saver import Keeper
from regauge.monitor.regime import fast_variance
from regauge.monitor.seen_rows import digest_of, fault_key, widened
from regauge.monitor.times import tick_of, written
from regauge.online.steps import Step
from regauge.rows import Labels

_LEAP = 100 * 86_400 * 10**6  # more than a quarter, in ticks
_NO_PRICES = np.empty(0)


class Desk:
    """One run's dealings with the memory. Records go to the output file as they are made."""

    def __init__(self, keeper: Keeper, alarm_level: float) -> None:
        self._keeper, self._alarm_level, self._columns = keeper, alarm_level, Columns()
        self._tracker, self._ledger = keeper.memory.tracker, keeper.memory.ledger
        self.rows = Counter(learned=0, skipped=0, revised=0, rejected=0)
        self.alerts = Counter(surprise=0, var_breach=0, feed=0, regime=0)
        self.step: Step | None = None
        """That of the latest row learned."""
        self.restart(by_position=False)

    def restart(self, by_position: bool) -> None:
        """A new input begins. Rows that are known only `by_position` must repeat exactly."""
        self._by_position, self._revising = by_position, False
        self._previous: int | None = None
        self._echo = _NO_PRICES

    def take(self, row: Row) -> Record | None:
        """The row's record, or None if there is nothing new to say about it."""
        ledger, last = self._ledger, self._ledger.last
        time = (0 if last is None else last + 1) if row.time is None else row.time
        dated, tick = not isinstance(time, int), tick_of(time)
        try:
            if dated is not ledger.dated and ledger.dated is not None:
                raise InputError(
                    f"A row has {'a' if dated else 'no'} date, unlike those before it. Correct it."
                )
            values, labels = self._columns.arrange(row, self._tracker.engine)
        except InputError as error:
            return self.reject(Damage(str(error), as_text(row.source)))
        if ledger.resume_by is not None and tick > ledger.resume_by:
            raise InputError(
                f"The input starts at {written(time)}, but after the rewind the rows from "
                f"{ledger.written(ledger.resume_by)} on are needed. Give a file that has them."
            )
        ledger.resume_by = None
        if last is not None and tick <= last:
            return self._seen(row, time, values[: self._tracker.engine.width])
        leaps = dated and last is not None and tick - last > _LEAP
        if leaps and tick > tick_of(datetime.now() + timedelta(2)):
            # Once learned, a mistyped year would make every later row count as late.
            what = f"{written(time)} lies far in the future. Correct the date."
            return self.reject(Damage(what, as_text(row.source)), time)
        return self._learn(row, time, tick, values, labels)

    def _learn(
        self, row: Row, time: Time, tick: int, values: Floats, labels: Labels | None
    ) -> Record | None:
        ledger, tracker = self._ledger, self._tracker
        found: list[alerts.Alert] = []
        returns, prices = values, ledger.prices
        if ledger.kind == "prices":
            last = widened(prices, len(values))
            returns, prices = next_returns(values, last)
            if prices is not values:
                found += alerts.bad_prices(values, last, labels)
        given: Any = returns
        engine = tracker.engine
        if labels and len(labels) > engine.width:
            given = dict(zip(labels, returns.tolist(), strict=True))
        level = fast_variance(engine)
        self._keeper.change()
        self._keeper.torn = True
        try:
            state = engine.state if self._alarm_level > 0 else None
            if state and (p_value := tracker.p_value(given)) < self._alarm_level:
                found.append(alerts.surprise(p_value, state, returns, labels))
            self.step = step = tracker.update(given, time)
        except InputError as error:
            self._keeper.torn = False  # An error leaves the tracker as it was.
            if not (np.abs(returns) > LARGEST_VALUE).any():
                raise
            return self.reject(Damage(str(error), as_text(row.source)), time)
        record = step._asdict()  # `to_dict` and a merge would cost a twentieth of the throughput
        record.update(record.pop("risk"), time=written(time), alerts=found)
        if ledger.kind == "prices" and not ledger.rows and step.status == "empty":
            record["detail"] = "first prices; returns start with the next row"
        else:
            ledger.idle = ledger.idle + 1 if step.status in ("closed", "empty") else 0
        ledger.prices, ledger.dated = prices, not isinstance(time, int)
        ledger.enter(tick, values)
        if step.risk:
            found += alerts.breaches(step)
        if step.status != "ok":
            found += alerts.feed_faults(step, ledger.idle)
        if direction := self._keeper.memory.regime.update(step.y_posterior * level):
            found.append(alerts.regime_change(direction))
        self._previous, self._revising, self._echo = tick, False, _NO_PRICES
        return self._emit("learned", record)

    def _seen(self, row: Row, time: Time, values: Floats) -> Record | None:
        ledger, tick = self._ledger, tick_of(time)
        known = ledger.digests.get(tick)
        backwards = self._previous is not None and tick < self._previous
        if known is None and (backwards or not ledger.is_forgotten(tick)):
            what = (
                f"{written(time)} comes after {ledger.written(ledger.last)} was learned. To learn "
                f"it, put it in its place and run with --rewind {written(time)}."
            )
            if ledger.is_forgotten(tick):  # It may be the first of many that are sent again.
                self._previous = tick
            return self.reject(Damage(what, as_text(row.source)), time)
        self._previous = tick
        compared = ledger.as_learned(tick, values)
        differs = known is not None and known != digest_of(compared)
        if differs and self._by_position:
            raise InputError(
                f"The input has no dates, so its rows are known by their place, and row {time} is "
                f"not the one learned. Add dates, pipe the new rows in, or use --rewind {time}."
            )
        if ledger.kind == "prices":
            self._follow_prices(tick, values)
        if not (differs and self._is_news(tick, compared.tobytes())):
            return self._skip()
        if self._revising:  # A split restates the whole history, which is one piece of news.
            self.rows["revised"] += 1
            return None
        self._revising = True
        what = (
            f"{written(time)} was learned with other values, which stand. To learn the new ones, "
            f"run with --rewind {written(time)}."
        )
        return self._emit("revised", alerts.fault_record("revised", what, time))

    def _follow_prices(self, tick: int, values: Floats) -> None:
        """Take the next return from restated prices, or a split would read as a crash."""
        ledger = self._ledger
        self._echo = np.where(np.isnan(values), widened(self._echo, len(values)), values)
        if tick == ledger.last:
            ledger.prices = np.where(
                np.isnan(self._echo), widened(ledger.prices, len(values)), self._echo
            )

    def reject(self, damage: Damage, time: Time | None = None) -> Record | None:
        """Report a row that cannot be used and keep its text, unless an earlier run has."""
        ledger, place = self._ledger, self._previous if time is None else tick_of(time)
        catching_up = time is None and not self.rows["learned"]
        long_ago = catching_up and place is not None and ledger.is_forgotten(place)
        if long_ago or not self._is_news(place, damage.text.encode(errors="replace")):
            return self._skip()
        record = alerts.fault_record("rejected", damage.message, time)
        if self._keeper.rejects:
            self._keeper.rejects.add({"error": damage.message, "text": damage.text})
        return self._emit("rejected", record)

    def _is_news(self, tick: int | None, content: bytes) -> bool:
        """Whether a fault has yet to be reported. From now on it has not."""
        if (key := fault_key(tick, content)) in self._ledger.faults:
            return False
        self._keeper.change()
        self._ledger.note_fault(key)
        return True

    def _skip(self) -> Record | None:
        self.rows["skipped"] += 1
        return None

    def _emit(self, outcome: str, record: Record) -> Record:
        self.rows[outcome] += 1
        for alert in record["alerts"]:
            self.alerts[alert["kind"]] += 1
        if self._keeper.output:
            self._keeper.output.add(record)
        self._keeper.torn = False
        return record
