"""Words in headers that settle what the cells alone cannot. Any other header works too."""

import re

_HUMP = r"(?-i:(?<=[a-z])(?=[A-Z]))"  # as in adjClose


def _words(words: str) -> re.Pattern[str]:
    """Match any of the words as a whole, in any letter case. A star stands for any ending."""
    choices = "|".join(words.split()).replace("*", r"\w*")
    return re.compile(rf"(?:(?<![^\W_])|{_HUMP})(?:{choices})(?:(?![^\W_])|{_HUMP})", re.IGNORECASE)


YEAR = _words("year yr jahr année annee año ano anno jaar år vuosi rok év год 年 年份 연도 년")
QUARTER = _words("quarter qtr quartal trimestre trim kwartaal kvartal kwartał квартал 季度 분기")
MONTH = _words(
    "month mo monat mois mes mês mese maand månad måned kuukausi miesiąc měsíc hónap месяц "
    "月 月份 월"
)
WEEK = _words("week wk woche kw semaine semana settimana vecka uge uke viikko tydzień неделя 周 주")
DAY = _words("day dy tag jour día dia giorno dag päivä dzień den nap gün день 日 일")
HOUR = _words(
    "hour hr stunde heure hora ora uur timme tunti godzina hodina saat час 时 時 klo kl kello tid "
    "tijd aika čas czas"
)
MINUTE = _words("minute minuto minuut minut minuta минута 分")
DATE = _words(
    "date datetime timestamp time ds datum zeit uhrzeit zeitstempel fecha data tarih дата 日期 "
    "日付 날짜"
)
STEP = _words("t step index period")
ID = _words(
    "id series item sku product store shop symbol ticker sensor device meter station entity"
)
CODE = re.compile(rf"(?:^|[_ ]|{_HUMP})id$", re.IGNORECASE)

CLOSE = _words(
    "close closing schluss* clôture cloture cierre chiusura fechamento slotkoers "
    "zamknięcie zamkniecie kapan* закрыти* 收盘* 終値 종가"
)
LAST_PRICE = _words("price last kurs zuletzt dernier último ultimo slot цена")
ADJUSTED = _words("adj* prev* bereinigt* angepasst* ajust* rettificat* 調整*")
BESIDE_PRICE = _words(
    "open high low vol change eröffn* hoch tief ouv* haut bas apertura abertura máxim* mínim* "
    "hoog laag откр* макс* мин"
)
VOLUME = _words("volum*")

TOTAL = _words(
    "total[set]? totaal sum summe gesamt* insgesamt somme suma razem celkem spolu toplam yhteensä "
    "összesen итого всего 合计 合計"
)

TIME = (DATE, STEP, YEAR, QUARTER, MONTH, WEEK, DAY, HOUR)
