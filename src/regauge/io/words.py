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
    """A name without padding, and without the apostrophe that guards it in a spreadsheet."""
    text = unicodedata.normalize("NFC", text.strip())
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
ROW_NAMES = frozenset(_words("row rows rownames index idx obs unnamed0 indexlevel0 step t n no x"))

# Best first. CRSP and Compustat reuse tickers, so their own identifiers come before those.
ID_NAMES = _words("permno gvkey")
ASSET_NAMES = ID_NAMES + _words("""ticker tickers symbol symbols tic ric asset security instrument
    stock isin cusip sedol tscode""")
LOOSE_ASSET_NAMES = _words("id code assetid securityid stockid name variable series seriesid")

_LOG_RETURNS = _words("logreturn logreturns logret lnret")
_ADJUSTED = _words("""adjclose adjustedclose adjusted adjcloseprice adjustedcloseprice closeadj
    adjprice adjustedprice totreturnindexgrossdvds""")
_RETURNS = _words("""return returns ret dlyret mthret dailyreturn dailyreturns monthlyreturn
    simplereturn totalreturn retx rendite""")
_CLOSES = _words("""close closelast closeprice closingprice pxlast last lastprice price prices prc
    dlyprc mthprc prccd settle settlement nav schluss schlusskurs zuletzt letzter kurs dernier
    clôture último cierre fechamento chiusura laatste slot ostatnio zamknięcie senaste şimdi son
    цена закрытие 終値 收盘 收盘价 收市 종가 value obsvalue""")
BEST_FIELDS = _LOG_RETURNS + _ADJUSTED + _RETURNS + _CLOSES
"""The fields that can stand for an asset, best first."""
RETURN_FIELDS = frozenset(_LOG_RETURNS + _RETURNS)
PRICE_FIELDS = frozenset(_ADJUSTED + _CLOSES) - {"value", "obsvalue"}

VOLUMES = frozenset(_words("volume volumen wolumen pxvolume openinterest openint"))
FIELDS = VOLUMES.union(
    BEST_FIELDS,
    _words("""open high low vol change change% chg chg% %change %chg pctchange dividends dividend
    stocksplits splits capitalgains adjopen adjhigh adjlow adjvolume divcash splitfactor
    dividendamount splitcoefficient exdividend splitratio vwap turnover trades marketcap prevclose
    bid ask per openprice highprice lowprice pxopen pxhigh pxlow pxbid pxask shrout bidlo askhi
    eröffn eröffnung erster hoch tief hochkurs tiefkurs umsatz stücke % ouv ouverture plushaut
    plusbas haut bas variation% apertura máximo mínimo %var var% abertura máxima mínima massimo
    minimo hoog laag otwarcie najwyższy najniższy max min zmiana% öppen högst lägst açılış yüksek
    düşük hac fark% откр макс мин объём изм% 始値 高値 安値 出来高 変化率% 前日比% 开盘 高 低 最高
    最低 交易量 成交量 涨跌幅 시가 고가 저가 거래량 변동%"""),
)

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
