"""What a replay says of one of its portfolios."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from regauge.analysis.holdings import held_over
from regauge.analysis.prose import counted, number, percent, share
from regauge.analysis.replay import Replay
from regauge.report.stories.unusual import LATELY, worst_and_latest
from regauge.report.story import Section
from regauge.report.wording import Amounts, period_of, when
from regauge.weights import seem_weights


@dataclass(frozen=True, eq=False)
class Book:
    result: Replay
    name: str

    @cached_property
    def _losses(self) -> pd.DataFrame:
        from regauge.analysis.walk import losses_of  # late: it brings in the backtest's statistics

        result = self.result
        settings = result.tracker.settings
        return losses_of(result.returns, result.path, result.marks, settings, self.name)

    @property
    def _are_weights(self) -> bool:
        settings = self.result.tracker.settings
        held = held_over(settings.portfolios[self.name], self.result.returns).to_numpy()
        return settings.return_type != "difference" and seem_weights(held)

    @property
    def advice(self) -> str:
        """Nothing, unless there was a breach lately."""
        lately = self._losses.iloc[-LATELY:]
        times = lately.index[lately["loss"] > lately["var"]]
        if times.empty:
            return ""
        return (
            f"Portfolio {self.name} lost more than its forecast limit, the VaR, on "
            f"{when(times[-1])}: see the cause below."
        )

    @property
    def section(self) -> Section:
        title, losses = f"Portfolio {self.name}", self._losses
        if losses.empty:
            return Section(title, ["It was never held after the warm-up."])
        var, breaches = losses["var"], losses[losses["loss"] > losses["var"]]
        level = self.result.tracker.settings.var_levels[0]
        period = period_of(self.result.path.index)
        money = Amounts.to_digits(3, var.abs().median(), self._are_weights)
        meaning = [
            f"The {percent(level)} VaR is the loss that should be exceeded on {percent(level)} of "
            f"{period}s. A larger loss is a breach."
        ]
        if isinstance(held := self.result.tracker.settings.portfolios[self.name], str):
            meaning.insert(0, f"It holds all assets, in {held} weights.")
        sentences = [
            f"The VaR was {money(var.iloc[-1])} on {when(var.index[-1])}: higher than on "
            f"{share((var < var.iloc[-1]).mean())} of the {counted(len(var), period)} on which the "
            f"portfolio was held. It was breached on {len(breaches):,} of them, where "
            f'{number(level * len(var), 2)} would be expected; "regauge backtest" tests that.'
        ]
        if breaches.empty:
            return Section(title, sentences, terms=meaning)
        sentences.append(
            "Below are the latest and the worst, with each asset's share in what the losing "
            "positions lost."
        )
        ranked = np.argsort(-(breaches["loss"] / breaches["var"]).to_numpy(), kind="stable")
        shown = breaches.iloc[worst_and_latest(list(ranked))]
        columns = {
            "Loss": [*map(money, shown["loss"])],
            "VaR": [*map(money, shown["var"])],
            "Cause": [*shown["cause"]],
        }
        table = pd.DataFrame(columns, pd.Index([*map(when, shown.index)], name="When"))
        return Section(title, sentences, table, terms=meaning)
