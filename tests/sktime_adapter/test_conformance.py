import pytest

pytest.importorskip("sktime")

from sktime.utils.estimator_checks import check_estimator

from skly.sktime import SklyForecaster


@pytest.mark.filterwarnings("ignore")
def test_every_check_of_sktime_passes():
    results = check_estimator(SklyForecaster, verbose=False)
    assert len(results) > 500
    assert {name: result for name, result in results.items() if result != "PASSED"} == {}
