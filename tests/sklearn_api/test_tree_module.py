"""The functions of sklearn.tree, against its signatures and our own views."""

import inspect
import io
import json
import shutil
import subprocess

import matplotlib
import numpy as np
import pandas as pd
import pytest
import sklearn.tree
from matplotlib import pyplot
from sklearn.datasets import load_iris

import hornbeam as tree

FUNCTIONS = ["export_text", "export_graphviz", "plot_tree"]
IRIS = load_iris()
NAMES = {"feature_names": IRIS.feature_names, "class_names": IRIS.target_names}
MODEL = tree.DecisionTreeClassifier(max_depth=3).fit(IRIS.data, IRIS.target)


@pytest.fixture(autouse=True)
def _figures():
    matplotlib.use("agg")
    yield
    pyplot.close("all")


def shown(name, model, **options):
    result = getattr(tree, name)(model, **options)
    return result if isinstance(result, str) else "\n".join(text.get_text() for text in result)


@pytest.mark.parametrize("name", FUNCTIONS)
def test_the_signatures_are_scikit_learns(name):
    ours, theirs = (
        {(p.name, p.kind, p.default) for p in inspect.signature(function).parameters.values()}
        for function in (getattr(tree, name), getattr(sklearn.tree, name))
    )
    assert ours == theirs


@pytest.mark.parametrize("name", FUNCTIONS)
def test_names_and_depth(name):
    text = shown(name, MODEL, max_depth=1, **NAMES)
    assert "setosa" in text and "petal" in text and "depth 1 of 3" in text
    assert shown(name, MODEL, class_names=True) == shown(name, MODEL)


@pytest.mark.parametrize("name", FUNCTIONS)
def test_levels_dates_and_decimals(name):
    X = pd.DataFrame(
        {"town": ["Bern", "Oslo"] * 2, "day": np.repeat(["2024-01-01", "2024-01-03"], 2)}
    )
    model = tree.DecisionTreeRegressor().fit(X, [1000 / 3, 200, 500, 900])
    decimals = {"decimals" if name == "export_text" else "precision": 2}
    text = shown(name, model, class_names=["ignored"], **decimals)
    assert "Oslo" in text and "2024-01-02" in text and "333.33" in text and "333.333" not in text


@pytest.mark.parametrize("name", FUNCTIONS)
def test_what_is_not_a_fitted_tree_of_ours(name):
    with pytest.raises(ValueError, match="not fitted"):
        shown(name, tree.ExtraTreeRegressor())
    with pytest.raises(TypeError, match=r"decision_tree.*sklearn\.tree"):
        shown(name, MODEL.to_sklearn())


def test_plot_tree_replaces_what_the_current_axes_held():
    _, (other, current) = pyplot.subplots(1, 2)
    current.text(0, 0, "old")
    with pytest.raises(ValueError, match="feature_names"):
        tree.plot_tree(MODEL, feature_names=["one"])
    assert len(current.texts) == 1
    texts = tree.plot_tree(MODEL, node_ids=True)
    assert texts == list(current.texts) and not other.texts and len(pyplot.get_fignums()) == 1
    words = [text.get_text() for text in texts]
    assert "old" not in words and any("node 8" in word for word in words)


def test_export_graphviz_writes_to_a_path_or_a_file(tmp_path):
    options = {"class_names": ["北", "b", "c"]}
    for target in tmp_path / "a.dot", str(tmp_path / "b.dot"), (file := io.StringIO()):
        assert tree.export_graphviz(MODEL, target, **options) is None
    written = [(tmp_path / name).read_text("utf-8") for name in ("a.dot", "b.dot")]
    assert {*written, file.getvalue()} == {tree.export_graphviz(MODEL, **options)}
    with pytest.raises(ValueError, match="fontname"):
        tree.export_graphviz(MODEL, fontname='"]; evil [')


@pytest.mark.skipif(not shutil.which("dot"), reason="needs Graphviz")
def test_graphviz_follows_the_options():
    def laid_out(**options):
        dot = tree.export_graphviz(MODEL, **options)
        run = subprocess.run(
            ["dot", "-Tjson0"], input=dot.encode(), capture_output=True, check=True
        )
        graph = json.loads(run.stdout)
        return [node for node in graph["objects"] if "pos" in node], graph["edges"]

    def places(nodes, axis):
        return {n["pos"].split(",")[axis] for n in nodes if MODEL.tree_.is_leaf[int(n["name"])]}

    plain, _ = laid_out()
    assert {node["style"] for node in plain} == {"solid"} and len(places(plain, 1)) > 1
    nodes, edges = laid_out(
        filled=True, rounded=True, rotate=True, leaves_parallel=True, fontname="Times New Roman"
    )
    assert {node["style"] for node in nodes} == {"filled,rounded,solid"}
    assert len(nodes) == MODEL.tree_.node_count and len(places(nodes, 0)) == 1
    assert len({node["fillcolor"] for node in nodes}) > 3
    assert {item["fontname"] for item in nodes + edges} == {"Times New Roman"}
