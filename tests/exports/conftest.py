import pytest
from support.sql_engines import open_engine


@pytest.fixture(scope="module", params=["sqlite", "duckdb", "postgresql"])
def engine(request):
    with open_engine(request.param) as engine:
        yield engine


@pytest.fixture(scope="session")
def shap():
    return pytest.importorskip("shap")
