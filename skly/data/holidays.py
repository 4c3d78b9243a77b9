"""Public holidays and market closures by code, from the `holidays` package."""

from collections.abc import Sequence
from difflib import get_close_matches
from functools import cache, lru_cache
from typing import Any, NamedTuple, Self

import holidays
import numpy as np
from holidays.registry import COUNTRIES

from skly.data.arrays import Ints
from skly.data.notices import quoted

NO_REGION = -1
_REGION_STRIDE = 1 << 32  # more than any count of days


class Regions(NamedTuple):
    """Whose holidays each series keeps."""

    codes: tuple[str, ...]
    of_series: Ints
    """Positions in `codes`, or `NO_REGION`."""


class HolidayClosures(NamedTuple):
    """The holidays on which a trading calendar is closed."""

    is_usual: bool
    exceptions: tuple[str, ...]
    """The occasions that are open if closing is usual, or closed if it is not."""

    def among(self, holidays: "Holidays") -> "Holidays":
        closes = [(occasion(name) in self.exceptions) != self.is_usual for name in holidays.names]
        return holidays.only(np.array(closes, dtype=bool)[holidays.kinds])


class Holidays(NamedTuple):
    """The holidays of some regions, an entry for each region, day and name, in that order.

    Days count from 1970, and regions are positions in the list of codes.
    """

    regions: Ints
    days: Ints
    kinds: Ints
    """Positions in `names`."""
    names: tuple[str, ...]

    @classmethod
    def of(cls, codes: Sequence[str], first_day: int, last_day: int) -> Self:
        """From a year before the first day to a year after the last."""
        first, last = np.array([first_day, last_day]).astype("M8[D]").astype("M8[Y]").astype(int)
        entries = [
            (region, day, name)
            for region, code in enumerate(codes)
            for day, name in _listed(code, int(first) + 1969, int(last) + 1971)
        ]
        regions, days, names = zip(*entries, strict=True) if entries else ((), (), ())
        distinct, kinds = np.unique(np.array(names, str), return_inverse=True)
        table = np.array([regions, days, kinds], dtype=np.int64)
        return cls(table[0], table[1], table[2], tuple(distinct.tolist()))

    def named(self, name: str) -> Self:
        return self.only(self.kinds == (self.names.index(name) if name in self.names else -1))

    def only(self, chosen: Any) -> Self:
        regions, days, kinds = self.regions[chosen], self.days[chosen], self.kinds[chosen]
        return self._replace(regions=regions, days=days, kinds=kinds)

    def count_between(self, regions: Ints, starts: Ints, ends: Ints) -> Ints:
        """How many days from each start to just before its end are holidays in its region."""
        keys, shifts = (
            np.unique(self.regions * _REGION_STRIDE + self.days),
            regions * _REGION_STRIDE,
        )
        return np.searchsorted(keys, shifts + ends) - np.searchsorted(keys, shifts + starts)


def occasion(name: str) -> str:
    """A holiday's name without a remark such as "(observed)"."""
    return name.partition(" (")[0]


def is_market(code: str) -> bool:
    return _regions()[_key(code)].is_market


def check_region(code: str, where: str, other_choice: str = "") -> None:
    """Refuse a code that names no country, subdivision or market."""
    if _key(code) in _regions():
        return
    regions = _regions()
    # "Germany" is no code, but it is near one.
    regions = {_key(name): regions[alpha_2] for name, alpha_2, *_ in COUNTRIES.values()} | regions
    country, _, subdivision = _key(code).partition("-")
    among = [key for key in regions if not subdivision or key.startswith(f"{country}-")]
    close = get_close_matches(_key(code), among or regions, n=12, cutoff=0)
    nearest = list(dict.fromkeys("-".join(filter(None, regions[key][:2])) for key in close))[:3]
    raise ValueError(
        f"{where} is no known country, subdivision or market{other_choice}. The nearest are "
        f'{", ".join(map(quoted, nearest))}. Write codes as in "DE", "DE-BY" or "NYSE".'
    )


class _Region(NamedTuple):
    entity: str
    subdivision: str | None
    is_market: bool


def _key(code: str) -> str:
    return code.strip().upper().replace("_", "-")


@cache
def _regions() -> dict[str, _Region]:
    markets = {code: _Region(code, None, True) for code in holidays.list_supported_financial()}
    regions = {_key(code): region for code, region in markets.items()}
    for country, subdivisions in holidays.list_supported_countries().items():
        regions[_key(country)] = _Region(country, None, False)
        regions |= {_key(f"{country}-{one}"): _Region(country, one, False) for one in subdivisions}
    return regions


@lru_cache(maxsize=1024)
def _listed(code: str, first_year: int, last_year: int) -> tuple[tuple[int, str], ...]:
    entity, subdivision, _ = _regions()[_key(code)]
    load: Any = holidays.financial_holidays if is_market(code) else holidays.country_holidays
    # Models know a holiday by its name, which would otherwise follow the machine's locale.
    blank = load(entity, subdiv=subdivision)
    language = "en_US" if "en_US" in blank.supported_languages else blank.default_language
    years = range(max(first_year, blank.start_year), min(last_year, blank.end_year) + 1)
    found = load(entity, subdiv=subdivision, years=years, language=language)
    return tuple(
        (int(np.datetime64(date, "D").astype(np.int64)), name)
        for date in sorted(found)
        for name in found.get_list(date)
    )
