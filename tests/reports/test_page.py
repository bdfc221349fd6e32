"""The HTML report, read back as a browser would read it."""

import pickle
import re
from html.parser import HTMLParser
from xml.etree.ElementTree import TreeBuilder

import numpy as np
import pandas as pd
import pytest
from support.mixed_frame import mixed_frame
from support.model_kinds import KINDS, fitted, new_rows

import hornbeam as hb


class Reader(HTMLParser):
    """Builds the elements, checks that each is closed in turn, and notes the deepest nesting."""

    def __init__(self, page):
        super().__init__()
        self.builder, self.open, self.deepest = TreeBuilder(), [], 0
        self.feed(page)
        assert not self.open
        self.root = self.builder.close()

    def handle_starttag(self, tag, attrs):
        self.builder.start(tag, dict(attrs))
        self.open.append(tag)
        self.deepest = max(self.deepest, len(self.open))
        if tag in ("meta", "input"):
            self.handle_endtag(tag)

    def handle_endtag(self, tag):
        assert self.open.pop() == tag
        self.builder.end(tag)

    def handle_data(self, data):
        if self.open:
            self.builder.data(data)


def rows(root, kind):
    """Return the main text of each cell of the rows of the tree or of the rules, by node."""
    return {
        int(row.get("id").removeprefix(kind)): [cell.text or cell[0].text for cell in row]
        for row in root.iter()
        if row.get("id", "").startswith(kind)
    }


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_model_lists_its_nodes_and_rules_and_links_them(kind):
    model = fitted(kind)
    root, rules = Reader(model.to_html(new_rows(kind))).root, model.rules()
    sizes = [int(cells[-2].split()[0]) for _, cells in sorted(rows(root, "node-").items())]
    assert sizes == model.tree_.n_node_samples.tolist()
    shown = {node: cells[0] for node, cells in rows(root, "rule-").items()}
    assert list(shown) == rules["node"].tolist()
    assert list(shown.values()) == [rule.replace("\n", "\\n") for rule in rules["rule"]]
    anchors = {f"#{element.get('id')}" for element in root.iter()}
    assert all(link.get("href") in anchors for link in root.iter("a"))


def test_a_branch_folds_with_its_node():
    model = hb.DecisionTreeRegressor(max_depth=4).fit(*mixed_frame())
    branches = [list(rows(fold, "node-")) for fold in Reader(model.to_html()).root.iter("details")]
    tree = model.tree_
    assert branches == [list(range(node, tree.subtree_stop[node])) for node in tree.inner]


def test_new_rows_are_set_beside_the_predictions():
    (X, y), (later, then) = mixed_frame(), mixed_frame(seed=1)
    model = hb.DecisionTreeClassifier(max_depth=3).fit(X, y > 11)
    page = model.to_html(later, then > 10, label=True, number_format=".6f")
    shown = rows(Reader(page).root, "rule-")
    by_leaf = pd.DataFrame({"y": then > 10, "p": model.predict_proba(later)[:, 1]})
    for leaf, group in by_leaf.groupby(model.apply(later)):
        _, _, predicted, observed, _, n_new = shown[leaf]
        assert float(predicted) == pytest.approx(group.p.mean(), abs=1e-6)
        assert float(observed.lstrip("▲▼")) == pytest.approx(group.y.mean(), abs=1e-6)
        assert int(n_new.split()[0]) == len(group)
        assert "▲" not in observed or group.y.mean() > group.p.mean()
    assert "&#9650; 0." in page and f"Accuracy: {model.score(later, then > 10):.4g}" in page


def test_the_evaluation_uses_the_names_that_are_asked_for():
    model = hb.DecisionTreeClassifier().fit([[0], [0], [1]], [0, 0, 1])
    page = model.to_html([[np.nan]], [1], feature_names=["age"], class_names=["good", "bad"])
    assert "Rate of bad: " in page and "Missing values: age (1)" in page


def test_names_and_labels_stay_text():
    name, level, label, title = (f'"></title><b>{k}</b>&amp; 北' for k in range(4))
    X, y = pd.DataFrame({name: [level, "b"] * 4}), pd.Series([label, "z"] * 4, name=name)
    page = hb.DecisionTreeClassifier().fit(X, y).to_html(X, y, label=label, title=title)
    root = Reader(page).root
    assert (
        page.isascii() and not list(root.iter("b")) and not re.search("<script|src=|url\\(", page)
    )
    text = "".join(root.itertext())
    assert all(part in text for part in (f"{name} = {level}", f"{name} = {label}", title))
    assert not list(Reader(page._repr_html_()).root)


def test_a_deep_tree_is_whole_and_nests_no_deeper_than_browsers_allow():
    x = np.arange(700)
    model = hb.DecisionTreeRegressor().fit(x[:, None], x % 2)
    reader = Reader(model.to_html())
    assert reader.deepest < 256
    assert sorted(rows(reader.root, "node-")) == list(range(1399))


def test_a_page_that_stops_early_has_rules_for_where_it_stops():
    model = hb.DecisionTreeRegressor().fit(*mixed_frame())
    page, ends = model.to_html(max_depth=2), np.flatnonzero(model.tree_.depth == 2)
    shown = rows(Reader(page).root, "rule-")
    assert list(shown) == ends.tolist() and "Shown to depth 2 of" in page
    assert [cells[0] for cells in shown.values()] == model.snip(ends).rules()["rule"].tolist()


@pytest.mark.parametrize(
    "params",
    [
        {"class_weight": "balanced"},
        {"class_weight": {True: 30}},
        {"class_weight": {True: 30}, "weight_type": "counts"},
        {"priors": [0.2, 0.8], "smoothing": 20},
    ],
    ids=str,
)
def test_weighted_classes_are_compared_by_the_rates_of_their_rows(params):
    (X, y), (later, then) = mixed_frame(), mixed_frame(seed=1)
    y, then, weights = y > np.quantile(y, 0.8), then > np.quantile(y, 0.9), 1 + X.index % 3
    model = hb.DecisionTreeClassifier(max_depth=3, **params).fit(later, then, weights)
    model = pickle.loads(pickle.dumps(model.refresh(X, y, weights)))
    page = model.to_html(X, y, weights, number_format=".6f")
    shown = rows(Reader(page).root, "rule-")
    by_leaf = pd.DataFrame({"y": y, "weight": weights, "p": model.predict_proba(X)[:, 1]})
    for leaf, group in by_leaf.groupby(model.apply(X)):
        rate = np.average(group.y, weights=group.weight)
        assert shown[leaf][2:4] == [f"{rate:.6f}"] * 2
        assert rate in (0, 1) or f"weighted {group.p.iloc[0]:.6f}" in page
    assert "predicted with class weights or priors, " in page
    assert f"unweighted {np.average(y, weights=weights):.6f}" in model.to_html(number_format=".6f")


def test_class_weights_that_cannot_be_undone_are_named():
    X, y = mixed_frame()
    y = np.column_stack([y > 10, y > 12])
    model = hb.DecisionTreeClassifier(max_depth=1, class_weight="balanced").fit(X, y)
    assert "include the class weights" in model.to_html(X, y)
