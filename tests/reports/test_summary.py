"""What summary calls rows, weights and fitted values, and how it shows a token complexity."""

from dataclasses import replace

import numpy as np
import pytest
from matplotlib.figure import Figure

import hornbeam as hb

X, LABELS = np.arange(8)[:, None], list("aaaaabbb")


def class_tables(model):
    """Return the named lines of each node, split into words."""
    nodes = model.summary().split("Node number")[1:]
    lines = [[line.strip().partition(": ") for line in node.splitlines()[2:]] for node in nodes]
    return [{name: cells.split() for name, _, cells in node if cells} for node in lines]


def test_unweighted_rows_are_counts():
    assert class_tables(hb.DecisionTreeClassifier().fit(X, LABELS))[0] == {
        "classes": ["a", "b"],
        "class counts": ["5", "3"],
        "fitted probabilities": ["0.625", "0.375"],
    }


@pytest.mark.parametrize(
    ("params", "weights", "totals"),
    [({}, [10] * 8, ["50", "30"]), ({"class_weight": "balanced"}, None, ["4", "4"])],
)
def test_weighted_totals_are_not_called_counts(params, weights, totals):
    model = hb.DecisionTreeClassifier(**params).fit(X, LABELS, weights)
    assert class_tables(model)[0]["weighted totals"] == totals
    assert "counts" not in model.summary() and "0: 8 observations" in model.summary()


def test_probabilities_that_a_constraint_moved_stand_beside_the_observed_shares():
    random = np.random.default_rng(0)
    x = random.random((300, 2))
    y = random.random(300) < x.mean(axis=1)
    model = hb.DecisionTreeClassifier(monotonic_cst=[1, 0], max_depth=4).fit(x, y)
    passes, tables = model.decision_path(x).toarray(), class_tables(model)
    assert any("observed shares" in table for table in tables)
    for table, rows, fitted in zip(tables, passes.T, model.nodes()["p(True)"], strict=True):
        observed = table.get("observed shares", table["fitted probabilities"])
        assert int(table["class counts"][1]) == rows @ y
        assert float(observed[1]) == pytest.approx(rows @ y / rows.sum(), abs=6e-4)
        assert float(table["fitted probabilities"][1]) == pytest.approx(fitted, abs=6e-4)


def test_numbers_are_named_as_fitted_or_weighted():
    assert "fitted mean=3.5," in hb.DecisionTreeRegressor().fit(X, X[:, 0]).summary()
    rates = hb.DecisionTreeRegressor(criterion="rate").fit(X, X[:, 0], [2] * 8)
    assert "weighted events=56," in rates.summary()


def test_columns_that_were_left_out_are_named():
    model = hb.DecisionTreeClassifier().fit(X, LABELS)
    assert "Left out" not in model.summary()
    model._model = replace(model._model, left_out=("name", "ticket"))
    assert "Left out as identifiers: name, ticket\n" in model.summary()


def test_a_token_complexity_is_shown_as_zero():
    model = hb.DecisionTreeRegressor().fit(X[:3], [0, 1, 5])
    path = model._model.path
    tiny = {n: np.where(getattr(path, n) < 0.5, 1e-100, 0.75) for n in ("cp", "complexity")}
    model._model = replace(model._model, known_path=replace(path, **tiny))
    table, ax = model.cp_table(), model.plot_cp(ax=Figure().add_subplot())
    for text in (str(table), repr(table), table._repr_html_(), model.summary()):
        assert "0.75" in text and "e-" not in text
    assert "complexity param=0\n" in model.summary()
    assert [text.get_text() for text in ax.child_axes[0].get_xticklabels()] == ["0.75", "0", "0"]
    assert table["cp"][1] == 1e-100
