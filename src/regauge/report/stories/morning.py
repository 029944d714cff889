"""What the morning report says, for the terminal and the page alike."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from regauge.analysis.morning import Change, Morning
from regauge.analysis.prose import counted, percent
from regauge.report.story import Section, Story
from regauge.report.wording import Amounts, period_of, usual_gap
from regauge.rows import listing, show_time
from regauge.terminal import printable

DRIVERS = "What drives it"
_MOST_ASSETS, _LONGEST_NAME = 12, 24
_SHORT_HISTORY = 250  # rows: the least that the Basel rules take for a VaR
_NEWS = 0.1  # a change of the VaR that belongs in the headline
_MUCH_RAISED = 2
_LONG_WEEKEND = pd.Timedelta(days=6)
_TAKEN_AS = {
    "simple": "simple returns, as decimals",
    "log": "log returns, and are turned into profits and losses exactly",
    "percent": "simple returns, in percent",
    "difference": "differences, of which each position earns its amount times the change",
}


def largest(table: pd.DataFrame, by: str) -> pd.DataFrame:
    """The assets that matter most, in their order, and one row for the sum of the others."""
    if len(table) > _MOST_ASSETS:
        kept = table.index.isin(table[by].abs().nlargest(_MOST_ASSETS - 1).index)
        others = table[~kept].sum().to_frame(f"{(~kept).sum():,} others").T
        table = pd.concat([table[kept], others])
    names = [printable(asset) for asset in table.index]
    return table.set_axis([n if len(n) <= _LONGEST_NAME else f"{n[:21]}..." for n in names])


def _with_total(table: pd.DataFrame) -> pd.DataFrame:
    return pd.concat([table, table.sum().to_frame("Total").T])


def _name(figure: str) -> str:
    kind, _, level = figure.partition("_")
    return f"{percent(float(level))} {'VaR' if kind == 'var' else 'ES'}" if level else "Volatility"


@dataclass(frozen=True, eq=False)
class MorningText:
    morning: Morning
    today: pd.Timestamp
    kind: str | None
    """What the file or the feed held."""
    notices: Sequence[str]
    """What the reader left out or doubted, in the positions and in the returns of their assets."""
    are_weights: bool

    @cached_property
    def _gross(self) -> float:
        return float(self.morning.book.abs().sum())

    @cached_property
    def money(self) -> Amounts:
        """For losses. A VaR is not known to more than three digits."""
        risk = self.morning.risk
        return Amounts.to_digits(
            3, max(risk.var[risk.levels[0]], risk.volatility), self.are_weights
        )

    @cached_property
    def parts(self) -> Amounts:
        """For each asset's part of the ES, which in a wide book is far smaller than the whole."""
        most = self.morning.contributions[self.morning.first_es].abs().max()
        return Amounts.to_digits(3, most, self.are_weights)

    @cached_property
    def _size(self) -> Amounts:
        """For positions, which are known exactly."""
        size = Amounts.to_digits(3, self.morning.book.abs().max(), self.are_weights)
        return Amounts(max(size.places, 0), size.are_weights)

    @cached_property
    def _period(self) -> str:
        return period_of(self.morning.standpoint.times)

    @property
    def _last(self) -> str:
        time = self.morning.last_time
        if time is None:
            return "the last row"
        return show_time(time) if isinstance(time, pd.Timestamp) else f"row {time}"

    @property
    def title(self) -> str:
        return f"Risk after {self._last}"

    def _span(self, horizon: int) -> str:
        return f"a {self._period}" if horizon == 1 else counted(horizon, self._period)

    @property
    def answer(self) -> str:
        risk, level = self.morning.risk, self.morning.risk.levels[0]
        return (
            f"After {self._last}, this book has a {percent(level)} chance of losing more than "
            f"{self.money(risk.var[level])} in {self._span(risk.horizon)}: that is its VaR. Such a "
            f"loss would average {self.money(risk.es[level])}, its expected shortfall (ES)."
            + self._jump
        )

    @property
    def _jump(self) -> str:
        """Nothing, unless the VaR has just moved much."""
        if (change := self.morning.change) is None:
            return ""
        before, now = change.table.iloc[0][["before", "now"]]
        if not (before > 0 and abs(rise := now / before - 1) >= _NEWS):
            return ""
        return f" The VaR {'rose' if rise > 0 else 'fell'} {abs(rise):.0%} in one {self._period}."

    @cached_property
    def warnings(self) -> list[str]:
        """What a reader of the answer alone must not miss."""
        uncovered, said = self.morning.risk.uncovered, []
        if len(constant := uncovered.index[uncovered["reason"] == "constant"]):
            said.append(
                f"The return of {listing(constant, 4)} has never changed, so it counts as cash, "
                "without risk. If that is a stale price, the risk is understated."
            )
        if len(uncovered := uncovered.drop(index=constant)):
            share = uncovered["position"].abs().sum() / self._gross
            said.append(
                f"{'Under 1%' if share < 0.01 else f'{share:.0%}'} of the book has little or no "
                f"recent history, and gets a cautious stand-in: {listing(uncovered.index, 4)}."
            )
        ratio, asset = self.morning.raised_by_past
        if ratio > _MUCH_RAISED:
            said.append(
                f"Large past moves, above all of {listing([asset])}, make the ES {ratio:.1f} times "
                "that of the forecast alone. If they are bad prices, correct them."
            )
        if (n := self.morning.risk.n_rows) < _SHORT_HISTORY:
            said.append(
                f"The history is short: {counted(n, self._period)}. So the tails are more the "
                "model's than the data's."
            )
        if self._is_long(self.morning.last_time, self.today):
            age = counted((self.today - self.morning.last_time).days, "day")
            said.append(f"The data end {age} ago, so this is not today's risk.")
        date, last = self.morning.book_date, self.morning.last_time
        if self._is_long(date, last) or self._is_long(last, date):
            said.append(
                f"The positions are of {show_time(date)} and the data of {self._last}. Amounts "
                "are taken as they stand."
            )
        if self.kind == "prices" and self.morning.standpoint.tracker.settings.return_type != "log":
            said.append(
                "These are log returns of prices, but are not taken as such, which misstates large "
                "moves. Pass --return-type log."
            )
        return said

    def _is_long(self, start: Any, end: Any) -> bool:
        """Whether more time lies between two dates than holidays would explain."""
        if not (isinstance(start, pd.Timestamp) and isinstance(end, pd.Timestamp)):
            return False
        gap = usual_gap(self.morning.standpoint.times) or pd.Timedelta(0)
        return bool(end - start > max(_LONG_WEEKEND, 2 * gap))

    @cached_property
    def sections(self) -> list[Section]:
        parts = self._losses, self._drivers, self._change, self._stress, self._trade, self._limits
        return [section for part in parts if (section := part())]

    def _by_horizon(self, table: pd.DataFrame, names: dict[str, str]) -> pd.DataFrame:
        index = [f"{counted(rows, self._period)}, {percent(level)}" for rows, level in table.index]
        return table[list(names)].rename(columns=names).set_axis(index).map(self.money)

    def _losses(self) -> Section:
        book, size = self.morning.book, self._size
        dated = "" if (date := self.morning.book_date) is None else f" of {show_time(date)}"
        sentences = [
            f"The book{dated} has {counted(len(book), 'position')}: {size(book[book > 0].sum())} "
            f"long and {size(-book[book < 0].sum())} short. VaR and ES are losses, in the unit "
            "of the positions. They also weigh how these positions would have fared lately, which "
            "the volatility does not."
        ]
        if max(self.morning.horizons) > 1:
            sentences.append(f"Over several {self._period}s, the positions are held unchanged.")
        names = {"var": "VaR", "es": "ES", "volatility": "Volatility"}
        return Section("VaR and ES", sentences, self._by_horizon(self.morning.losses, names))

    def _drivers(self) -> Section:
        table, es = self.morning.contributions, self.morning.first_es
        total = table[es].sum() or float("nan")
        shares = table[es] / total
        first = f"{table.index[0]} carries the most: {shares.iloc[0]:.0%} of the {_name(es)}."
        if shares.iloc[-1] < -0.005:
            first += f" {table.index[-1]} is the best hedge, and takes off {-shares.iloc[-1]:.0%}."
        shown = _with_total(largest(table, es))
        columns = {
            "Position": shown["position"].map(self._size),
            _name(es): [*map(self.parts, shown[es].iloc[:-1]), self.money(shown[es].iloc[-1])],
            "Share": (shown[es] / total).map("{:z.0%}".format),
        }
        return Section(DRIVERS, [first], pd.DataFrame(columns))

    def _change(self) -> Section:
        title, morning = "What changed", self.morning
        if (change := morning.change) is None:
            why = "Before the last row, there was no book or too little history to compare with."
            if morning.standpoint.last_row is None:
                why = (
                    "This state does not keep the row before its last, so there is nothing to "
                    "compare with. A monitor's state does, and so does the history."
                )
            return Section(title, [why])
        table, is_dated = change.table.rename(index=_name), morning.earlier_book is not None
        steps = ["market", "trades"] if is_dated else ["market"]
        columns = {
            name.capitalize(): [self.money(x, "+" * (name in steps)) for x in table[name]]
            for name in ("before", *steps, "now")
        }
        sentences = [*self._moves(change, is_dated), self._outcome(change, is_dated)]
        return Section(title, sentences, pd.DataFrame(columns, table.index.rename(None)))

    def _moves(self, change: Change, is_dated: bool) -> list[str]:
        before, market, trades, now = change.table.iloc[0]
        money, name = self.money, _name(change.table.index[0])
        how = f"stayed at {money(now)}"
        if money(now) != money(before):
            how = f"{'rose' if now > before else 'fell'} from {money(before)} to {money(now)}"
        why = (
            f": {money(market, '+')} from the market's move, and {money(trades, '+')} from trades."
        )
        if not is_dated:
            why = f", on the latest positions. {self._why_no_trades}"
        sentences = [f"Over the last {self._period}, the {name} {how}{why}"]
        asset: Any = change.by_asset.abs().idxmax()
        if len(change.by_asset) > 1 and money(change.by_asset[asset]) != money(0):
            shift = money(change.by_asset[asset], "+")
            sentences.append(f"Among the parts of the ES, that of {asset} moved most: {shift}.")
        return sentences

    @property
    def _why_no_trades(self) -> str:
        if self.morning.book_date is None:
            return "With a book for each date, trades would show apart."
        if not isinstance(self.morning.last_time, pd.Timestamp):
            return "With dates in the history, trades would show apart."
        return f"With a book from before that {self._period}, trades would show apart."

    def _outcome(self, change: Change, is_dated: bool) -> str:
        level = self.morning.risk.levels[0]
        var, made = change.before.var[level], "made" if change.profit >= 0 else "lost"
        who = "the book" if is_dated else "these positions would have"
        words = f"In that {self._period}, {who} {made} {self.money(abs(change.profit))}"
        if change.profit >= 0:
            return f"{words}."
        verdict = "a breach of" if -change.profit > var else "within"
        return f"{words}, {verdict} the {percent(level)} VaR of {self.money(var)}."

    def _stress(self) -> Section | None:
        if (table := self.morning.stress) is None:
            return None
        linear = self.morning.standpoint.tracker.settings.return_type == "difference"
        moves = " and ".join(
            f"{asset} {'falls' if move < 0 else 'rises'} by "
            + (f"{abs(move):g}" if linear else percent(abs(move)))
            for asset, move in self.morning.shocks.items()
        )
        profit = table["profit"].sum()
        most = table["profit"].abs().max()
        money, finer = (Amounts.to_digits(digits, most, self.are_weights) for digits in (3, 4))
        sentence = (
            f"If {moves}, and the other assets move as they tend to with that, the book is "
            f"expected to {'make' if profit > 0 else 'lose'} {money(abs(profit))}."
        )
        shown = _with_total(largest(table, "profit"))
        columns = {
            "Position": shown["position"].map(self._size),
            "Profit": [finer(each, "+") for each in shown["profit"]],
        }
        return Section("Stress", [sentence], pd.DataFrame(columns))

    def _trade(self) -> Section | None:
        table, trade = self.morning.what_if, self.morning.trade
        if table is None or trade is None:
            return None
        before, after = table[["var", "var_after"]].iloc[0]
        legs = listing([f"{asset} {self._size(each, '+')}" for asset, each in trade.items()], 4)
        sentence = (
            f"The trade ({legs}) would take the {percent(self.morning.risk.levels[0])} VaR from "
            f"{self.money(before)} to {self.money(after)}."
        )
        uncovered = self.morning.traded[0].uncovered.index
        if len(new := uncovered.difference(self.morning.risk.uncovered.index, sort=False)):
            sentence += f" It brings in {listing(new, 4)}, which the forecast does not cover."
        names = {"var": "VaR", "var_after": "VaR after", "es": "ES", "es_after": "ES after"}
        return Section("What if", [sentence], self._by_horizon(table, names))

    def _limits(self) -> Section:
        morning, uncovered = self.morning, self.morning.risk.uncovered
        sentences = [
            f"Every position is covered, with up to {morning.risk.n_rows:,} rows of history."
        ]
        if len(uncovered):
            sentences = [
                "The positions below are outside the forecast. Unless one is taken for cash, it "
                "gets a stand-in, which is volatile and never counts as a hedge."
            ]
        if (last_row := morning.standpoint.last_row) is not None:
            returns = last_row.returns.reindex(morning.book.index.difference(uncovered.index))
            if len(silent := returns.index[returns.isna()]):
                sentences.append(f"The last row has no quote for {listing(silent, 4)}.")
        sentences += [f"{notice.rstrip('.')}." for notice in self.notices]
        return_type = morning.standpoint.tracker.settings.return_type
        sentences.append(
            f"The returns are taken as {_TAKEN_AS[return_type]}. Each position is linear in its "
            "asset, so the curvature of options is left out, as are liquidity and default."
        )
        return Section("What is not covered", sentences, self._stand_ins(uncovered))

    def _stand_ins(self, table: pd.DataFrame) -> pd.DataFrame | None:
        if table.empty:
            return None
        table = table.loc[table["position"].abs().nlargest(len(table)).index]
        why = {"unknown": "not in the data", "new": "only {} so far", "halted": "no move for {}"}
        why |= {"constant": "never moved: taken for cash", "stale": "moves once in {}"}
        reasons = zip(table["reason"], table["rows"], strict=True)
        shown = largest(table[["position"]], "position")
        texts = [why[reason].format(counted(rows, self._period)) for reason, rows in reasons]
        texts = texts if len(shown) == len(table) else [*texts[: len(shown) - 1], ""]
        return pd.DataFrame({"Position": shown["position"].map(self._size), "Why": texts})

    @property
    def story(self) -> Story:
        return Story(self.answer, self.sections, warnings=self.warnings)
