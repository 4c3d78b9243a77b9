import numpy as np
import pandas as pd
import pytest

from skly.models.seasons import choose_seasons


def wave(length, period):
    return np.sin(2 * np.pi * np.arange(length) / period)


@pytest.mark.parametrize("period", [4, 7, 12, 17, 52])
@pytest.mark.parametrize("noise", [0, 0.3])
def test_finds_a_period_under_a_trend_with_gaps(panel_of, period, noise):
    rng = np.random.default_rng(period)
    values = np.tile(rng.normal(size=period), 12) + 0.05 * np.arange(12 * period)
    values += noise * rng.normal(size=len(values))
    values[rng.choice(len(values), period // 2)] = np.nan
    assert choose_seasons(panel_of([values])) == (period,)


def test_finds_two_periods(panel_of):
    weekend = np.arange(840) // 24 % 7 >= 5
    noise = np.random.default_rng(0).normal(0, 0.1, 840)
    values = (2 + wave(840, 24)) * np.where(weekend, 0.5, 1) + noise
    assert choose_seasons(panel_of([values])) == (24, 168)


@pytest.mark.parametrize("walk", [False, True])
def test_rarely_finds_a_period_in_chance(panel_of, walk):
    rows = np.random.default_rng(1).normal(size=(200, 120))
    rows = rows.cumsum(axis=1) if walk else rows
    assert sum(bool(choose_seasons(panel_of([row]))) for row in rows) <= 8
    assert choose_seasons(panel_of(rows)) == ()


def test_a_panel_shows_a_season_too_weak_for_one_series(panel_of):
    rows = np.random.default_rng(2).normal(size=(40, 72)) + 0.6 * wave(72, 12)
    assert choose_seasons(panel_of(rows)) == (12,)


@pytest.mark.parametrize(
    ("length", "offered", "chosen"),
    [(10, (12,), ()), (14, (12,), (12,)), (400, (7, 365), (7,)), (730, (7, 365), (7, 365))],
)
def test_takes_the_calendars_periods_that_fit(panel_of, length, offered, chosen):
    assert choose_seasons(panel_of([np.arange(length)], calendar_seasons=offered)) == chosen


def test_the_user_decides(panel_of):
    panel = panel_of([wave(120, 12)])
    assert choose_seasons(panel, ()) == ()
    assert choose_seasons(panel, (5,)) == (5,)


@pytest.mark.parametrize(
    ("name", "seasons"), [("m4_hourly.csv.gz", (24, 168)), ("nn5.csv.gz", (7,)), ("laser.csv", ())]
)
def test_competition_data(panel_of, data_folder, name, seasons):
    table = pd.read_csv(data_folder / name).query("held_out == 0")
    histories = [part for _, part in table.groupby("id")["y"]] if "id" in table else [table["y"]]
    assert choose_seasons(panel_of(histories)) == seasons
