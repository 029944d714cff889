"""The words that blotters use. Patterns match a whole label, in the form that `fold` gives."""

import re

from regauge.io import words
from regauge.io.words import DATE_NAMES, PIVOT_TOTALS, fold

ASSET_NAMES = (*words.ASSET_NAMES, "underlying", "securityname", *words.LOOSE_ASSET_NAMES)
"""Best first."""

_CODE = "usd|eur|gbp|chf|jpy|cad|aud|sek|nok|dkk|hkd|sgd|cny|inr|base(?:ccy|currency)?"
_VALUE = (
    r"(?:net|current|position|delta(?:adj|adjusted)?)?"
    r"(?:(?:market|mkt)val(?:ue)?|n?mv|exposure|notional(?:value)?|amount|amt|value)"
    r"|marktwert|kurswert|betrag|wert|montant|valorisation|importe|市值|評価額"
)
AMOUNTS = (
    CONVERTED := re.compile(rf"(?:{_VALUE})(?:in)?(?:{_CODE})|(?:{_CODE})(?:{_VALUE})|usd|dollars"),
    VALUE := re.compile(rf"(?:{_VALUE})(?:local)?"),
    WEIGHT := re.compile(
        r"(?:%|pct|percent)?(?:portfolio|net)?(?:weights?|wgt|wt|allocation|gewicht(?:ung)?|poids)"
        r"(?:in)?(?:%|pct|percent|bps?)?"
        r"|(?:%|pct|percent)(?:of)?(?:nav|portfolio|netassets|account|total)?"
    ),
    VAGUE := re.compile(r"(?:net)?(?:positions?|pos|holdings?|size|trade)"),
)
"""Best first. A vague one may be money, or a number of shares."""
MONEY = re.compile(
    rf"(?i)val|mv|wert|notional|dollars|{_CODE}|[$€£¥]|\b(?:m[mn]?|bn|k|mio)\b|illion"
)
"""Sought within the name of amounts that are no weights, however small."""
EQUIVALENT = re.compile(rf"equiv|countervalue|^(?:in)?(?:{_CODE})(?:eq)?$")
WORTH = re.compile(r"val|total|balance|worth|equity")
"""Sought within the name of another column that may be the money: any amount's, or a bare one's."""
PERCENT = re.compile(r"%|pct|percent")
BASIS_POINTS = re.compile(r"bps?$")
NO_AMOUNT = re.compile(
    r"pnl|^u?pl|pl$|profit|gain|loss|gewinn|income|dividend|accru|cost|margin|fee|return|change|chg"
    r"|yield|rate|price|beta|delta|gamma|vega|dv01|duration|volatil|volume|marketcap|limit|score"
    r"|share|quantit|qty|units|contracts|count$|number|nominal|face|^par|bench|active|gross"
)
FX_RATE = re.compile(
    r"^fx|fx$|fxrate|(?:exch(?:ange)?|conv(?:ersion)?|ccy|^x)rate|(?:devisen|wechsel)kurs"
)
SCALE = re.compile(r"factor|mult|delta|scal|(?:lot|contract)(?:size|unit|value)|(?:point|tick)val")
"""These are sought within a label. The last two may turn a product into money."""
QUANTITY = re.compile(r"(?:net)?(?:quantity|qty|shares|units|contracts|lots)(?:held)?|stuck|anzahl")
PRICE = re.compile(
    rf"(?:(?:last|market|mkt|mark|current|close|closing)?(?:price|px)|(?:px|price)?(?:last|close)"
    rf"|mark|kurs)(?:{_CODE})?"
)
PER_SHARE = re.compile(r"price|^px|px$|(?:avg|average|unit)cost")
"""Within a label. Beside it, a vague amount may be a count of shares."""
MULTIPLIER = re.compile(r"(?:contract)?(?:multiplier|mult)|contractsize|pointvalue")
CURRENCY = re.compile(r"\w*(?:currency|ccy|crncy|wahrung|devise)(?:code)?|curr?|unit")

SIDE = re.compile(
    r"(?:position|trade|order)?(?:side|direction|sign)|(?:longshort|buysell)\w*|ls|bs|drcr"
)
CHANGE = re.compile(r"\+\s*/?\s*[-\u2212]|[±Δ∆]")
"""Within a name as it is written: the column has a change, whose sign is no side."""
FLAG = re.compile(r"(?:is)?(long|short|buy|sell)(?:flag|ind|indicator|position|sale)?")
"""The name of a column of yes and no."""
ONE_SIDE = re.compile(r"(?:qty|quantity)?(long|short)(?:qty|quantity|shares|units|pos|position)?")
"""The name of one of two columns of quantities."""
YES, NO = {"true", "t", "yes", "y", "x", "1"}, {"false", "f", "no", "n", "0", ""}
NO_SIDE = re.compile(
    r"term|period|duration|horizon|gain|tax|rating|recomm|analyst|signal|view|descr"
)
"""Sought within the name of a column where "short" or "sell" says nothing of the position."""
_BUYS = re.compile(r"(?:you )?(?:buy|bought|purchase|cover|kauf|achat)\b|(?:b|bot|bt[oc]|bc)$")
_SELLS = re.compile(
    r"(?:you |short )?(?:sell|sold|sale|verkauf|vente)\b|(?:sld|ss|st[oc]|sellshort|shortsell)$"
)
_HELD = {"long": 1, "l": 1, "short": -1, "s": -1, "sh": -1}
_ENDS_IN_SIDE = re.compile(
    r"(?i)(?!.*long.*short)(?:.*[\W_])?(long|short)s?(?:.?(?:position|book)s?)?"
)

OPTION = re.compile(r"(?:equity|stock|index)?(?:puts?|calls?|opt|options?|warrants?)(?:option)?")
"""A cell that says so."""
OF_AN_OPTION = re.compile(r"strike(?:price|px)?|putcall|callput|option(?:type|right)")
NOT_PER_UNIT = re.compile(r"(?:corp\w*|gov\w*)?bonds?|fixedincome|fut|futures?")
"""A cell that names a class whose price is quoted per 100, or per point."""
DERIVATIVE = re.compile(r"fut|\w*(?:futures?|swaps?|forwards?)|cfds?|trs|fwd")
"""A cell that names a class whose market value is its open profit."""
NOT_HELD = re.compile(r"closed|cancell?ed|rejected|expired|void|deleted|benchmark")
"""A cell that says so of its row."""
SOLD_ON = re.compile(r"(?:closed?|exit|sold|sale)date|date(?:closed|sold)")
OF_A_TRADE = re.compile(r"commissions?|(?:exec\w*|fill|order|trade)(?:id|price|status)")
CLASS = re.compile(r"(?:common)?(?:stocks?|stk|equity|equities)|(?:corp\w*)?bonds?|fixedincome")
"""A cell that names a class of assets."""
SNAPSHOT = re.compile(
    r"\w*(?:snap|version|revision|scenario|session)\w*|(?:run|batch|cut|export|load|file)(?:id|no|type)?"
    r"|(?:asof|run|export|extract|load|report|valuation|update)?time(?:stamp|ofday)?|[se]od[se]od"
)
"""The name of a column that tells whole books apart."""
OF_A_SNAPSHOT = re.compile(
    r"[seb]od|cob|(?:start|beginning|end)(?:ofday)?|opening|closing|close|[ap]m|morning|evening"
    r"|intraday|prelim\w*|flash|final|restated|(?:pre|post)trade|before|after|target|proposed"
)
"""A cell of such a column."""
PART = re.compile(
    r"acc(?:oun)?t|konto|fund|book|portfolio|strateg|sleeve|desk|trader|manager|^pm$|broker|custod"
    r"|client|entity|lot|side|action|purchase|acqui|bought|open|entry|trade"
)
"""Sought within the name of a column that tells apart the parts of one book."""
IDENTITY = re.compile(r"isin|cusip|sedol|figi|(?:security)?name|maturity(?:date)?|coupon")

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


def traded(cell: str) -> int:
    """1 for a purchase and -1 for a sale, by the verb: "Buy to Cover", "SELL_SHORT"."""
    text = " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", cell).lower()))
    return 1 if _BUYS.match(text) else -1 if _SELLS.match(text) else 0


def side_of(cell: str) -> int:
    """The sign that a word gives, or 0."""
    ending = _ENDS_IN_SIDE.fullmatch(cell)
    return traded(cell) or _HELD.get(fold(ending[1] if ending else cell), 0)


def mentions_total(label: str) -> bool:
    return fold(label) in PIVOT_TOTALS or not _SUM_WORDS.isdisjoint(map(fold, label.split()))


def is_total(label: str) -> bool:
    """Whether a label says no more than that it is a sum, as "Total SA" does."""
    rest = set(map(fold, label.split())) - _SUM_WORDS - {""}
    pure = all(map(_BESIDE_THEM.fullmatch, rest))
    return fold(label) in PIVOT_TOTALS or (pure and mentions_total(label))


def is_summary(label: object) -> bool:
    """Whether it names a figure of the whole book. NET and LONG may be tickers."""
    text = str(label)
    parts = list(map(fold, text.split()))
    spelled = bool(parts) and not text.isupper() and all(map(_BESIDE_THEM.fullmatch, parts))
    return spelled or fold(text) in ("nav", "aum", "netassetvalue")


def is_cash(label: object) -> bool:
    pattern = rf"(?:{_CODE})?cash(?:balance|(?:and)?(?:cash)?equivalents|{_CODE})?"
    return re.fullmatch(pattern, fold(str(label))) is not None
