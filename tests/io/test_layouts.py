"""Layouts of real exports, made up again here."""

import io
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pytest

from skly import DataNotice
from skly.io.reader.options import ReadOptions
from skly.io.reader.table import read_table

VALUES = (np.arange(36) * 7 % 11 + 100.5).tolist()
DAYS = pd.date_range("2024-01-20", periods=36)
HOURS = pd.date_range("2024-01-20", periods=36, freq="h")
MONTHS = pd.period_range("2021-01", periods=36, freq="M")
QUARTERS = pd.period_range("2015Q1", periods=36, freq="Q")
WEEKS = pd.date_range("2020-09-07", periods=36, freq="7D")
YEARS = range(1988, 2024)


def read(header, *columns, end="", **options):
    rows = [";".join(map(str, row)) for row in zip(*columns, strict=True)]
    return read_table("\n".join([header, *rows, end]).encode(), ReadOptions(**options))


def series_of(table):
    assert table.ids.columns.empty
    return sorted(zip(table.times, table.targets.squeeze(axis=1), strict=True))


@pytest.mark.parametrize(
    ("header", "form", "times"),
    [
        *(
            ("time", form, HOURS)
            for form in (
                *("%Y%m%d%H", "%Y%m%d%H%M", "%Y%m%d%H%M%S", "%Y%m%dT%H%M%S", "%Y-%m-%dT%H"),
                *("%m/%d/%Y %I %p", "%d.%m.%Y %H.%M", "%d.%m.%Y %H:%M Uhr", "%H:%M %d/%m/%Y"),
                *("%a %b %d %H:%M:%S %Y", "%d.%m.%Y %H:%M - %d.%m.%Y %H:59"),
            )
        ),
        ("Date;Heure", "%d/%m/%Y;%Hh%M", HOURS),
        ("Date;Span", "%d/%m/%Y;%H:00 - %H:59", HOURS),
        ("Date;Span", "%d/%m/%Y;%H:00-%H:59", HOURS),
        ("Date;Time", "%m/%d/%Y 12:00:00 AM;%H:%M", HOURS),
        ("Date;Hour beginning", "%m/%d/%Y;%H", HOURS),
        ("<DATE>;<TIME>", "%Y%m%d;%H%M%S", HOURS),
        ("Year;Month;Day;Hour;Minute", "%Y;%m;%d;%H;%M", HOURS[0] + (HOURS - HOURS[0]) / 4),
        ("DateKey;Year;Month", "%Y%m%d;%Y;%m", DAYS),
        ("Year;Period", "%Y;M%m", MONTHS),
        (";", "%Y;%B", MONTHS),
        ("Period", "%Y Quarter %q", QUARTERS),
        ("Zeit", "%q. Vierteljahr %Y", QUARTERS),
        ("Woche", "KW %V/%G", WEEKS),
        ("YearWeek", "%G%V", WEEKS),
        ("when", "%G-%V", WEEKS),
    ],
)
def test_times(header, form, times):
    table = read(f"{header};y", times.strftime(form), VALUES)
    assert series_of(table) == list(zip(times, VALUES, strict=True))


def test_halves_of_years_and_marked_years():
    halves = read("Period;y", [f"{2006 + n // 2}-S{1 + n % 2}" for n in range(36)], VALUES)
    assert halves.times.tolist() == list(pd.date_range("2006", periods=36, freq="6MS"))
    marked = read("Fiscal year;y", [f"FY{year}" + "*" * (year > 2021) for year in YEARS], VALUES)
    assert marked.times.tolist() == list(YEARS)


def test_a_mistyped_month_does_not_make_weeks():
    with pytest.raises(ValueError, match="Row 37"):
        read("when;y", [*MONTHS[:-1], "2023-13"], VALUES)


def test_a_workbook_with_the_date_and_the_time_apart():
    file = io.BytesIO()
    pd.DataFrame({"Date": HOURS.date, "Time": HOURS.time, "y": VALUES}).to_excel(file, index=False)
    assert read_table(file.getvalue(), ReadOptions()).times.tolist() == list(HOURS)


def test_the_time_of_an_edit_or_of_the_export_is_not_the_time():
    edits = DAYS + pd.to_timedelta(np.random.default_rng(0).integers(0, 500_000, 36), "s")
    assert read("edited;day;y", edits, DAYS.date, VALUES).times.name == "day"
    assert read("made;period;y", ["12/06/24 23:00"] * 36, YEARS, VALUES).times.name == "period"


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("cells", [DAYS.strftime("%d-%b"), np.arange(36) / 4, HOURS.time[:24]])
def test_times_that_only_give_an_order(cells, order):
    values = VALUES[: len(cells)]
    table = read("Time (local);y", cells[::order], values[::order], decimal=".")
    assert series_of(table) == list(enumerate(values, 1))


@pytest.mark.parametrize("order", [1, -1])
def test_a_zone_tells_a_repeated_hour_apart(order):
    hours = pd.date_range("2023-10-28 12:00", periods=36, freq="h", tz="Europe/Berlin")[::order]
    for cells in (hours.tz_localize(None), hours, hours.tz_convert("UTC")):
        table = read("id;time;y", "a" * 36 + "b" * 36, [*cells] * 2, VALUES * 2, zone=hours.tz)
        assert table.times.astype(str).tolist() == list(hours.astype(str)) * 2
    with pytest.raises(ValueError, match=r"Row 28.*skipped"):
        read("time;y", HOURS + pd.Timedelta(days=70), VALUES, zone=ZoneInfo("Europe/Berlin"))


@pytest.mark.parametrize(
    ("cells", "times"), [(MONTHS.strftime("%b-%y"), MONTHS), (YEARS, YEARS), (DAYS.date, DAYS)]
)
def test_time_may_run_across(cells, times):
    header = "Budget\n\nItem;Size;" + ";".join(map(str, cells)) + ";Total"
    columns = [[value, 2 * value] for value in VALUES[:-1]]
    with pytest.warns(DataNotice, match="Total"):
        table = read(header, ["007", "nut"], [5, 5], *columns, ["", ""], [9, 9])
    assert table.ids.to_dict("list") == {"Item": ["007"] * 35 + ["nut"] * 35}
    assert table.times.tolist() == list(times[:-1]) * 2
    assert table.targets["value"].tolist() == [*VALUES[:-1], *(2 * x for x in VALUES[:-1])]
    columns[7][1] = "1O4.5"
    with pytest.raises(ValueError, match=r'Row 5: "1O4\.5"'), pytest.warns(DataNotice):
        read(header, ["007", "nut"], [5, 5], *columns, ["", ""], [9, 9])


def test_years_by_months_either_way():
    grid = np.array([*VALUES, *VALUES[:2], *[""] * 10]).reshape(4, 12)
    names, years = list(MONTHS[:12].strftime("%b")), ["2021", "2022", "2023", "2024"]
    expected = list(zip(pd.period_range("2021", "2024-02", freq="M"), VALUES * 2, strict=False))
    assert series_of(read(";".join(["Year", *names]), years, *grid.T)) == expected
    assert series_of(read(";".join([*names, "Year"]), *grid.T, years)) == expected
    with pytest.warns(DataNotice, match="Total"):
        table = read(";".join(["", *years]), names, *grid, end="Total;9;9;9;9")
    assert series_of(table) == expected


def test_labels_written_once_hold_for_the_rows_below():
    shops = ["a", *[""] * 17, "b", *[""] * 17]
    table = read("shop;date;y", shops, [*DAYS.date[:18]] * 2, VALUES)
    assert table.ids["shop"].tolist() == ["a"] * 18 + ["b"] * 18
    years = [month.year if month.month == 1 else "" for month in MONTHS]
    assert read("Year;Month;y", years, MONTHS.month, VALUES).times.tolist() == list(MONTHS)


def test_many_stores_by_many_items():
    keys = pd.MultiIndex.from_product([DAYS.date[:9], range(10), range(50)]).to_frame().T.values
    table = read("date;store;item;y", *keys, np.random.default_rng(0).poisson(2, 4500))
    assert (*table.ids, *table.targets) == ("store", "item", "y")


def test_a_column_named_as_an_id_goes_before_one_that_happens_to_differ():
    weather = np.random.default_rng(0).choice([*"abcdefgh"], 72)
    days, stores = DAYS.date.repeat(2), ["101A", "102A"] * 36
    assert list(read("date;weather;store;y", days, weather, stores, VALUES * 2).ids) == ["store"]


def test_the_only_numbers_are_no_order_and_years_are_no_target():
    assert read("time left", VALUES[0] - np.arange(36)).times.tolist() == list(range(1, 37))
    with pytest.raises(ValueError, match="No column holds numbers"):
        read("Year;y", YEARS, [""] * 36)


def test_sensors_that_take_turns_are_not_run_together():
    assert list(read("time;sensor;y", HOURS, "ab" * 18, VALUES).ids) == ["sensor"]


def test_months_under_an_unknown_header_get_a_notice():
    with pytest.warns(DataNotice, match='"Okres".*time_col='):
        read("Rok;Okres;y", MONTHS.year, MONTHS.month, VALUES)
    table = read("Rok;Okres;y", MONTHS.year, MONTHS.month, VALUES, time=("Rok", "Okres"))
    assert table.times.tolist() == list(MONTHS)


def test_a_series_named_total_is_no_footer():
    assert len(read("Sex;Year;y", ["Total"] * 36, YEARS, VALUES).times) == 36
    with pytest.warns(DataNotice, match="2 rows at the end"):
        assert len(read("date;y", DAYS.date, VALUES, end="Grand Total;5\nMax;9").times) == 36


@pytest.mark.parametrize("header", ["Sold;Closing stock", "Slot;Bookings", "Price;Change"])
def test_a_word_of_the_stock_market_alone_chooses_no_target(header):
    with pytest.raises(ValueError, match="target_col="):
        read(f"date;{header}", DAYS.date, VALUES, VALUES)


def test_a_column_that_is_mostly_blank_is_not_taken_for_the_target():
    with pytest.raises(ValueError, match="target_col="):
        read("date;sales;discount", DAYS.date, VALUES, [5, 7, *[""] * 34])


def test_a_star_chooses_among_the_numbers():
    columns = "date;note;shop 1;shop 2;cost", DAYS.date, "ab" * 18, VALUES, VALUES, VALUES
    assert list(read(*columns, target=("*",)).targets) == ["shop 1", "shop 2", "cost"]
    assert list(read(*columns, target=("Shop*",)).targets) == ["shop 1", "shop 2"]


@pytest.mark.parametrize(
    "cells", [["1.2K", "1.1K", "950"], ["5%", "6%", "0.07"], ["$1.05", "$1.10", "95¢"]]
)
def test_two_scales_in_a_column_are_refused(cells):
    with pytest.raises(ValueError, match="Row 4"):
        read("date;y", DAYS.date[:3], cells)


def test_dashes_and_bounds():
    def numbers(*cells):
        return read("date;y", DAYS.date[:3], cells).targets["y"].tolist()

    assert numbers(" $1.50 ", " $-  ", " $(2.50)") == [1.5, 0, -2.5]
    assert numbers("12,- €", "12,50 €", "13,- €") == [12, 12.5, 13]
    with pytest.warns(DataNotice, match="half"):
        assert numbers("3", "<1", "0") == [3, 0.5, 0]
