"""Every view of a chain whose R numbers have more digits than Python will print."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import hornbeam as hb

DEPTH = 14_400


@pytest.fixture(scope="module", params=[None, "rpart"])
def model(request):
    x = np.arange(DEPTH + 1)
    model = hb.DecisionTreeRegressor(compat=request.param).fit(x[:, None], x % 2)
    assert model.get_depth() == DEPTH
    return model


def test_tables_print(model):
    nodes = model.nodes()
    deepest = nodes["depth"].argmax()
    number = nodes["r_node"][deepest]
    assert number.bit_length() == DEPTH + 1
    assert str(number) == f"...{number % 10**12:012}"
    assert str(number) in nodes.to_text() and str(number) in str(pd.DataFrame(nodes).loc[[deepest]])
    for table in (nodes, model.splits(), model.rules(), model.explain([DEPTH]), model.explain([0])):
        assert max(len(str(table)), len(table._repr_html_())) < 50_000


def test_whole_reports_are_linear(model):
    for text in (model.to_text(None), model.summary(max_depth=None), model.to_dot()):
        assert DEPTH * 20 < len(text) < DEPTH * 1000
    assert f"[depth {DEPTH}]" in model.to_text(None)


def test_the_top_is_drawn(model):
    ax = model.plot(node_numbers=True, highlight=[DEPTH], max_depth=3, ax=Figure().add_subplot())
    assert len(ax.patches) == 7
