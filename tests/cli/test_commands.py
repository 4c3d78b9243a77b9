import io
import os
import re
import subprocess
import sys

import click
import matplotlib.pyplot as plt
import numba
import numpy as np
import openpyxl
import pandas as pd
import pytest
from click.testing import CliRunner

import skly
from skly.cli import main, printing
from skly.cli.console import reporting
from skly.evaluation.compare import judge

DAYS = pd.date_range("2024-01-01", periods=70, name="date")
WEEK = np.array([20, 21, 20, 24, 40, 80, 60])
SALES = (WEEK[DAYS.day_of_week] + np.random.default_rng(0).normal(size=70)).round(2)
BOUNDS = ["forecast", "lo_80", "hi_80", "lo_95", "hi_95"]
AWKWARD_IDS = ["007", "<r>a</r>", "=1+1", "@sum", "[/bold]", "http://a.b", "{=1}", r"$\frac$"]


def run(*args, stdin=None):
    return CliRunner().invoke(main, list(map(str, args)), stdin, catch_exceptions=False)


def result_of(*args, stdin=None, **reading):
    result = run(*args, stdin=stdin)
    assert result.exit_code == 0, result.stderr
    floats = re.findall(r"forecast|cost|(?:lo|hi)_[\d.]+", result.stdout.partition("\n")[0])
    exactly = {} if reading.get("dtype") is str else dict.fromkeys(floats, float)
    table = pd.read_csv(io.StringIO(result.stdout), converters=exactly, **reading)
    return table, result.stderr


def refusal_of(*args, stdin=None):
    result = run(*args, stdin=stdin)
    assert result.exit_code in (1, 2)
    assert not result.stdout
    assert result.stderr.count("Error: ") == 1
    assert not re.search(r"_col|\w=|\bX\b|predict|series\.resample", result.stderr)
    return result.stderr


def sales(**columns):
    return pd.DataFrame({"date": DAYS, "sales": SALES, **columns})


def panel(ids):
    return pd.concat([sales(item=name) for name in ids])


def csv(table):
    return table.to_csv(index=False)


@pytest.fixture
def forecast_of(inputs_folder):
    return lambda name: result_of("forecast", inputs_folder / name, "--horizon", 10)


@pytest.fixture(autouse=True)
def _in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_seven_price_files_give_one_forecast(forecast_of, inputs_folder):
    expected = forecast_of("prices/clean.csv")[0]
    assert expected["Date"].tolist() == list(pd.bdate_range("2025", periods=10).astype(str))
    for path in (inputs_folder / "prices").iterdir():
        assert forecast_of(path)[0].to_numpy().tolist() == expected.to_numpy().tolist(), path.name


@pytest.mark.parametrize(
    ("name", "times"),
    [
        ("month_end.csv", ["2019-12-31", "2020-01-31", "2020-02-29"]),
        ("mid_month.csv", ["2024-01-15", "2024-02-15"]),
        ("day_first_months.csv", ["2024-01-01", "2024-02-01"]),
        ("clock_change.csv", ["2022-11-05 00:00:00+01:00", "2022-11-05 01:00:00+01:00"]),
        ("line.csv", [15, 16]),
    ],
)
def test_times_continue(forecast_of, name, times):
    table = forecast_of(name)[0]
    assert table.iloc[: len(times), 0].tolist() == times
    assert list(table)[1:] == BOUNDS


def test_values_of_the_awkward_inputs(forecast_of):
    assert forecast_of("clock_change.csv")[0]["forecast"].idxmax() == 6
    np.testing.assert_allclose(forecast_of("line.csv")[0]["forecast"], range(15, 25), atol=0.1)
    assert forecast_of("counts.csv")[0][BOUNDS].min(axis=None) >= 0
    constant, said = forecast_of("constant.csv")
    assert (constant[BOUNDS] == 7).all(axis=None)
    assert "Notice" not in said


def test_notices_of_the_awkward_inputs(forecast_of, inputs_folder):
    assert "2022-09-01" in forecast_of("repeat_same.csv")[1]
    refusal = refusal_of("forecast", inputs_folder / "repeat_conflict.csv", "--horizon", 10)
    assert re.search(r"2022-09-01.*109\.3 and 118\.3.*--id", refusal)
    table, said = forecast_of("absent_rows.csv")
    assert re.search("10 rows are absent.*--absent zero", said)
    assert table.set_index("date")["forecast"]["2024-07-20"] == pytest.approx(80, abs=3)
    table, said = forecast_of("short_in_panel.csv")
    assert list(table) == ["product", "date", *BOUNDS]
    assert table["product"].value_counts().tolist() == [10, 10, 10]
    assert re.search('Notice: .*"newest"', said)
    for line in ('Time: "date"', 'Target: "sales"', 'Id: "product"', "Calendar: days"):
        assert line in said.splitlines()


def test_last_rows_with_drivers_are_the_future(forecast_of, inputs_folder):
    given = pd.read_csv(inputs_folder / "drivers.csv")
    future = given.tail(10)
    truth = 3 * future["driver"] + future["promo"].map({"none": 0, "mail": 5, "tv": 10})
    table = forecast_of("drivers.csv")[0]
    assert table["date"].tolist() == future["date"].tolist()
    np.testing.assert_allclose(table["forecast"], truth, atol=2)
    backwards = result_of("forecast", "-", "--horizon", 10, stdin=csv(given[::-1]))[0]
    pd.testing.assert_frame_equal(backwards, table)
    refusal = refusal_of("forecast", inputs_folder / "drivers.csv", "--horizon", 11)
    assert re.search("2024-07-19.*--horizon", refusal)


def test_other_columns_without_a_future_change_nothing():
    args = "forecast", "-", "--horizon", 3, "--target", "sales"
    alone = result_of(*args, stdin=csv(sales()))[0]
    pd.testing.assert_frame_equal(result_of(*args, stdin=csv(sales(leak=SALES * 2)))[0], alone)


@pytest.mark.parametrize(
    ("others", "blanks"),
    [({}, 2), ({"region": "north"}, 2), ({"temperature": SALES[::-1]}, 1)],
)
def test_other_blank_ends_are_missing_values(others, blanks):
    table = sales(**others)
    table.loc[70 - blanks :, "sales"] = np.nan
    forecast, said = result_of("forecast", "-", "--horizon", 3, stdin=csv(table))
    assert forecast["date"][0] == "2024-03-11"
    assert re.search("Notice: .*missing.*2024-03-11", said)


@pytest.mark.parametrize("model", ["auto", "bp", "lyapunov", "dbn-bp", "dbn-sga"])
def test_the_command_gives_what_the_forecaster_gives(model):
    networks = {
        "bp": skly.BackpropMLPRegressor,
        "lyapunov": skly.LyapunovMLPRegressor,
        "dbn-bp": skly.DBNBackpropRegressor,
        "dbn-sga": skly.DBNSGARegressor,
    }
    regressor = networks[model](random_state=3) if model in networks else None
    forecaster = skly.Forecaster(4, regressor=regressor, season=[7, 14], random_state=3)
    expected = forecaster.fit(pd.Series(SALES, DAYS)).predict(level=[50, 99.5])
    options = f"--level 50 99.5 - --horizon 4 --season 7 14 --seed 3 --model {model} --save m"
    table = result_of("forecast", *options.split(), stdin=csv(sales()), index_col=0)[0]
    assert table.to_dict("list") == expected.to_dict("list")
    assert type(skly.load("m").regressor) is type(regressor)


def test_a_panel_names_the_series_that_ends_blank():
    table = panel(["a", "b"]).reset_index(drop=True)
    table.loc[139, "sales"] = np.nan
    said = result_of("forecast", "-", "--horizon", 3, stdin=csv(table))[1]
    assert '1 series ends in a missing value ("b" is forecast from 2024-03-11)' in said


def test_several_targets_and_ids_get_their_columns():
    table = pd.concat(
        [sales(shop=shop, item=item, cost=SALES / 10) for shop, item in ("1a", "1b", "2a")]
    )
    args = "forecast", "-", "--horizon", 1, "--target", "sales", "--target", "cost"
    forecast = result_of(*args, stdin=csv(table))[0]
    assert list(forecast)[:4] == ["shop", "item", "target", "date"]
    assert forecast.set_index(["shop", "item", "target"])["forecast"].round().to_dict() == {
        (shop, item, target): pytest.approx(size, rel=0.1)
        for shop, item in ((1, "a"), (1, "b"), (2, "a"))
        for target, size in (("sales", 20), ("cost", 2))
    }


@pytest.mark.parametrize("ids", [None, ["007", "08"]])
def test_a_saved_model_moves_on_without_training(ids, monkeypatch):
    table = panel(ids) if ids else sales()
    old, new = table[table["date"] < DAYS[-1]], table[table["date"] == DAYS[-1]]
    result_of("forecast", "-", "--horizon", 3, "--save", "m.skly", stdin=csv(old))
    expected = skly.load("m.skly").update(new).predict()
    monkeypatch.delattr(skly.Forecaster, "fit")
    for rows in (new, table):
        forecast = result_of(
            "forecast", "-", "--load", "m.skly", "--save", "m.skly", stdin=csv(rows)
        )[0]
        assert forecast["date"][0] == "2024-03-11"
        assert forecast["forecast"].tolist() == expected["forecast"].tolist()
    other = csv(new.rename(columns={"sales": "cost"}))
    assert "--target" in refusal_of("forecast", "-", "--load", "m.skly", stdin=other)
    assert "--season" in refusal_of("forecast", "-", "--load", "m.skly", "--season", 7, stdin=other)


def test_a_saved_model_takes_new_covariates_and_undated_rows(inputs_folder):
    given = pd.read_csv(inputs_folder / "drivers.csv")
    early = given[:-10].assign(demand=given["demand"][:-20])
    result_of("forecast", "-", "--horizon", 10, "--save", "m", stdin=csv(early))
    forecast = result_of("forecast", "-", "--load", "m", stdin=csv(given[-20:]))[0]
    assert forecast["date"].tolist() == given["date"][-10:].tolist()
    result_of("forecast", inputs_folder / "line.csv", "--horizon", 1, "--save", "m")
    forecast = result_of("forecast", "-", "--load", "m", stdin="y\n15\n16\n")[0]
    assert forecast.loc[0, ["step", "forecast"]].tolist() == pytest.approx([17, 17], abs=0.1)


def order_lines(start="2024-01-01", end="2024-03-10"):
    """Each day has three lines of 10 in the east, and one of 5 in the west."""
    days = pd.date_range(start, end).repeat(4)
    lines = {"Region": ["East"] * 3 + ["West"], "Item": [*"abaa"], "Sales": [10, 10, 10, 5]}
    table = pd.DataFrame({name: np.resize(cells, len(days)) for name, cells in lines.items()})
    return csv(table.assign(When=days + pd.to_timedelta(np.arange(len(days)) % 4 * 97, "min")))


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("--aggregate sum", [245]),
        ("--aggregate count --id region", [21, 7]),
        ("--aggregate sum --id region --id item --total-by region", [210, 35]),
        ("--aggregate sum --id region --total-by none --total-over 1", [245]),
        ("--aggregate mean", [8.75]),
    ],
)
def test_order_lines_become_steps(options, expected):
    options = f"--horizon 1 --freq week {options}".split()
    table = result_of("forecast", "-", *options, stdin=order_lines())[0]
    assert table["forecast"].tolist() == pytest.approx(expected)
    assert set(table["When"]) == {"2024-03-11"}


def test_a_saved_model_takes_new_order_lines_and_writes_a_report(tmp_path):
    options = "--horizon 2 --freq week --aggregate count --save m"
    result_of("forecast", "-", *options.split(), stdin=order_lines())
    new = order_lines("2024-03-11", "2024-03-17")
    table = result_of("forecast", "-", "--load", "m", "--report", "r.html", stdin=new)[0]
    assert table.iloc[0, :2].tolist() == ["2024-03-18", 28]
    assert "Mon 18 Mar 2024" in (tmp_path / "r.html").read_text()
    assert "--freq" in refusal_of("forecast", "-", "--load", "m", "--freq", "day", stdin=new)


def test_options_reach_the_forecaster():
    options = "--holidays Country --past-covariates VISITORS --bounds -5 none --keep-outliers"
    data = csv(sales(visitors=SALES[::-1], country="DE"))
    said = result_of("forecast", "-", "--horizon", 2, *options.split(), "--save", "m", stdin=data)[
        1
    ]
    saved = skly.load("m")
    assert (saved.holidays, list(saved.past_covariates)) == ("country", ["visitors"])
    assert (tuple(saved.bounds), saved.outliers) == ((-5, None), False)
    assert "Forecast: the median" in said
    assert "Not used" not in said


def test_a_star_is_not_expanded_on_windows(monkeypatch):
    seen = {}
    monkeypatch.setattr(click.Command, "main", lambda *args, **options: seen.update(options))
    main()
    assert seen["windows_expand_args"] is False


def test_users_text_in_a_message_is_not_taken_for_an_option():
    data = csv(sales(**{"zone=A": SALES / 3}))
    assert '"zone=A"' in run("forecast", "-", "--horizon", 1, stdin=data).stderr


def test_text_stays_text_in_every_output():
    data = csv(panel(AWKWARD_IDS).rename(columns={"item": "+item"}))
    args = "forecast", "-", "--horizon", 1
    piped, said = result_of(*args, stdin=data, dtype=str)
    assert piped["'+item"].tolist() == ["'" * (x[0] in "=@") + x for x in sorted(AWKWARD_IDS)]
    assert "apostrophe" in said
    for name in ("out.csv", "out.xlsx", "out.parquet"):
        assert not run(*args, "--output", name, stdin=data).stdout
    pd.testing.assert_frame_equal(pd.read_csv("out.csv", dtype=str), piped)
    assert pd.read_parquet("out.parquet")["+item"].tolist() == sorted(AWKWARD_IDS)
    sheet = openpyxl.load_workbook("out.xlsx").active
    assert [cell.value for cell in sheet["A"]] == ["+item", *sorted(AWKWARD_IDS)]
    assert {cell.data_type for cell in sheet["A"]} == {"s"}
    assert sheet["B2"].value == pd.Timestamp("2024-03-11")
    assert sheet["C2"].value == pytest.approx(float(piped["forecast"][0]))


def test_text_stays_text_on_a_terminal(capsys, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    ids = [*AWKWARD_IDS, ":smile:"]
    printing.put_out(pd.DataFrame({"[b]id": [*ids, "\x1b[2J"], "y": 1234.5678}), None)
    shown = capsys.readouterr().out
    assert all(text in shown for text in (*ids, "[b]id", r"\x1b[2J", "1,234.57"))
    assert "\x1b[2J" not in shown


@pytest.mark.parametrize("name", ["clock_change.csv", "short_in_panel.csv", "line.csv"])
def test_workbooks_and_pictures_of_any_calendar(inputs_folder, name):
    args = "--horizon", 2, "--output", "out.xlsx", "--plot", "out.png"
    assert run("forecast", inputs_folder / name, *args).exit_code == 0
    assert list(pd.read_excel("out.xlsx", engine="openpyxl"))[-5:] == BOUNDS
    assert plt.imread("out.png").std() > 0.05


@pytest.mark.parametrize("option", ["--output", "--plot", "--save"])
@pytest.mark.parametrize("alias", ["./in.csv", "soft.csv", "hard.csv"])
def test_nothing_is_written_over_the_input(option, alias, tmp_path):
    (tmp_path / "in.csv").write_text(csv(sales()))
    os.symlink("in.csv", "soft.csv")
    os.link("in.csv", "hard.csv")
    assert "the input" in refusal_of("forecast", "in.csv", "--horizon", 1, option, alias)
    assert (tmp_path / "in.csv").read_text() == csv(sales())


def test_a_failed_write_leaves_the_older_file(tmp_path, monkeypatch):
    def fail(table, file, **options):
        file.write(b"half")
        raise KeyboardInterrupt

    data = csv(sales())
    (tmp_path / "out.csv").write_text("older")
    monkeypatch.setattr(pd.DataFrame, "to_csv", fail)
    result = run("fill", "-", "--output", "out.csv", stdin=data)
    assert (result.exit_code, result.stderr.splitlines()[-1]) == (130, "Stopped.")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["older"]


def mistyped_year():
    seconds = pd.date_range("2024-01-01", periods=600, freq="s").astype(str).tolist()
    seconds[300] = seconds[300].replace("2024", "2204")
    return csv(pd.DataFrame({"time": seconds, "y": np.arange(600) % 7}))


@pytest.mark.parametrize(
    ("args", "data", "cause"),
    [
        ("- --horizon 1", b"", "empty"),
        ("- --horizon 1", b"date,y\n", "no rows"),
        ("- --horizon 1", np.random.default_rng(0).bytes(5000), "not text"),
        ("nowhere.csv --horizon 1", b"", "nowhere.csv"),
        ("- --horizon 0", b"", "--horizon"),
        ("- --horizon 1000000000", b"", "--horizon"),
        ("-", b"", "--horizon"),
        ("- --horizon 1", mistyped_year(), "2204-01-01 00:05:00"),
        ("- --horizon 1", csv(sales().iloc[[0, 2, 7, 11, 20, 23, 40, 69]]), "--absent zero"),
        ("- --horizon 1", csv(sales().rename(columns={"date": "forecast"})), "Rename yours"),
        ("- --horizon 1 --report out.doc", b"", ".html"),
        ("- --horizon 1 --output out.doc", b"", ".xlsx"),
        ("- --horizon 1 --output no/out.csv", b"", "folder"),
        ("- --horizon 1 --output a.csv --save a.csv", b"", "--save"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_refusals(args, data, cause):
    assert cause in refusal_of("forecast", *args.split(), stdin=data)


def test_fill_leaves_known_values_and_other_columns():
    whole = sales(code="007", change="-0.5%", cost=SALES / 3 - 20)
    gappy = whole.assign(sales=whole["sales"].drop([5, 30]), cost=whole["cost"].drop(9)).drop(40)
    args = "fill", "-", "--target", "sales", "--target", "cost"
    filled = result_of(*args, stdin=csv(gappy), dtype={"code": str}, parse_dates=["date"])[0]
    assert list(filled) == list(whole)
    assert filled["date"].tolist() == list(DAYS)
    assert ((filled.drop(40) == gappy) == gappy.notna()).all(axis=None)
    np.testing.assert_allclose(filled[["sales", "cost"]], whole[["sales", "cost"]], atol=4)


def test_fill_a_panel_and_a_lone_column():
    gappy = panel(["a", "b"]).reset_index(drop=True).drop(75)
    filled = result_of("fill", "-", stdin=csv(gappy))[0]
    assert filled.loc[75].tolist() == ["2024-01-06", pytest.approx(80, abs=4), "b"]
    filled = result_of("fill", "-", stdin="y\n1\n2\n3\n\n5\n6\n7\n")[0]
    assert filled.to_dict("list") == {"y": pytest.approx(list(range(1, 8)), abs=0.1)}


def test_compare_scores_the_simple_forecasts_as_by_hand():
    table, said = result_of("compare", "-", "--horizon", 10, stdin=csv(sales()), index_col=0)
    assert list(table.index[:5]) == ["auto", "bp", "lyapunov", "dbn-bp", "dbn-sga"]
    assert list(table) == [
        *("Theil", "correlation", "E1", "MASE", "coverage 80", "coverage 95", "seconds")
    ]
    actual, last = SALES[40:], SALES[[39, 49, 59]].repeat(10)
    seasonal = np.concatenate([np.resize(SALES[end - 7 : end], 10) for end in (40, 50, 60)])
    scale = np.abs(SALES[7:40] - SALES[:33]).mean()
    for name, forecast in {"last value": last, "seasonal naive": seasonal}.items():
        squared = np.mean((forecast - actual) ** 2)
        assert table.loc[name, ["Theil", "E1", "MASE"]].tolist() == pytest.approx(
            [
                (squared / np.mean((last - actual) ** 2)) ** 0.5,
                squared,
                np.abs(forecast - actual).mean() / scale,
            ]
        )
    changes = np.corrcoef(seasonal - last, actual - last)[0, 1]
    assert table.loc["seasonal naive", "correlation"] == pytest.approx(changes)
    assert table.loc["auto", "Theil"] < 0.1
    assert "by more than chance" in said
    assert "--horizon" in refusal_of("compare", "-", "--horizon", 40, stdin=csv(sales()))


def test_the_verdict_is_not_fooled_by_chance():
    generator = np.random.default_rng(0)
    names = [*"abcde", "last value", "seasonal naive"]

    def verdict(shifts):
        losses = pd.DataFrame(generator.normal(5, 1, (20, 7)) + shifts, columns=names)
        return judge(losses)["verdict"]

    verdicts = [verdict([0, 0, 0, 0, 0, 0, 9]) for _ in range(200)]
    assert sum(not text.startswith("No model") for text in verdicts) <= 15
    assert verdict([0, -3, 0, 0, 0, 0, 0]).startswith("b beat both")
    assert verdict([-3, -3, 0, 0, 0, 0, -3]).startswith("No model")


@pytest.mark.parametrize("can_cache", [True, False])
def test_compiling_is_announced_once(capsys, monkeypatch, can_cache):
    monkeypatch.setattr(skly, "can_cache", lambda: can_cache, raising=False)
    with reporting():
        numba.njit(lambda: 1)()
        numba.njit(lambda: 2)()
    said = capsys.readouterr().err
    assert said.count("Compiling") == 1
    assert ("first run only" in said) == can_cache


def test_parquet_without_its_extra_names_the_command(tmp_path, monkeypatch):
    pd.DataFrame({"sales": SALES}).to_parquet(tmp_path / "sales.parquet")
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    assert 'pip install ".[parquet]"' in refusal_of("fill", tmp_path / "sales.parquet")


@pytest.mark.parametrize("command", ["forecast", "compare", "fill"])
def test_help_has_an_example(command):
    assert re.search(rf"Example.*\n +skly {command} ", run(command, "--help").stdout)


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "skly", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "forecast" in done.stdout
    assert not re.search(r"\| +(numpy|pandas|numba|sklearn|rich)\b", done.stderr)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")
def test_a_sound_file_runs_in_4_gb_of_address_space(inputs_folder):
    path = inputs_folder / "prices/workbook.xlsx"
    capped = ["sh", "-c", 'ulimit -v 4000000 && exec "$@"', "sh", sys.executable, "-m", "skly"]
    done = subprocess.run([*capped, "forecast", path, "--horizon", "10"], capture_output=True)
    assert (done.returncode, len(done.stdout.splitlines())) == (0, 11), done.stderr
