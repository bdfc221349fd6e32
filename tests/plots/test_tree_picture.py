"""The picture of a tree, measured as it is rendered."""

import base64
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from support.mixed_frame import mixed_frame, thirds

import hornbeam as hb


def regression(n_leaves):
    return hb.DecisionTreeRegressor(max_leaf_nodes=n_leaves).fit(*mixed_frame())


def classes(n_classes):
    X, y = mixed_frame()
    labels = np.argsort(np.argsort(y)) * n_classes // len(y)
    return hb.DecisionTreeClassifier(max_leaf_nodes=9).fit(X, labels)


def long_names():
    X, y = mixed_frame()
    X["city"] = X.city + " and its surroundings, district " + (X.index % 9).astype(str)
    X = X.add_prefix("the_customers_own_statement_of_").add_suffix(" at the time of the survey")
    return hb.DecisionTreeClassifier(max_leaf_nodes=9).fit(
        X, np.char.add(thirds(y), " spending" * 4)
    )


CASES = {
    "2 leaves": lambda: regression(2),
    "60 leaves": lambda: regression(60),
    "2 classes": lambda: classes(2),
    "7 classes": lambda: classes(7),
    "30 classes": lambda: classes(30),
    "long names": long_names,
    "lone root": lambda: hb.DecisionTreeClassifier().fit([[0]], ["only"]),
}


def boxes(ax):
    return {int(patch.get_gid().removeprefix("node-")): patch for patch in ax.patches}


def texts(ax):
    return [text.get_text() for text in ax.texts]


def assert_tidy(ax):
    ax.figure.canvas.draw()
    frames = [patch.get_window_extent() for patch in ax.patches]
    words = [text.get_window_extent().padded(-0.5) for text in ax.texts]
    for group in (frames, words):
        assert all(box.count_overlaps(group) == 1 for box in group)
    for word in words:
        for frame in frames:
            assert not frame.overlaps(word) or frame.count_contains(word.corners()) == 4
    assert all(ax.bbox.count_contains(box.corners()) == 4 for box in frames + words)


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("orientation", ["vertical", "horizontal"])
def test_nothing_overlaps_and_the_text_is_legible(case, orientation):
    model = CASES[case]()
    ax = model.plot(orientation=orientation)
    assert_tidy(ax)
    assert len(boxes(ax)) == model.tree_.node_count
    assert min(text.get_fontsize() for text in ax.texts) > 7


def test_the_picture_fits_axes_of_any_size():
    _, (ax, _) = pyplot.subplots(1, 2, figsize=(9, 4), dpi=200)
    assert classes(3).plot(ax=ax, distributions=True, node_numbers=True) is ax
    assert_tidy(ax)


def test_children_stand_in_order_below_their_parent():
    model = regression(12)
    drawn, tree = boxes(model.plot(orientation="vertical")), model.tree_
    for node in np.flatnonzero(tree.children_left >= 0):
        left, parent, right = (
            drawn[k].get_window_extent()
            for k in (tree.children_left[node], node, tree.children_right[node])
        )
        assert left.x0 + left.x1 < parent.x0 + parent.x1 < right.x0 + right.x1
        assert max(left.y1, right.y1) < parent.y0


def test_a_node_shows_its_prediction_shares_and_size():
    X = pd.DataFrame({"size": np.arange(40)})
    model = hb.DecisionTreeClassifier().fit(X, np.where(X["size"] < 10, "small", "large"))
    assert texts(model.plot())[:7] == [
        *("large", ".75  .25", "n = 40 · 100%"),
        *("size ≤ 9.5", "small", ".00  1.0", "n = 10 · 25%"),
    ]


def test_predictions_have_the_digits_to_tell_them_apart():
    model = hb.DecisionTreeRegressor().fit([[0], [1]], [1e9, 1e9 + 1])
    assert {"1000000000", "1000000001"} <= set(texts(model.plot()))


def test_a_big_tree_is_cut_at_a_stated_depth():
    x = np.arange(3000)
    model = hb.DecisionTreeClassifier().fit(x[:, None], x % 2)
    assert len(boxes(model.plot())) == 41
    shown = texts(model.plot(max_depth=1))
    assert "2,999 leaves…" in shown
    assert shown[-1].startswith("Shown to depth 1 of 2999")
    with pytest.raises(ValueError, match="at most 1023"):
        model.plot(max_depth=None)


def test_the_highlighted_boxes_are_the_path_of_the_row():
    row, model = mixed_frame()[0].iloc[[7]], regression(10)
    drawn = boxes(model.plot(highlight=row))
    heavy = [node for node, box in drawn.items() if box.get_linewidth() > 1]
    assert sorted(heavy) == model.decision_path(row).indices.tolist()


def test_histograms_show_the_rows_of_each_leaf_on_one_scale():
    X, y = np.repeat([0, 1], 4)[:, None], [0, 0, 0, 1, 16, 16, 16, 16]
    model = hb.DecisionTreeRegressor().fit(X, y)
    ax = model.plot(X, y, distributions=True)
    chart, first, second, other_chart, last, _ = (
        path.get_extents() for path in ax.collections[0].get_paths()
    )
    assert (first.x0, last.x1) == pytest.approx((chart.x0, other_chart.x1))
    assert first.height == pytest.approx(3 * second.height)
    assert "Histograms run from 0 to 16" in texts(ax)
    with pytest.raises(ValueError, match=r"plot\(X, y, distributions=True\)"):
        model.plot(distributions=True)


def test_classes_differ_in_colour():
    X = np.arange(7)[:, None]
    model = hb.DecisionTreeClassifier().fit(X, X[:, 0])
    drawn = boxes(model.plot())
    fills = [np.array(drawn[leaf].get_facecolor()) for leaf in model.apply(X)]
    assert min(np.linalg.norm(a - b) for a, b in combinations(fills, 2)) > 0.1


def test_dollar_signs_and_markup_stay_text_in_every_plot():
    # As mathematics these would not parse, and drawing would fail.
    name, level, labels = r"$\x{$ <b>", r"$^^$ &", ["_$__$", "<i>$}$"]
    X = pd.DataFrame({name: [level, "b"] * 10, "z": np.arange(20)})
    model = hb.DecisionTreeClassifier().fit(X, labels * 10)
    tree, partition = model.plot(), model.plot_partition(X, labels * 10, [name, "z"])
    importance, profile = model.plot_importance(), hb.split_profile(X.z.rename(name), X.z).plot()
    for ax in (tree, partition, importance, profile):
        ax.figure.canvas.draw()
    assert {f"{name} = {level}", *labels} <= set(texts(tree))
    assert {text.get_text() for text in partition.get_legend().get_texts()} == set(labels)
    assert importance.get_yticklabels()[0].get_text() == name


def test_a_notebook_shows_a_fitted_model_as_a_picture():
    assert list(hb.DecisionTreeRegressor()._repr_mimebundle_()) == ["text/plain"]
    bundle, _ = regression(60)._repr_mimebundle_()
    assert base64.b64decode(bundle["image/png"]).startswith(b"\x89PNG")
    assert not pyplot.get_fignums()


def test_a_long_list_of_levels_is_wrapped_and_counted():
    X = pd.DataFrame({"shop": [f"shop no. {k:02}" for k in range(60)]})
    shown = texts(
        hb.DecisionTreeRegressor(regularize_levels=False).fit(X, np.arange(60) // 30).plot()
    )
    assert shown[2:4] == ["shop", "= shop no. 00,"]
    n_listed = sum(text.count("shop no.") for text in shown[:8])
    assert shown[7] == f"and {30 - n_listed} more"


def test_ordered_levels_are_shown_as_the_range_that_reaches_a_node():
    X = pd.DataFrame({"size": pd.Categorical(list("abcdefghij"), ordered=True)})
    shown = texts(hb.DecisionTreeRegressor().fit(X, [0, 0, 0, 0, 8, 8, 8, 8, 9, 9]).plot())
    assert {"size from a to d", "size from e to h", "size = i, j"} <= set(shown)
