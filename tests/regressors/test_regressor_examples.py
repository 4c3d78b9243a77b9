import runpy
from pathlib import Path

EXAMPLES = Path(__file__).parents[2] / "examples"


def quick_lines(name, capsys):
    runpy.run_path(EXAMPLES / name)["main"](["--quick"])
    return capsys.readouterr().out.splitlines()


def test_the_price_search_finds_no_skill_on_a_random_walk(capsys):
    rows = [line.split() for line in quick_lines("search_prices.py", capsys)]
    theils = [float(row[2]) for row in rows if row and row[0].endswith("Regressor")]
    assert len(theils) == 8
    assert all(0.95 < theil < 1.2 for theil in theils)


def test_forecasting_for_profit_earns_the_most(capsys):
    runpy.run_path(EXAMPLES / "forecast_for_profit.py")
    *rivals, own = (float(line.split()[-3]) for line in capsys.readouterr().out.splitlines())
    assert own > 1.2 * max(rivals)


def test_each_objective_has_a_row_of_scores(capsys, monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLES)
    rows = [line for line in quick_lines("own_objectives.py", capsys) if "Generated" in line]
    assert len(rows) == 4
    assert all(float(cell) > 0 for row in rows for cell in row.split("|")[2:-2])


def test_the_table_of_defaults_has_a_score_for_each_model(capsys):
    _, *scores = quick_lines("default_theil.py", capsys)[-1].strip("|").split("|")
    assert len(scores) == 6
    assert all(0.5 < float(score) < 2 for score in scores)
