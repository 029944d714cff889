"""The words that blotters use. Patterns match a whole label, in the form that `fold` gives."""

import re

from regauge.io import words
from regauge.io.words import DATE_NAMES, PIVOT_TOTALS, fold

ASSET_NAMES = (*words.ASSET_NAMES, "underlying", "securityname", *words.LOOSE_ASSET_NAMES)
"""Best first."""

_CODE = "usd|eur|gbp|chf|jpy|cad|aud|sek|nok|dkk|hkd|sgd|cny|inr|base(?:ccy|currency)?"
_VALUE = (
    r"(?:net|current|position)?(?:(?:market|mkt)val(?:ue)?|n?mv|exposure|notional(?:value)?|amount"
    r"|amt|value)|marktwert|kurswert|betrag|wert|montant|valorisation|importe|市值|評価額"
)
AMOUNTS = (
    CONVERTED := re.compile(rf"(?:{_VALUE})(?:in)?(?:{_CODE})|(?:{_CODE})(?:{_VALUE})|usd|dollars"),
    re.compile(rf"(?:{_VALUE})(?:local)?"),
    WEIGHT := re.compile(
        r"(?:%|pct|percent)?(?:portfolio|net)?(?:weights?|wgt|wt|allocation|gewicht(?:ung)?|poids)"
        r"(?:in)?(?:%|pct|percent)?"
        r"|(?:%|pct|percent)(?:of)?(?:nav|portfolio|netassets|account|total)?"
    ),
    VAGUE := re.compile(r"(?:net)?(?:positions?|pos|holdings?|size|trade)"),
)
"""Best first. A vague one may be money, or a number of shares."""
PERCENT = re.compile(r"%|pct|percent")
"""This one is sought within a label."""
QUANTITY = re.compile(r"(?:net)?(?:quantity|qty|shares|units|contracts|lots)(?:held)?|stuck|anzahl")
PRICE = re.compile(
    rf"(?:(?:last|market|mkt|mark|current|close|closing)?(?:price|px)|last|close|mark|kurs)"
    rf"(?:{_CODE})?"
)
MULTIPLIER = re.compile(r"(?:contract)?(?:multiplier|mult)|contractsize|pointvalue")
CURRENCY = re.compile(r"currency|ccy|curr?|wahrung|devise")
SIDE = re.compile(r"side|direction|longshort|ls|buysell|bs")
TRADED = dict.fromkeys(("buy", "b", "bot", "bought", "cover", "buytocover"), 1)
TRADED |= dict.fromkeys(("sell", "sld", "sold", "sellshort", "shortsell", "ss"), -1)
SIDES = {"long": 1, "l": 1, "short": -1, "s": -1} | TRADED
"""The signs of the words in a column of sides."""

AS_OF = re.compile(
    r"(?:asof|position|holdings?|valuation|report|business|cob|rebalance|effective)(?:date)?|"
    + "|".join(sorted(DATE_NAMES - {"tradedate", "pricedate", "opentime", "timeopen"}))
)
OF_A_LOT = re.compile(r"maturity|expir|purchase|acqui|settle|open|entry|issue|price|coupon|bought")
"""Sought within the name of a column of dates that are not the book's."""

_SUM_WORDS = {"total", "totals", "subtotal", "summe", "gesamt", "totale", "totaal", "合計", "合计"}
_BESIDE_THEM = re.compile(
    r"grand|sub|net|gross|longs?|shorts?|portfolio|account|book|exposure|market|value|positions?"
)


def mentions_total(label: str) -> bool:
    return fold(label) in PIVOT_TOTALS or not _SUM_WORDS.isdisjoint(map(fold, label.split()))


def is_total(label: str) -> bool:
    """Whether a label says no more than that it is a sum, as "Total SA" does."""
    rest = set(map(fold, label.split())) - _SUM_WORDS - {""}
    pure = all(map(_BESIDE_THEM.fullmatch, rest))
    return fold(label) in PIVOT_TOTALS or (pure and mentions_total(label))


def is_cash(label: object) -> bool:
    pattern = rf"(?:{_CODE})?cash(?:balance|(?:and)?(?:cash)?equivalents|{_CODE})?"
    return re.fullmatch(pattern, fold(str(label))) is not None
