"""What spreadsheets, loggers and statistics offices do to a table."""

import datetime as dt
import io

import numpy as np
import openpyxl
import pandas as pd
import pytest
import xlsxwriter
from babel.dates import format_date

from skly import DataNotice, read_file

HOURS = pd.date_range("2024-03-01", periods=72, freq="h")
MONTHS = pd.period_range("2021-01", periods=36, freq="M")
DAYS = pd.date_range("2023-01-01", "2023-12-31")


def values(count):
    return (np.arange(count) * 7 % 11 + 100.5).tolist()


def text(header, *columns, encoding="utf-8"):
    rows = (";".join(map(str, row)) for row in zip(*columns, strict=True))
    return io.BytesIO("\n".join([header, *rows]).encode(encoding))


def workbook(**columns):
    """Each column is its cells and their number format."""
    file = io.BytesIO()
    with xlsxwriter.Workbook(file) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, list(columns))
        for place, (cells, form) in enumerate(columns.values()):
            sheet.write_column(1, place, cells, book.add_format({"num_format": form}))
    return io.BytesIO(file.getvalue())


def assert_reads(file, times, **options):
    table = read_file(file, **options)
    assert table.to_dict("list") == {"ds": list(times), "y": values(len(times))}


@pytest.mark.parametrize(
    ("header", "form", "late"),
    [
        ("Date;Time", "%d/%m/%Y;%H.%M.%S", "0s"),
        ("Päivä;Hetki", "%d.%m.%y;%H.%M.%S", "5min"),
        ("Date;Time", "%Y-%m-%d;%H-%M-%S", "0s"),
        ("Päivä;Klo", "%d.%m.%Y;%H.%M", "30min"),
        ("when", "%Y-%m-%d %H.%M.%S", "0s"),
        ("when", "%Y-%m-%d-%H.%M.%S.%f", "0s"),
        ("when", "%d.%m.%y klo %H.%M", "0s"),
        ("when", "%b %d, %Y %I.%M.%S %p", "0s"),
    ],
)
def test_a_clock_with_full_stops(header, form, late):
    times = pd.date_range("2024-03-11", periods=240, freq="h") + pd.Timedelta(late)
    assert_reads(text(f"{header};y", times.strftime(form), values(240)), times)


def test_hours_made_by_adding_a_24th():
    serials = np.cumsum(np.r_[45352.0, np.full(2999, 1 / 24)])
    file = workbook(time=(serials, "yyyy-mm-dd hh:mm"), y=(values(3000), "0.0"))
    assert_reads(file, pd.date_range("2024-03-01", periods=3000, freq="h"))


@pytest.mark.parametrize(("form", "error"), [("hh:mm", 0), ("hh:mm", 1e-12), ("[h]:mm", 1e-8)])
@pytest.mark.parametrize("first", [0, 1])
@pytest.mark.parametrize("runs_on", [False, True])
def test_a_spreadsheets_24_00(form, first, error, runs_on):
    hours = first + np.arange(72) % (72 if runs_on else 24)
    days = 45352 + np.arange(72) // 24
    clocks = np.maximum(hours / 24 - error, 0)
    file = workbook(date=(days, "yyyy-mm-dd"), time=(clocks, form), y=(values(72), "0.0"))
    assert_reads(file, HOURS + pd.Timedelta(hours=first))


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("midnight", ["24:00", "00:00"])
def test_hours_that_are_dated_by_their_end(midnight, order):
    ends = HOURS + pd.Timedelta("1h")
    clocks = ends.strftime("%H:%M").str.replace("00:00", midnight)
    assert_reads(
        text("date;time;y", HOURS.date[::order], clocks[::order], values(72)), ends[::order]
    )


def test_fractions_of_seconds_are_kept():
    times = pd.date_range("2024-03-01", periods=50, freq="10ms")
    assert_reads(text("time;y", times.strftime("%F %T.%f"), values(50)), times)


@pytest.mark.parametrize(
    ("flag", "blank"),
    [
        *((" p", ":"), (" bep", ": @C"), ("p", ": z"), ("E", "x"), ("*", ".."), (" (r)", "(D)")),
        *((" [p]", "[x]"), ("²", "-"), (" 1)", "/")),
    ],
)
def test_flags(flag, blank):
    cells = ["1 200,5", blank, f"1 300,5{flag}", "1 400", f"1 500{flag}"]
    with pytest.warns(DataNotice, match="2 values have flags"):
        table = read_file(text("year;y", range(2020, 2025), cells))
    np.testing.assert_array_equal(table["y"], [1200.5, np.nan, 1300.5, 1400, 1500])


@pytest.mark.parametrize("cell", ["1.2 b", "1.2 bn", "1.2 (m)", "1.2 [B]", "980 cr", "980 dr"])
def test_a_unit_is_no_flag(cell):
    with pytest.raises(ValueError, match=r"Row 4: .* another unit"):
        read_file(text("year;y", range(2020, 2025), ["950", "970", cell, "990 p", "995"]))


def test_a_break_in_the_smallest_of_several_series_is_a_flag():
    columns = [["8000", "2.5 b"], ["8100", "2.6"], ["8200 b", "2.7"], ["8300", "2.8"]]
    with pytest.warns(DataNotice, match="2 values have flags"):
        table = read_file(text("geo;2020;2021;2022;2023", ["DE", "LI"], *columns))
    assert table["y"].tolist() == [8000, 8100, 8200, 8300, 2.5, 2.6, 2.7, 2.8]


def test_pence_beside_pounds_are_no_flag():
    with pytest.raises(ValueError, match='Row 4: "95p"'):
        read_file(text("year;y", range(2020, 2023), ["£1.20", "£1.10", "95p"]))


def test_a_row_without_values_is_named():
    cells = [[f"{year} ", f"{year} p", ": z"] for year in range(100, 112)]
    header = "geo;" + ";".join(map(str, range(2008, 2020)))
    with pytest.warns(DataNotice, match="flags"), pytest.warns(DataNotice, match='"CC"'):
        table = read_file(text(header, ["AA", "BB", "CC"], *cells))
    assert table["y"].tolist() == [*range(100, 112)] * 2


def by_year(months, quarter, year):
    """Each year's months, with its quarters and itself among them."""
    cells = []
    for month, cell in zip(MONTHS, months, strict=True):
        cells += [cell, *[month.strftime(quarter)] * (bool(quarter) and month.month % 3 == 0)]
        cells += [month.strftime(year)] * (month.month == 12)
    known = dict(zip(months, values(36), strict=True))
    return cells, [known.get(cell, 999) for cell in cells]


@pytest.mark.parametrize(
    ("header", "month", "quarter", "year"),
    [
        ("when", "%Y %b", "%Y Q%q", "%Y"),
        ("when", "%YM%m", "%YQ%q", "%Y"),
        ("when", "%Y-%m", "%Y-Q%q", "%Y"),
        ("when", "%B %Y", "", "Total %Y"),
        ("Year;Period", "%Y;M%m", "", "%Y;M13"),
        ("Year;Month", "%Y;%b", "%Y;Q%q", "%Y;Annual"),
    ],
)
def test_the_shortest_periods_in_a_column_win(header, month, quarter, year):
    cells, numbers = by_year(MONTHS.strftime(month), quarter, year)
    with pytest.warns(DataNotice, match="longer periods"):
        assert_reads(text(f"{header};y", cells, numbers), MONTHS)


def test_the_shortest_periods_in_a_header_win():
    cells, numbers = by_year(MONTHS.strftime("%b %Y"), "Q%q %Y", "%Y")
    with pytest.warns(DataNotice):
        assert_reads(text(";".join(["item", *cells]), ["a"], *zip(numbers)), MONTHS)


def test_quarters_after_many_years_under_a_list_of_properties():
    quarters = pd.period_range("2019Q1", periods=20, freq="Q")
    about = "Title;Some rate\nCode;X1\nUnit;%\nRelease date;14-01-2025\nNotes;"
    file = text(about, [*range(1950, 2024), *quarters.strftime("%Y Q%q")], [5] * 74 + values(20))
    with pytest.warns(DataNotice, match="74 rows"):
        assert_reads(file, quarters, target_col="Some rate")


def test_one_date_among_months_is_a_mistake():
    with pytest.raises(ValueError, match="Row 37"):
        read_file(text("when;y", [*MONTHS[:-1], "2023-12-05"], values(36)))


REWRITTEN = {
    "another spelling": lambda day: f"{day:%d-%m-%y}",
    "stored rightly": lambda day: f"{day:%F}",
    "stored swapped": lambda day: f"{day:%Y-%d-%m} 00:00:00",
    "shown swapped": lambda day: f"{day:%m.%d.%Y}",
    "day numbers": lambda day: (dt.date(2023, day.day, day.month) - dt.date(1899, 12, 30)).days,
}


@pytest.mark.filterwarnings("ignore::skly.DataNotice")
@pytest.mark.parametrize("days", [DAYS, DAYS[20:80], DAYS[::-7]])
@pytest.mark.parametrize("kind", REWRITTEN)
def test_dates_half_rewritten(kind, days):
    cells = [REWRITTEN[kind](day) if day.day <= 12 else f"{day:%d/%m/%Y}" for day in days]
    assert_reads(text("date;y", cells, values(len(days))), days)


@pytest.mark.parametrize("form", ["%Y-%m-%d", "%d/%m/%Y"])
def test_swapped_dates_in_one_spelling_show_by_the_order_of_the_rows(form):
    stored = [dt.date(2023, x.day, x.month) if x.day <= 12 else x for x in DAYS]
    with pytest.warns(DataNotice, match="132 dates"):
        assert_reads(text("date;y", [x.strftime(form) for x in stored], values(365)), DAYS)


@pytest.mark.parametrize("key", [lambda day: f"{day:%d%m}", lambda day: day.day_of_year * 97 % 365])
def test_sound_dates_in_another_order_are_not_swapped(key):
    days = sorted(DAYS, key=key)
    assert_reads(text("date;y", [f"{day:%d/%m/%Y}" for day in days], values(365)), days)


def test_a_shuffled_workbook_gets_its_swapped_dates_back():
    days = DAYS[np.random.default_rng(0).permutation(365)]
    cells = [dt.date(2023, x.day, x.month) if x.day <= 12 else f"{x:%m/%d/%Y}" for x in days]
    with pytest.warns(DataNotice, match="132 dates have their day and month swapped"):
        assert_reads(workbook(date=(cells, "dd/mm/yyyy"), y=(values(365), "0.0")), days)


def test_a_mistake_among_half_rewritten_dates_is_placed():
    cells = [f"{day:%m-%d-%Y}" if day.day <= 12 else f"{day:%m/%d/%y}" for day in DAYS]
    cells[200] = "07/2O/23"
    with pytest.raises(ValueError, match="Row 202"):
        read_file(text("date;y", cells, values(365)))


def test_months_that_a_spreadsheet_took_for_days():
    months = pd.period_range("1999-01", periods=48, freq="M")
    cells = [x.strftime(f"{x.year % 100}-%b" if x.year > 2000 else "%b-%y") for x in months]
    assert_reads(text("month;y", cells, values(48)), months)


@pytest.mark.parametrize(
    ("language", "form", "case"),
    [
        *(("cs", "LLLL y", str), ("cs", "MMMM y", str.upper), ("cs", "LLL y", str.title)),
        *(("tr", "LLLL y", str.upper), ("el", "LLLL y", str.upper), ("fr", "LLL y", str.upper)),
        *(("fi", "LLLL y", str), ("hr", "LLL y", str), ("pl", "LLL y", str), ("lt", "LLLL y", str)),
    ],
)
def test_month_names(language, form, case):
    cells = [case(format_date(month.start_time, form, language)) for month in MONTHS]
    assert_reads(text("when;y", cells, values(36)), MONTHS)


def test_capitals_as_typed_and_another_encoding():
    names = "OCAK SUBAT MART NİSAN MAYIS HAZİRAN TEMMUZ AĞUSTOS EYLUL EKİM KASIM ARALIK".split()  # noqa: SIM905
    assert_reads(text("Year;Ay;y", MONTHS.year, names * 3, values(36)), MONTHS)
    czech = [format_date(month.start_time, "LLLL y", "cs") for month in MONTHS]
    with pytest.raises(ValueError, match="encoding="):
        read_file(text("when;y", czech, values(36), encoding="cp1250"))
    assert_reads(text("when;y", czech, values(36), encoding="cp1250"), MONTHS, encoding="cp1250")


def test_formulas_that_were_never_calculated():
    dates, formulas = (DAYS[:9].date, "yyyy-mm-dd"), (["=1+1"] * 9, "0")
    with pytest.raises(ValueError, match=r'Row 2.*"y" was never calculated'):
        read_file(workbook(date=dates, y=formulas))
    next_days = ([DAYS[0], *(f"=A{row}+1" for row in range(2, 10))], "yyyy-mm-dd")
    with pytest.raises(ValueError, match=r'Row 3.*"date" was never calculated'):
        read_file(workbook(date=next_days, y=(values(9), "0")), target_col="y")
    assert_reads(workbook(date=dates, y=(values(9), "0"), tax=formulas), DAYS[:9], target_col="y")

    book, file = openpyxl.Workbook(), io.BytesIO()
    for row in [("date", "y"), *zip(DAYS[:9], [*values(8), "=B9*2"], strict=True)]:
        book.active.append(row)
    book.save(file)
    with pytest.raises(ValueError, match=r"Row 10.*never calculated"):
        read_file(io.BytesIO(file.getvalue()))


def with_a_far_cell(place, value):
    file = io.BytesIO()
    with xlsxwriter.Workbook(file) as book:
        sheet = book.add_worksheet("sales")
        sheet.write_column(0, 0, ["date", *DAYS[:9].astype(str)])
        sheet.write_column(0, 1, ["y", *values(9)])
        sheet.write(place, value, book.add_format({"bold": True}))
    return io.BytesIO(file.getvalue())


@pytest.mark.parametrize(("column", "row"), [("XFD", 1_048_576), ("Z", 900_000), ("AB", 40_000)])
def test_a_stray_value_far_away_is_refused_but_a_mere_format_is_not(column, row):
    with pytest.raises(ValueError, match=f'"sales" reaches row {row:,} and column {column}\\.'):
        read_file(with_a_far_cell(f"{column}{row}", "note"))
    assert_reads(with_a_far_cell(f"{column}{row}", None), DAYS[:9])


@pytest.mark.parametrize("limit", ["MAX_SHEET_CELLS", "MAX_WORKBOOK_BYTES"])
def test_too_large_a_workbook_is_refused(monkeypatch, limit):
    monkeypatch.setattr(f"skly.io.reader.workbook.{limit}", 19)
    with pytest.raises(ValueError, match=r"is 19\. .*CSV"):
        read_file(with_a_far_cell("C1", None))


def test_formulas_with_results_are_read():
    file = io.BytesIO()
    with xlsxwriter.Workbook(file) as book:
        sheet = book.add_worksheet()
        sheet.write_column(0, 0, ["year", *range(2020, 2025)])
        for row in range(5):
            sheet.write_formula(row + 1, 1, f"=A{row + 2}-2020", None, row)
    assert read_file(io.BytesIO(file.getvalue()))["y"].tolist() == [0, 1, 2, 3, 4]


@pytest.mark.parametrize("letters", ["y", "1", "1, "])
def test_a_long_cell(letters):
    cell = f'"{letters * 150_000}"'
    notes = ["x", "x", cell, *"x" * 33]
    assert_reads(text("when;y;note", MONTHS, values(36), notes), MONTHS)
    with pytest.raises(ValueError, match="Row 4"):
        read_file(text("when;y", [*MONTHS[:2], cell, *MONTHS[3:]], values(36)))
    with pytest.raises(ValueError, match="Row 4"):
        read_file(text("when;y", MONTHS, [1, 2, cell, *values(33)]))


def test_order_lines_get_no_ids_and_their_first_dates():
    random = np.random.default_rng(0)
    days = DAYS[random.integers(365, size=3000)]
    shipped = days + pd.to_timedelta(random.integers(9, size=3000), "D")
    products = [f"P{number}" for number in random.integers(100, size=3000)]
    header = "Order ID;Order Date;Ship Date;Product;Sales"
    assert_reads(text(header, range(3000), days.date, shipped.date, products, values(3000)), days)


@pytest.mark.parametrize("nines", [-999, -99.99, 9999.9])
def test_nines_far_from_all_values_are_missing(nines):
    cells = [*values(20), nines, *values(15)]
    with pytest.warns(DataNotice, match="read as missing"):
        assert read_file(text("when;y", MONTHS, cells))["y"].isna().tolist().index(True) == 20
    assert read_file(text("when;y", MONTHS, cells), missing="none")["y"].tolist() == cells
    near = [nines * (1 - step / 36) for step in range(36)]
    assert read_file(text("when;y", MONTHS, near))["y"].tolist() == near


def test_a_refund_is_no_placeholder():
    cells = [*values(34), 99.99, -99.99]
    assert read_file(text("when;y", MONTHS, cells))["y"].tolist() == cells


def test_another_placeholder_is_named_by_the_user():
    cells = [*values(34), -200, -200]
    with pytest.warns(DataNotice, match='missing="-200"'):
        assert read_file(text("when;y", MONTHS, cells))["y"].tolist() == cells
    assert read_file(text("when;y", MONTHS, cells), missing=-200)["y"].count() == 34
