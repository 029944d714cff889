"""Labels: how they are cleaned and compared, and the words that data vendors use in them.

The lists of words are in the form that `fold` gives.
"""

import re
import unicodedata

_ORDINAL = re.compile(r"^\d+[a-z]?\. ")  # Alpha Vantage numbers its fields: "4. close".
_NOT_A_LETTER = re.compile(r"[^\w%]|_")


def fold(label: str) -> str:
    """A label without case, accents, spaces and punctuation.

    >>> fold("Adj. Close*"), fold("<CLOSE>"), fold("Eröffn.")
    ('adjclose', 'close', 'eroffn')
    """
    if label.isalnum() and label.isascii():
        return label.lower()
    return _NOT_A_LETTER.sub("", _ORDINAL.sub("", unicodedata.normalize("NFKD", label.casefold())))


def clean_label(text: str) -> str:
    """A name without padding, a byte order mark, or the apostrophe that guards it in a sheet."""
    text = unicodedata.normalize("NFC", text.removeprefix("\ufeff").strip())
    return text[1:] if text[:1] == "'" and needs_guard(text[1:]) else text


def needs_guard(text: str) -> bool:
    """Whether a spreadsheet could take this text, apostrophes aside, for a formula."""
    text = text.lstrip("'")
    return text[:1] in ("\t", "\r", "\n") or text.lstrip()[:1] in tuple("=+-@＝＋－＠")


def _words(text: str) -> tuple[str, ...]:
    return tuple(map(fold, text.split()))


DATE_NAMES = frozenset(
    _words("""date dates datetime timestamp time day month year period timeperiod observationdate
    tradedate tradingdate tradingday pricedate asofdate datadate caldt dlycaldt mthcaldt yyyymm
    yyyymmdd opentime timeopen unix unixtime epoch dt ds ts datum tag zeit fecha data dato tarih
    дата 日付 日付け 日期 날짜""")
)
ROW_NAMES = frozenset(
    _words("row rows rownames index idx obs unnamed0 indexlevel0 sno step t n no x")
)
COUNTER_NAMES = frozenset(_words("id seq seqno seqnum sequence"))

# Best first. CRSP and Compustat reuse tickers, so their own identifiers come before those.
ID_NAMES = _words("permno gvkey")
ASSET_NAMES = ID_NAMES + _words("""ticker tickers symbol symbols tic ric asset security instrument
    stock isin cusip sedol tscode""")
LOOSE_ASSET_NAMES = _words("id code assetid securityid stockid name variable series seriesid")

PIVOT_TOTALS = frozenset(
    _words("""grandtotal gesamtergebnis totalgénéral totalecomplessivo totalgeral eindtotaal
    общийитог 总计 総計""")
)
"""The column that a spreadsheet adds to a pivot table."""

_LOG_RETURNS = _words("logreturn logreturns logret lnret")
_ADJUSTED = _words("""adjclose adjustedclose adjusted closeadj adjclosing adjustedclosing
    adjprice adjustedprice adjustmentclose splitadjustedclose closesplitadjusted adjprc
    closeqfq closehfq totalreturnindex totreturnindexgrossdvds""")
_RETURNS = _words("""return returns ret dlyret mthret dailyreturn dailyreturns monthlyreturn
    simplereturn totalreturn retx rendite""")
CLOSES = _words("""close closelast closing settle settlement pxlast last price prices prc
    dlyprc mthprc prccd prccm nav netassetvalue schluss schlusskurs zuletzt
    letzter kurs dernier clôture último cierre fechamento chiusura laatste slot ostatnio zamknięcie
    senaste şimdi son цена закрытие 終値 收盘 收盤 收市 单位净值 종가 基準価額
    vlquota trdprc1 indexvalue value obsvalue""")
BEST_FIELDS = _LOG_RETURNS + _ADJUSTED + _RETURNS + CLOSES
"""The fields that can stand for an asset, best first."""
LOG_FIELDS = frozenset(_LOG_RETURNS)
RETURN_FIELDS = frozenset(_LOG_RETURNS + _RETURNS)
PRICE_FIELDS = frozenset(_ADJUSTED + CLOSES) - {"value", "obsvalue"}

# Fields whose names vary too much for a list.
VOLUME = re.compile(
    r"(?:adj|total|tick|real|quote|bid|ask)?[vw]olumen?|(?:bid|ask)size|openint(?:erest)?"
)
FACTOR_WAYS = {
    "multiply": re.compile(r"trf[dm]|复权因子|split(?:factor|coefficient)"),
    "divide": re.compile(r"(?:c|dlycum|mthcum)facpr|ajex[dm]?i?"),
    "ignore": re.compile(r"stocksplits"),  # Yahoo's closes are adjusted for these already.
}
"""The factors whose names say how they adjust a price."""
FACTOR = re.compile(
    r"(?:cum\w*|price|split)?adj\w*(?:factor|fac|ratio|coefficient)|factor"
    r"|(?:stock)?split(?:s|factor|ratio|coefficient)?|"
    + "|".join(names.pattern for names in FACTOR_WAYS.values())
)
PREVIOUS_CLOSE = re.compile(
    r"(?:pre|prev|previous|prior|last|yest|yesterday)(?:day)?(?:close|closing|settle)"
    r"|closeprev(?:ious)?|[前昨]收盘?|vortag"
)
CHANGE = re.compile(
    r"(?:pct|percent|%|net|daily|total|p)?(?:change|chg|ret|returns?|涨跌[幅额])(?:%|pct|percent)?"
    rf"|%var|(?:var|variation|zmiana|fark|изм|前日比|変化率|{fold('변동')})?%"
)

INDICATOR = re.compile(
    r"macd\w*|(?:[sew]?ma|rsi|atr|adx)(?P<window>[12]?\d\d?)|[se]ma|rsi|atr|adx|obv|iv|pe|beta"
)
"""Without a `window`, these may be tickers too."""
DERIVED = re.compile(
    rf"open|close|last|bid|ask|vwap|prev|yest|lag\d*|\d+w(?:eek)?(?:high|low)"
    rf"|[sew]?ma\d+|{PREVIOUS_CLOSE.pattern}"
)
"""After an asset's name, these are its fields. "Vol" and "Mid" may name another asset."""
ADJUSTED = frozenset(("adj", *_ADJUSTED))
RATE = re.compile(r"(?i)(?<!high.)yield|spread|sofr|sonia|ibor(?![a-z])|^dgs\d")
TERM = re.compile(
    r"(?i)^[\d.]+[ -]?(?:[wm]|wk|week)s?$|(?<!\d)\d\d?[ _-]?(?:y|yr|year|mo|month)s?(?![a-z])"
)
"""These two are sought in a label as it is written, and suggest a yield: "UST 10Y", "3M"."""

QUOTE_SIDES = frozenset(_words("bid ask offer ofr geld brief buy sell compra venta venda"))
"""Two of these make a quote."""

_FIELDS = QUOTE_SIDES | frozenset(
    BEST_FIELDS
    + _words("""open high low vol dividends dividend earnings capitalgains adjopen adjhigh adjlow
    divcash dividendamount exdividend exdividends vwap turnover trades marketcap per
    shrout bidlo askhi sharesoutstanding netassets totalnetassets
    eröffn eröffnung erster hoch tief hochkurs tiefkurs umsatz stücke ouv ouverture plushaut plusbas
    haut bas apertura máximo mínimo abertura máxima mínima massimo minimo hoog laag otwarcie
    najwyższy najniższy max min öppen högst lägst açılış yüksek düşük hac откр макс мин объём 始値
    高値 安値 出来高 开盘 開盤 高 低 最高 最低 交易量 成交量 시가 고가 저가 거래량""")
)
_PATTERNS = re.compile("|".join(each.pattern for each in (VOLUME, FACTOR, PREVIOUS_CLOSE, CHANGE)))
_QUOTED_IN = re.compile(r"(?<=...)(?:usd|eur|gbp|inr|jpy|cny|rs|円|pershare)$")
_OF_PRICE = re.compile(r"^(?:px|price)(?=...)|(?<=..)(?:px|price|价|價)$")


def field_word(label: str) -> str:
    """A label as the lists of fields have it, if it is a field: without "price" and its currency.

    >>> field_word("Close Price (USD)"), field_word("PX_ASK")
    ('close', 'ask')
    """
    word = fold(label)
    if word in _FIELDS or (word := _QUOTED_IN.sub("", word)) in _FIELDS:
        return word
    return _OF_PRICE.sub("", word)


def is_field(word: str) -> bool:
    """Whether a `field_word` names one of an instrument's fields."""
    return word in _FIELDS or _PATTERNS.fullmatch(word) is not None


def are_alike(field: str, other: str) -> bool:
    """Whether two fields hold the same thing, as Close and Last do, but Adj Close does not."""
    words = {field_word(field), field_word(other)}
    return any(words <= set(sort) for sort in (_LOG_RETURNS, _ADJUSTED, _RETURNS, CLOSES))


def is_companion(word: str) -> bool:
    """Whether a `field_word` names a field that may tell of splits and dividends."""
    return any(each.fullmatch(word) for each in (FACTOR, PREVIOUS_CLOSE, CHANGE))


def is_no_ticker(word: str) -> bool:
    """Whether a field's name could hardly be an asset's, as LOW, NAV and Value could."""
    telling = len(word) > 4 or not word.isascii() or word in ("last", "kurs")
    return telling and word != "value" and word not in RETURN_FIELDS


_MONTH_NAMES = """
    jan january januar jänner jän janv janvier ene enero gen gennaio janeiro januari
    feb february februar fév févr février febrero febbraio fevereiro februari
    mar march mär märz mrz mars marzo março mrt maart
    apr april avr avril abr abril aprile
    may mai mayo mag maggio maio mei maj
    jun june juni juin junio giu giugno junho
    jul july juli juil juillet julio lug luglio julho
    aug august août ago agosto augustus
    sep sept september septembre septiembre set settembre setembro
    oct october okt oktober octobre octubre ott ottobre out outubro
    nov november novembre noviembre novembro
    dec december dez dezember décembre dic diciembre dicembre dezembro
"""
MONTHS = {
    name: month
    for month, names in enumerate(_MONTH_NAMES.strip().splitlines(), start=1)
    for name in _words(names)
}
DATE_FILLERS = frozenset(
    _words("""st nd rd th of de г 年 月 日 년 월 일 mon tue tues wed thu thur thurs fri sat sun
    monday tuesday wednesday thursday friday saturday sunday mo di mi do fr sa so montag dienstag
    mittwoch donnerstag freitag samstag sonntag""")
)
