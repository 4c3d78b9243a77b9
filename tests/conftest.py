import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

# A first example may compile kernels, so no example has a deadline.
settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=30,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data_folder():
    """The competition data, which the project does not ship."""
    if "SKLY_DATA" not in os.environ:
        pytest.skip("SKLY_DATA does not name the folder of competition data")
    return Path(os.environ["SKLY_DATA"])


@pytest.fixture(scope="session")
def inputs_folder():
    """Generated files, each awkward in one way."""
    return Path(__file__).parent / "inputs"
