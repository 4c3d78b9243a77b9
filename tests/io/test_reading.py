import io
import random
import warnings

import numpy as np
import pandas as pd
import pyarrow.parquet
import pytest

from skly import DataNotice
from skly.io.reader.options import ReadOptions
from skly.io.reader.table import read_table

DAYS = pd.date_range("2024-01-20", periods=24)
VALUES = [990.25 + 3.5 * step for step in range(24)]


def read(content, **options):
    data = content.encode() if isinstance(content, str) else content
    return read_table(data, ReadOptions(**options))


def lines(header, *columns, separator=","):
    rows = (separator.join(map(str, row)) for row in zip(*columns, strict=True))
    return "\n".join([header, *rows]) + "\n"


def plain(header="date,y"):
    return lines(header, DAYS.date, VALUES)


def assert_is_the_series(table, times=DAYS, values=VALUES):
    assert table.times.tolist() == list(times)
    np.testing.assert_array_equal(table.targets.squeeze(axis=1), values)
    assert table.ids.shape[1] == 0


def test_seven_price_files_give_the_same_numbers(inputs_folder):
    expected = pd.read_csv(inputs_folder / "prices/clean.csv", index_col=0, parse_dates=True)
    paths = list((inputs_folder / "prices").iterdir())
    assert len(paths) == 7
    for path in paths:
        table = read(path.read_bytes())
        prices = table.targets.set_index(table.times).dropna().sort_index()
        assert prices.index.tolist() == expected.index.tolist(), path.name
        assert prices.iloc[:, 0].tolist() == expected["Close"].tolist(), path.name
        assert table.times.name.lower() in ("date", "datum"), path.name


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
@pytest.mark.parametrize(("separator", "end"), [(",", "\n"), (";", "\r\n"), ("\t", "\r")])
def test_encodings_and_separators(encoding, separator, end):
    text = plain("Tag,Größe in €").replace(",", separator).replace("\n", end)
    table = read(text.encode(encoding))
    assert_is_the_series(table)
    assert list(table.targets) == ["Größe in €"]


@pytest.mark.parametrize(
    ("header", "time", "target"),
    [
        ("Sales report\n\nDate,Sales", "Date", "Sales"),
        ("2024 sales\nDate,Sales", "Date", "Sales"),
        ("Exported,2024-03-01\nRows,24\n\nDate,Sales", "Date", "Sales"),
        ("2024-03-01\n\nDate,Sales", "Date", "Sales"),
        ("sep=,\nDATE , SALES ", "DATE", "SALES"),
        ("Date,Sales\nyyyy-mm-dd,EUR", "Date", "Sales"),
        ("When,Figures\nDate,Sales\n,", "Date", "Sales"),
        ("Price,Close\nTicker,ACME\nDate,", "Date", "Close"),
        ("日付,売上", "日付", "売上"),
        ("Дата,2024", "Дата", "2024"),
        (",0", "column 1", "0"),
        ("", "column 1", "column 2"),
    ],
)
def test_headers(header, time, target):
    table = read(plain(header))
    assert_is_the_series(table)
    assert (table.times.name, *table.targets) == (time, target)


@pytest.mark.parametrize("footer", ["Total,24732", "\nSource: the 2024 census\nNot final,"])
def test_footers_are_left_out_with_a_notice(footer):
    with pytest.warns(DataNotice, match="left out"):
        assert_is_the_series(read(plain() + footer))


@pytest.mark.parametrize(
    "spell",
    [
        lambda x: f"{x:,}",
        lambda x: f"{x:_}".replace(".", ",").replace("_", "."),
        lambda x: f"{x:_}".replace(".", ",").replace("_", "\N{NARROW NO-BREAK SPACE}") + " €",
        lambda x: "CHF " + f"{x:,}".replace(",", "'"),
        lambda x: f"${x:,}",
        lambda x: f"R$ {x}".replace(".", ","),
        lambda x: f"{x} kr.",
        lambda x: f"{x}%",
        lambda x: f"{x:.8E}",
    ],
)
def test_number_formats(spell):
    assert_is_the_series(read(lines("date;y", DAYS.date, map(spell, VALUES), separator=";")))


def test_negative_and_indian_numbers():
    cells = ["-$1.50", "$-2.50", "($3.50)", "$4.50-", "\N{MINUS SIGN}$5.50", "$12,34,567.50"]
    table = read(lines("date;y", DAYS.date[:6], cells, separator=";"))
    assert table.targets["y"].tolist() == [-1.5, -2.5, -3.5, -4.5, -5.5, 1234567.5]


@pytest.mark.parametrize("cell", ["", "null", ".", "#N/A", "NaN", " "])
@pytest.mark.parametrize("place", [0, 5])
def test_missing_values(cell, place):
    cells, expected = list(VALUES), list(VALUES)
    cells[place], expected[place] = cell, np.nan
    assert_is_the_series(read(lines("date,y", DAYS.date, cells)), values=expected)


@pytest.mark.parametrize("cell", ["1O4.5", "104.5O", "about 104", '"104,5"', "inf", "1.0.4"])
@pytest.mark.parametrize("place", [0, 11, 23])
def test_a_mistyped_value_is_refused_with_its_row(cell, place):
    cells = [*VALUES[:place], cell, *VALUES[place + 1 :]]
    with pytest.raises(ValueError, match=f'Row {place + 4}: "{cell.strip(chr(34))}"'):
        read(lines("Title\n\ndate,y", DAYS.date, cells))


@pytest.mark.parametrize("cell", ["1O4.5", "l04.5", "about 1", "inf"])
@pytest.mark.parametrize("place", [0, 23])
def test_a_mistyped_value_at_the_edge_of_a_lone_column(cell, place):
    with pytest.raises(ValueError, match=f"Row {place + 2}"):
        read(lines("y", [*VALUES[:place], cell, *VALUES[place + 1 :]]))


@pytest.mark.parametrize("cell", ["2O24-01-20", "2024-02-31", "", "01/20/2024"])
@pytest.mark.parametrize("place", [0, 11, 23])
def test_a_mistyped_date_is_refused_with_its_row(cell, place):
    dates = [*DAYS.date[:place], cell, *DAYS.date[place + 1 :]]
    with pytest.raises(ValueError, match=f"Row {place + 2}"):
        read(lines("date,y", dates, VALUES))


@pytest.mark.parametrize(
    ("header", "rest"), [("y,note", ",ok"), ("y,", ","), ("# Made: 2024-03-01, 9:00\n\ny", "")]
)
def test_the_only_numbers_are_the_target_even_if_they_count(header, rest):
    table = read(lines(header, [f"{n}{rest}" for n in range(5, 25)]))
    assert_is_the_series(table, range(1, 21), range(5, 25))


def test_an_empty_column_of_times_is_refused():
    with pytest.raises(ValueError, match="Row 2"):
        read(lines("when,y", [""] * 24, VALUES), time=("when",))


def test_two_currencies_in_a_column_are_refused():
    with pytest.raises(ValueError, match="Row 4"):
        read(lines("date,y", DAYS.date[:4], ["$1", "$2", "€3", "$4"]))


def test_unquoted_thousands_are_not_cut_in_two():
    with pytest.raises(ValueError, match="quote the numbers"):
        read(lines("date,y", DAYS.date, [f"{x:,}" for x in VALUES]))


def test_a_lone_column_keeps_decimal_commas_and_empty_rows():
    table = read("Wert\n1,5\n2,25\n\n4\n\n")
    assert_is_the_series(table, [1, 2, 3, 4], [1.5, 2.25, np.nan, 4])


@pytest.mark.parametrize("mark", ".,")
def test_three_digits_after_a_mark_need_the_option(mark):
    text = lines("date;y", DAYS.date[:3], [f"1{mark}23{n}" for n in (1, 2, 3)], separator=";")
    with pytest.raises(ValueError, match="decimal="):
        read(text)
    assert read(text, decimal=mark).targets["y"].tolist() == [1.231, 1.232, 1.233]
    other = ".,".replace(mark, "")
    assert read(text, decimal=other).targets["y"].tolist() == [1231, 1232, 1233]


def test_commas_between_cells_go_with_a_decimal_point():
    with pytest.warns(DataNotice, match="decimal="):
        table = read(lines("date,y", DAYS.date[:3], [987, '"1,012"', '"1,100"']))
    assert table.targets["y"].tolist() == [987, 1012, 1100]
    with pytest.raises(ValueError, match="decimal="):
        read(lines("date,y", DAYS.date[:3], [987, "1.012", "1.100"]))


@pytest.mark.parametrize(
    "form",
    [
        *("%d/%m/%Y", "%m/%d/%Y", "%d.%m.%y", "%m/%d/%y", "%Y/%m/%d", "%Y%m%d", "%Y年%m月%d日"),
        *("%d %b %Y", "%B %d, %Y", "%d-%b-%y", "%a, %d %B %Y", "%d%b%Y", "%m/%d/%Y 12:00:00 AM"),
    ],
)
def test_date_formats(form):
    assert_is_the_series(read(lines("when;y", DAYS.strftime(form), VALUES, separator=";")))


@pytest.mark.parametrize(
    ("cells", "start", "freq"),
    [
        (["2023-11", "2023-12", "2024-01"], "2023-11", "M"),
        (["11/2023", "12/2023", "1/2024"], "2023-11", "M"),
        (["11.2023", "12.2023", "01.2024"], "2023-11", "M"),
        (["2023M11", "2023M12", "2024M01"], "2023-11", "M"),
        (["202311", "202312", "202401"], "2023-11", "M"),
        (["Nov-49", "Dec-49", "Jan-50"], "1949-11", "M"),
        (["Feb 2024", "Mrz 2024", "Apr 2024", "Mai 2024"], "2024-02", "M"),
        (["juin 2024", "juil. 2024", "août 2024"], "2024-06", "M"),
        (["diciembre de 2023", "enero de 2024", "febrero de 2024"], "2023-12", "M"),
        (["2023Q3", "2023Q4", "2024Q1"], "2023Q3", "Q"),
        (["Q3 2023", "Q4 2023", "Q1 2024"], "2023Q3", "Q"),
    ],
)
def test_months_and_quarters(cells, start, freq):
    table = read(lines("when,y", cells, VALUES[: len(cells)]))
    assert table.times.tolist() == list(pd.period_range(start, periods=len(cells), freq=freq))


def test_weeks_years_and_row_numbers():
    weeks = read(lines("when,y", ["2020-W52", "2020-W53", "2021-W01"], VALUES[:3]))
    assert weeks.times.tolist() == list(pd.date_range("2020-12-21", periods=3, freq="7D"))
    assert_is_the_series(read(lines("έτος,y", range(2000, 2024), VALUES)), range(2000, 2024))
    assert_is_the_series(read(lines(",y", range(24), VALUES)), range(24))
    assert_is_the_series(read(lines(",date,y", range(24), DAYS.date, VALUES)))


@pytest.mark.parametrize("first", [45311, 1705708800])
def test_spreadsheet_day_numbers_and_unix_times(first):
    counts = first + np.arange(24) * (1 if first < 1e6 else 86400)
    with pytest.warns(DataNotice, match="was read as"):
        assert_is_the_series(read(lines("date,y", counts, VALUES)))


def test_two_sound_date_orders_need_the_option():
    text = lines("date,y", [f"{n:02}/01/2024" for n in range(1, 13)], range(12))
    with pytest.raises(ValueError, match="day_first=True or day_first=False"):
        read(text)
    assert read(text, day_first=True).times.iloc[-1] == pd.Timestamp("2024-01-12")
    assert read(text, day_first=False).times.iloc[-1] == pd.Timestamp("2024-12-01")


def test_a_column_has_one_date_order():
    dates = [*DAYS.strftime("%d/%m/%Y")[:-1], "02/13/2024"]
    with pytest.raises(ValueError, match="Row 25"):
        read(lines("date,y", dates, VALUES))


@pytest.mark.parametrize(
    ("header", "form"),
    [
        ("Datum,Uhrzeit,y", "%d.%m.%Y,%H:%M"),
        ("day,at,y", "%m/%d/%Y,%I:%M %p"),
        ("date,hour,y", "%Y-%m-%d,%H"),
        ("year,month,day,hour,y", "%Y,%m,%d,%H"),
    ],
)
def test_times_in_several_columns(header, form):
    hours = pd.date_range("2024-01-20 07:00", periods=24, freq="h")
    assert_is_the_series(read(lines(header, hours.strftime(form), VALUES)), hours)


def test_years_with_months_or_quarters():
    months = read(lines("Year,Month,y", [2023, 2023, 2024], ["Nov", "Dec", "Jan"], VALUES[:3]))
    assert months.times.astype(str).tolist() == ["2023-11", "2023-12", "2024-01"]
    weeks = read(lines("Jahr,KW,y", [2020, 2020, 2021], [52, 53, 1], VALUES[:3]))
    assert weeks.times.tolist() == list(pd.date_range("2020-12-21", periods=3, freq="7D"))
    split = read(lines("season,y", ["2009/10", "2010/11", "2011/12"], VALUES[:3]))
    assert split.times.tolist() == [2009, 2010, 2011]
    quarters = read(lines("Year,Quarter,y", [2023, 2023, 2024], [3, 4, 1], VALUES[:3]))
    assert quarters.times.astype(str).tolist() == ["2023Q3", "2023Q4", "2024Q1"]


def test_changing_offsets_are_kept():
    hours = pd.date_range("2022-10-29 15:00", periods=24, freq="h", tz="Europe/Berlin")
    table = read(lines("time,y", hours.strftime("%d.%m.%Y %H:%M %z"), VALUES))
    assert [str(pd.Timestamp(time)) for time in table.times] == list(map(str, hours))
    assert read(lines("time,y", hours, VALUES)).times.tolist() == list(map(str, hours))
    with pytest.raises(ValueError, match="Row 25"):
        read(lines("time,y", [*hours[:-1], hours[-1].tz_localize(None)], VALUES))
    assert_is_the_series(read(lines("time,y", hours[:5], VALUES[:5])), hours[:5], VALUES[:5])


def panel(header, *keys):
    rows = [(day, *key, 7 * n % 11) for key in keys for n, day in enumerate(DAYS.date)]
    return lines(header, *zip(*rows, strict=True))


@pytest.mark.parametrize("ids", [("007", "7", "070"), ("NA", "null", "=1+1"), ("SKU 10", "SKU 20")])
def test_ids_are_kept_as_typed(ids):
    table = read(panel("date,item,y", *zip(ids)))
    assert table.ids["item"].unique().tolist() == list(ids)
    assert list(table.targets) == ["y"]


@pytest.mark.parametrize("other", ["CAFÉ", "Café.", "Cafe\N{COMBINING ACUTE ACCENT}"])
def test_ids_that_differ_only_in_their_spelling_get_a_notice(other):
    with pytest.warns(DataNotice, match="2 ids differ only"):
        assert read(panel("date,item,y", ["Café"], ["Tea"], [other])).ids["item"].nunique() == 3


def test_a_nul_byte_is_placed():
    with pytest.raises(ValueError, match="Row 3 holds a NUL"):
        read(plain().replace("993.75", "993\0.75"))


def test_the_id_is_the_fewest_columns_that_tell_series_apart():
    keys = [("north", "a"), ("north", "b"), ("south", "c")]
    assert list(read(panel("date,region,shop,y", *keys)).ids) == ["shop"]
    assert list(read(panel("date,shop,item,y", "1a", "1b", "2a", "2b")).ids) == ["shop", "item"]


def test_series_without_times_are_not_run_together():
    table = read(lines("name,y", "a" * 12 + "b" * 12, VALUES))
    assert list(table.ids) == ["name"]
    assert table.times.tolist() == [*range(1, 13)] * 2
    assert_is_the_series(read(lines("shift,y", "abc" * 8, VALUES)), range(1, 25))


def test_repeated_names_take_in_the_other_header_rows():
    text = lines("Price,Close,Close\nTicker,A,B\nDate,,", DAYS.date, DAYS.day, VALUES)
    assert_is_the_series(read(text, target=("Close B",)))


@pytest.mark.parametrize("order", [1, -1])
def test_a_panel_of_one_series_keeps_its_id(order):
    table = read(lines("unique_id,ds,y", [0] * 24, DAYS.date[::order], VALUES))
    assert (set(table.ids["unique_id"]), *table.targets) == ({"0"}, "y")


def test_a_label_that_splits_one_repeated_row_is_no_id():
    text = lines("date,y,promo", DAYS.date, VALUES, "abc" * 8) + "2024-01-20,5,b\n"
    assert read(text).ids.shape[1] == 0


@pytest.mark.parametrize(
    ("header", "target"),
    [
        ("Date,Adj Close,Open,Close", "Close"),
        ("Datum,Eröffnung,Hoch,Schlusskurs", "Schlusskurs"),
        ("Date,Price,Open,High", "Price"),
    ],
)
def test_the_close_is_the_target_among_prices(header, target):
    assert list(read(lines(header, DAYS.date, VALUES, VALUES, VALUES)).targets) == [target]


def test_other_candidates_are_listed():
    text = lines("date,price,units", DAYS.date, VALUES, VALUES)
    with pytest.raises(ValueError, match=r'"price", "units".*target_col='):
        read(text)
    assert list(read(text, target=("UNITS", "price")).targets) == ["units", "price"]
    with pytest.raises(ValueError, match=r'target_col="unit".*"units"'):
        read(text, target=("unit",))


def workbook(**sheets):
    file = io.BytesIO()
    with pd.ExcelWriter(file) as writer:
        for name, table in sheets.items():
            table.to_excel(writer, sheet_name=name, index=False, startrow=2, startcol=1)
    return file.getvalue()


def test_workbooks():
    rates = pd.DataFrame({"date": DAYS, "y": [float(f"1.{n}") for n in range(101, 149, 2)]})
    about = pd.DataFrame({"note": ["Made by hand"]})
    assert_is_the_series(read(workbook(About=about, Data=rates)), values=rates["y"])
    assert_is_the_series(read(workbook(Data=rates), decimal=","), values=rates["y"])
    two = workbook(First=rates, Second=rates.assign(y=VALUES))
    with pytest.raises(ValueError, match=r'sheet=\.\.\.: "First", "Second"'):
        read(two)
    assert_is_the_series(read(two, sheet="Second"))


@pytest.mark.parametrize(
    "times", [DAYS, DAYS.tz_localize("Asia/Tokyo"), pd.period_range("2024", periods=24, freq="M")]
)
def test_parquet(times):
    assert_is_the_series(read(pd.DataFrame({"y": VALUES}, index=times).to_parquet()), times)


@pytest.mark.parametrize("damage", [b'"columnz"', b'"columns\xff', b'{columns"'])
def test_parquet_with_damaged_notes(damage):
    file = io.BytesIO()
    table = pyarrow.Table.from_pandas(pd.DataFrame({"y": VALUES}))
    notes = table.schema.metadata[b"pandas"].replace(b'"columns"', damage)
    pyarrow.parquet.write_table(table.replace_schema_metadata({"pandas": notes}), file)
    with pytest.raises(ValueError, match="The Parquet file cannot be read"):
        read(file.getvalue())


def test_every_damaged_file_gives_a_table_or_a_clear_error(inputs_folder):
    generator = random.Random(0)
    seeds = [path.read_bytes() for path in sorted(inputs_folder.rglob("*.*"))]
    seeds = [seed if seed.startswith(b"PK") else seed[:400] for seed in seeds]
    seeds.append(pd.DataFrame({"date": DAYS, "y": VALUES}).to_parquet())
    seeds.append(pd.DataFrame([VALUES] * 2, ["a", "b"], DAYS.date).to_csv().encode())
    seeds.append(lines("Year,Month,y", [2023] * 12, range(1, 13), VALUES[:12]).encode())
    pieces = [*(bytes([byte]) for byte in b'\0\xff\n\r",;\t.-:/ 09QeT+$('), b"", b"9" * 30]
    for _ in range(100):
        data = bytearray(generator.choice(seeds))
        for _ in range(generator.choice([1, 2, 10])):
            start = generator.randrange(len(data) + 1)
            data[start : start + generator.choice([0, 1, 1, 5, 300])] = generator.choice(pieces)
        with warnings.catch_warnings():
            warnings.simplefilter("error")
            warnings.simplefilter("ignore", DataNotice)
            warnings.filterwarnings("ignore", "The default load_merged_cells")  # within pandas
            try:
                table = read(bytes(data))
            except ValueError as error:
                message = str(error)
            else:
                assert len(table.times) == len(table.targets) > 0
                continue
        assert message.startswith(("Row ", "The ", "No column", "Several", "Choose")), bytes(data)


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("late", ["1.5", "#N/A", "n.a.", '"1,234.5"', "$7"])
def test_long_files_read_like_short_ones(end, late):
    days = pd.date_range("2020-01-01", periods=500)
    values = np.random.default_rng(0).normal(size=500).round(6)
    rows = lines("Title\n\ndate,y", days.date, [*values[:400], late, *values[401:]]).splitlines()
    rows.insert(300, "")
    values[400] = {"1.5": 1.5, '"1,234.5"': 1234.5, "$7": 7}.get(late, np.nan)
    with pytest.warns(DataNotice, match="row 505"):
        assert_is_the_series(read(end.join([*rows, "Total,5.5"])), days, values)


def test_a_long_file_keeps_row_numbers_and_ids_as_typed():
    days = np.tile(pd.date_range("2020-01-01", periods=250).date, 2)
    text = lines("date,version,y", days, ["1.1"] * 250 + ["1.10"] * 250, np.arange(500) + 0.5)
    assert set(read(text, id=("version",)).ids["version"]) == {"1.1", "1.10"}
    shops = [*map(str, range(1, 250)), "007"]
    by_day = lines("date,shop,y", DAYS.date[:2].repeat(250), shops * 2, np.arange(500) + 0.5)
    assert read(by_day).ids["shop"].tolist() == shops * 2
    with pytest.raises(ValueError, match=r'Row 402: "4OO\.5"'):
        read(text.replace("400.5", "4OO.5"), id=("version",))
