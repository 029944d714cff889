"""What a backtest says of VaR and ES: a verdict on all portfolios, and a finding for each."""

from collections.abc import Collection

from regauge.analysis.breach_tests import BASEL_ROWS
from regauge.analysis.prose import counted, percent
from regauge.analysis.significance import SIGNIFICANT
from regauge.analysis.validation import DOUBTFUL, FAIL, PASS, SEVERE, TOO_SHORT, Validation
from regauge.rows import listing, show_time

_ROWS_OF_KIND = {
    "weekday": "weekdays",
    "weekend": "weekend rows",
    "after a gap": "rows after a gap",
    "opening bar": "opening bars",
    "later bar": "later bars",
    "calm": "calm rows",
    "stressed": "stressed rows",
}


def _p(value: float) -> str:
    return "p < 0.001" if value < 0.001 else f"p = {value:.{3 if value < 0.1 else 2}f}"


def _names(names: list[str]) -> str:
    return f"portfolio{'s' * (len(names) > 1)} {listing(names)}"


def _worst_kind(each: Validation) -> str:
    kind, part = min(each.by_kind.items(), key=lambda item: item[1]["coverage_p"])
    return f"{part['rate']:.2%} of {_ROWS_OF_KIND[kind]}"


def _faults(each: Validation) -> list[str]:
    tests, faults = each.tests, []
    if tests["coverage_p"] <= SIGNIFICANT:
        often = "too often" if tests["rate"] > each.level else "too seldom"
        faults.append(f"it is breached {often}, on {tests['rate']:.2%} of rows")
    if tests["kind_p"] <= min(tests["coverage_p"], SIGNIFICANT):
        faults.append(f"it is breached on {_worst_kind(each)}")
    if tests["independence_p"] <= SIGNIFICANT:
        faults.append("its breaches cluster")
    if tests["severity_p"] <= SIGNIFICANT or tests["severity"] >= SEVERE:
        faults.append(f"losses on breaches average {tests['severity']:.2f} times their ES")
    if tests["basel"] == "red":
        faults.append("it is in Basel's red zone")
    return faults or ["part of the book is untested"]


def _on_stand_ins(each: Validation) -> str:
    share = each.tests["unpriced"]
    names = listing(sorted(each.unpriced, key=each.unpriced.__getitem__, reverse=True), 4)
    return (
        f"On average {'under 1%' if share < 0.01 else f'{share:.0%}'} of portfolio "
        f"{each.portfolio} has no returns ({names}). A stand-in adds to the VaR but never loses, "
        "so the test flatters the VaR."
    )


def _against_fhs(each: Validation) -> str:
    if not each.tests["pinball_p"] <= SIGNIFICANT:
        return "cannot be told from"
    return "beats" if each.tests["pinball_ratio"] < 1 else "loses to"


def _on_fhs(validations: Collection[Validation]) -> list[str]:
    outcomes = [
        _against_fhs(each) for each in validations if each.record and each.tests["pinball_p"] >= 0
    ]
    rival = "filtered historical simulation"
    if len(set(outcomes)) < 2:
        return [f"The forecast {outcome} {rival}." for outcome in set(outcomes)]
    return [
        f"Of {len(outcomes)} comparisons with {rival}, the forecast clearly wins "
        f"{outcomes.count('beats') or 'none'} and loses {outcomes.count('loses to') or 'none'}."
    ]


def _alike(validations: Collection[Validation], grade: str) -> dict[str, list[str]]:
    """The portfolios that have this grade, by the levels at which they have it."""
    levels: dict[str, list[str]] = {}
    for each in validations:
        if each.grade == grade:
            levels.setdefault(each.portfolio, []).append(percent(each.level))
    groups: dict[str, list[str]] = {}
    for name, own in levels.items():
        groups.setdefault(" and ".join(own), []).append(name)
    return groups


def verdict(validations: Collection[Validation]) -> str:
    """The worst comes first."""
    sentences = [
        f"The {percent(each.level)} VaR {does} for {_names([each.portfolio])}: "
        f"{'; '.join(_faults(each))}."
        for grade, does in ((FAIL, "fails"), (DOUBTFUL, "is in doubt"))
        for each in validations
        if each.grade == grade
    ]
    for levels, names in _alike(validations, TOO_SHORT).items():
        sentences.append(f"The {levels} VaR has too few rows to be judged for {_names(names)}.")
    for levels, names in _alike(validations, PASS).items():
        sentences.append(f"The {levels} VaR and ES pass every test for {_names(names)}.")
    yellow = [
        each for each in validations if each.grade == PASS and each.tests["basel"] == "yellow"
    ]
    for levels, names in _alike(yellow, PASS).items():
        sentences.append(f"But Basel's light at {levels} is now yellow for {_names(names)}.")
    sentences += {
        each.portfolio: _on_stand_ins(each) for each in validations if each.unpriced
    }.values()
    return " ".join(sentences + _on_fhs(validations))


def _on_frequency(each: Validation) -> str:
    tests = each.tests
    often = "too many" if tests["rate"] > each.level else "too few"
    judged = often if tests["coverage_p"] <= SIGNIFICANT else "within chance"
    text = (
        f"{counted(tests['breaches'], 'breach', 'breaches')} in {tests['rows']:,} rows, where "
        f"{tests['rows'] * each.level:,.1f} were due, is {judged} ({_p(tests['coverage_p'])}); the "
        f"true rate is likely {tests['rate_low']:.2%} to {tests['rate_high']:.2%}."
    )
    if tests["kind_p"] <= SIGNIFICANT:
        text += f" It is breached on {_worst_kind(each)} ({_p(tests['kind_p'])})."
    if tests["breaches"] > 1:
        cluster = "cluster" if tests["independence_p"] <= SIGNIFICANT else "show no clustering"
        text += f" Breaches {cluster} ({_p(tests['independence_p'])})."
    return text


def _on_severity(each: Validation) -> str:
    severity, p = each.tests["severity"], each.tests["severity_p"]
    if not severity > 0:
        return "Without a loss beyond the VaR, the ES is untested."
    if p <= SIGNIFICANT:
        judged = ", so the ES understates them"
    elif severity >= SEVERE:
        judged = ", but they are too few to prove it wrong"
    else:
        judged = ", which is within chance" if severity > 1 else ""
    worst = each.breaches.nlargest(1, "loss_over_es")
    return (
        f"Losses on breaches average {severity:.2f} times their ES{judged} ({_p(p)}). The worst "
        f"({show_time(worst.index[0])}) was {worst['loss_over_es'].item():.1f} times."
    )


def finding(each: Validation) -> str:
    rows, hits = len(each.record), int(each.record.breached.sum())
    if each.grade == TOO_SHORT:
        text = (
            f"Portfolio {each.portfolio}: {hits} breach(es) in {rows} row(s) with a forecast are "
            f"too little to judge a {percent(each.level)} VaR by."
        )
        return f"{text} {_on_severity(each)}" if hits else text
    tests = each.tests
    text = (
        f"Portfolio {each.portfolio}, the {percent(each.level)} VaR: {_on_frequency(each)} "
        f"{_on_severity(each)} The last {min(rows, BASEL_ROWS)} rows are in Basel's "
        f"{tests['basel']} zone, with {counted(tests['basel_breaches'], 'breach', 'breaches')}."
    )
    if tests["pinball_p"] >= 0:
        text += (
            f" It {_against_fhs(each)} filtered historical simulation (FHS), with "
            f"{tests['pinball_ratio']:.2f} of its pinball loss ({_p(tests['pinball_p'])})."
        )
    return text
