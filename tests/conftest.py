import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import regfuncs

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=60, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
pytest.register_assert_rewrite("helpers")


@pytest.fixture
def con():
    with regfuncs.connect() as connection:
        yield connection


@pytest.fixture(scope="session")
def reference():
    folder = os.environ.get("REGFUNCS_REFERENCE")
    if not folder:
        pytest.skip("REGFUNCS_REFERENCE is not set; it names the folder of NIST, real and Excel reference data")
    return Path(folder)
