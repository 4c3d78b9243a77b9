"""Words in headers that settle what the cells alone cannot. Any other header works too."""

import re


def _words(words: str) -> re.Pattern[str]:
    """Match any of the words as a whole, in any letter case. A star stands for any ending."""
    choices = "|".join(words.split()).replace("*", r"\w*")
    return re.compile(rf"(?<![^\W_])(?:{choices})(?![^\W_])", re.IGNORECASE)


YEAR = _words("year yr jahr année annee año ano anno jaar år rok год 年 年份")
QUARTER = _words("quarter qtr quartal trimestre kwartaal квартал 季度")
MONTH = _words("month monat mois mes mês mese maand månad miesiąc месяц 月 月份")
WEEK = _words("week wk woche kw semaine semana settimana неделя 周")
DAY = _words("day tag jour día dia giorno dag dzień день 日")
HOUR = _words("hour hr stunde heure hora ora uur godzina час 时 時")
DATE = _words(
    "date datetime timestamp time ds datum zeit zeitstempel fecha data tarih дата 日期 日付 날짜"
)
STEP = _words("t step index period")
ID = _words("id unique_id series item sku product store symbol ticker")

CLOSE = _words(
    "close closing schluss* clôture cloture cierre chiusura fechamento slot slotkoers "
    "zamknięcie zamkniecie kapan* закрыти* 收盘* 終値 종가"
)
LAST_PRICE = _words("price last kurs zuletzt dernier último ultimo цена")
ADJUSTED = _words("adj* prev* bereinigt* angepasst* ajust* rettificat* 調整*")
BESIDE_PRICE = _words(
    "open high low vol change eröffn* hoch tief ouv* apertura abertura máxim* mínim* откр*"
)
VOLUME = _words("volum*")

TOTAL = _words("totals? totale totaal sum summe gesamt* somme suma итого 合计 合計")

TIME = (DATE, STEP, YEAR, QUARTER, MONTH, WEEK, DAY, HOUR)
