import re
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.linear_model import Ridge

import skly
from skly.models import Naive, SeasonalNaive
from skly.report.backtest import put_in_words
from skly.report.charts import lay_out

DAYS = pd.date_range("2024-01-01", periods=84)
WEEK = np.array([20.0, 21, 20, 24, 40, 80, 60])


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.attributes, self.texts = [], set(), []
        self.feed(path.read_text(encoding="utf-8"))
        self.text = " ".join(" ".join(self.texts).split())

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes |= {name for name, _ in attributes}

    def handle_data(self, data):
        self.texts.append(data)


@pytest.fixture
def report(tmp_path):
    def write(forecaster, *data, **options):
        skly.write_report(tmp_path / "report.html", forecaster, *data, **options)
        return Page(tmp_path / "report.html")

    return write


def panel(sizes):
    return pd.concat(
        pd.DataFrame({"unique_id": name, "ds": DAYS, "y": size * WEEK[DAYS.day_of_week]})
        for name, size in sizes.items()
    )


def test_users_text_stays_text_and_nothing_is_loaded(report):
    names = ["<script>x</script>", '"><img src=x onerror=y>', "{{ 7 * 7 }}", "a\x00\x1b"]
    forecaster = skly.Forecaster(7, model=SeasonalNaive())
    page = report(forecaster, panel(dict.fromkeys(names, 1)), title="</title><b>", notices=["<i>"])
    for text in (*names[:3], r"a\x00\x1b", "</title><b>", "<i>"):
        assert text in page.texts
    assert not {"script", "img", "link"} & set(page.tags)
    assert not {"src", "href", "onerror"} & page.attributes


@pytest.mark.parametrize("convert", [lambda table: table, pl.from_pandas])
def test_many_series_show_the_largest_and_the_total_of_all(report, convert):
    sizes = {f"item {size}": size for size in range(1, 101)}
    page = report(skly.Forecaster(7, model=SeasonalNaive()), convert(panel(sizes)))
    assert page.tags.count("figure") == 1 + 24
    assert page.text.index("item 100") < page.text.index("item 77")
    assert "item 1" not in page.texts
    assert f"Expected total {WEEK.sum() * 5050:,.0f}" in page.text


def test_the_total_is_set_beside_that_of_a_year_earlier(report):
    months = pd.date_range("2021-01-01", periods=36, freq="MS")
    sales = pd.Series(np.where(months.month == 12, 150.0, 100.0), months)
    page = report(skly.Forecaster(2, model=Naive(), point="mean"), sales, total_over=1)
    total = float(re.search(r"Expected total (\d+)", page.text)[1])
    change = float(re.search(r"Change \+([\d.]+)% against a year earlier", page.text)[1])
    assert change == pytest.approx(100 * (total / 200 - 1), abs=0.5)
    assert "forecasts of 2 months" in page.text


def test_it_says_what_was_set_aside_and_sums_no_means(report):
    hours = pd.date_range("2024-01-01", "2024-03-01 05:00", freq="h")
    forecaster = skly.Forecaster(3, model=Naive(), freq="day", aggregate="mean")
    page = report(forecaster, pd.Series(20.0 + hours.day_of_year % 5, hours))
    assert re.search("set aside or assumed .*2024-03-01", page.text)
    assert "total" not in page.text.lower()


def test_a_fitted_forecaster_needs_no_data_and_a_short_one_no_backtest(report):
    forecaster = skly.Forecaster(7, model=SeasonalNaive()).fit(panel({"a": 1}))
    assert "Same error" in report(forecaster).text
    assert "Not tested" in report(skly.Forecaster(1, model=Naive()), [7.0, 7.0]).text


def test_a_fitted_regressor_gets_its_notices_and_its_backtest(report):
    y = pd.Series(WEEK[DAYS.day_of_week], DAYS).drop(DAYS[9])
    with pytest.warns(skly.DataNotice):
        forecaster = skly.Forecaster(7, regressor=Ridge(), n_lags=7).fit(y)
    assert re.search("made 6 forecasts of 7 days.*1 row is absent", report(forecaster, y).text)


def test_it_gives_the_effect_of_a_driver(report):
    days = pd.date_range("2024-01-01", periods=207)
    X = pd.DataFrame({"promo": np.random.default_rng(0).random(207) < 0.3}, days).astype(float)
    X.iloc[200:] = 1
    y = 100 + 40 * X["promo"].rename("y") + np.random.default_rng(1).normal(size=207)
    forecaster = skly.Forecaster(7, random_state=0).fit(y[:200], X)
    effect = re.search(r"Largest effect promo \+([\d.]+)", report(forecaster, y[:200], X).text)
    assert float(effect[1]) == pytest.approx(forecaster.explain()["promo"].mean(), abs=0.06)
    assert float(effect[1]) > 20


@pytest.mark.parametrize(
    ("own", "winners", "words"),
    [
        (0.6, ["own"], "25% smaller .* last season. The gain was steady"),
        (0.6, [], "25% smaller .* may be luck"),
        (1.0, [], "25% further off .* caution"),
    ],
)
def test_the_backtest_is_told_as_it_was(own, winners, words):
    names = ["own", "last value", "seasonal naive"]
    coverage = {"coverage 80": 55, "coverage 95": 90}
    scores = pd.DataFrame({"model": names, "MASE": [own, 2, 0.8], **coverage})
    scores.attrs = {"origins": 9, "season": 7, "winners": winners}
    assert re.search(
        f"{words}.*held 55%.*surprises", " ".join(put_in_words(scores, "7 days").sentences)
    )


@pytest.mark.parametrize(
    "times",
    [
        pd.RangeIndex(4),
        pd.period_range("2024Q1", periods=4, freq="Q"),
        pd.date_range("2024-03-31", periods=4, freq="10s", tz="Europe/Paris"),
        pd.timedelta_range(0, periods=4, freq="h"),
    ],
)
def test_a_chart_puts_values_where_its_axis_says(times):
    forecast = pd.DataFrame({"forecast": [60.0, 100.0]}, times[2:])
    chart = lay_out(pd.Series([0.0, 20.0], times[:2]), forecast, [])
    heights = [float(y) for y in re.findall(r" ([\d.]+)", chart.history + chart.forecast)]
    marks = {label: y for y, label in chart.y_ticks}
    assert heights == [marks[label] for label in ("0", "20", "60", "100")] == [100, 80, 40, 0]
    assert chart.x_ticks
