import warnings

import pytest
from support.sql_engines import open_engine


@pytest.fixture(scope="module", params=["sqlite", "duckdb", "postgresql"])
def engine(request):
    with open_engine(request.param) as engine:
        yield engine


@pytest.fixture(scope="session")
def shap():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # SHAP's own imports use deprecated names.
        return pytest.importorskip("shap")
