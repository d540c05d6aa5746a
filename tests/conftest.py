import os
from pathlib import Path

import matplotlib
import pytest
from hypothesis import HealthCheck, settings

matplotlib.use("Agg")

settings.register_profile(
    "quick",
    derandomize=True,
    deadline=None,
    max_examples=25,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def data_dir():
    folder = os.environ.get("PDLIME_DATA")
    if not folder:
        pytest.skip("set PDLIME_DATA to the folder of public data sets (see docs/contributing.md)")
    return Path(folder)
