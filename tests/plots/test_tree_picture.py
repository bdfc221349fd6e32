"""The picture of a tree, measured as it is rendered."""

import base64
from io import BytesIO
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
    y = pd.Series(np.repeat(["small", "medium", "large"], [4, 6, 30]), name="grade")
    model = hb.DecisionTreeClassifier(max_depth=1).fit(X, y)
    assert texts(model.plot())[:9] == [
        "Predicted grade",
        *("large", ".75  .15  .10", "n = 40 · 100%", "size"),
        *("≤ 9.5", "medium", ".00  .60  .40", "n = 10 · 25%"),
    ]
    assert "size ≤ 9.5" in texts(model.plot(orientation="horizontal"))
    assert {"Probability of grade = small", "40.0%"} <= set(texts(model.plot(label="small")))
    rare = model.fit(np.zeros((1000, 1)), np.repeat(list("abc"), [1, 1, 998]))
    assert "<.01  <.01  >.99" in texts(rare.plot())


def test_two_classes_show_and_shade_the_rate_of_the_rarer():
    X = np.repeat([0, 1, 2], 1000)[:, None]
    is_bad = np.tile(np.arange(1000), 3) < np.repeat([1, 4, 210], 1000)
    model = hb.DecisionTreeClassifier().fit(
        X, pd.Series(np.where(is_bad, "bad", "good"), name="loan")
    )
    ax = model.plot()
    assert texts(ax)[0] == "Probability of loan = bad"
    assert {"0.10%", "0.40%", "21.0%", "Every node shown predicts good."} <= set(texts(ax))
    low, _, high = (sum(boxes(ax)[leaf].get_facecolor()[:3]) for leaf in np.unique(model.apply(X)))
    assert low - high > 1
    assert {"99.90%", "99.60%", "79.0%"} <= set(texts(model.plot(label="good")))


def test_new_rows_stand_beside_the_training_rows():
    X, later = np.repeat([0, 1], 4)[:, None], np.repeat([0, 1], [1, 3])[:, None]
    model = hb.DecisionTreeRegressor().fit(X, 10 * X[:, 0])
    ax = model.plot(later, [2, 5, 6, 10])
    assert_tidy(ax)
    shown = texts(ax)
    start = shown.index("> 0.5") + 1
    assert shown[start : start + 6] == ["TRAINING", "10", "n = 4 · 50%", "NEW", "7", "n = 3 · 75%"]
    assert "n = 3 · 75%" in texts(model.plot(later))
    assert "n/a" in texts(model.plot(later[1:], [5, 6, 10]))
    assert "NEW" not in texts(model.plot(X, 10 * X[:, 0], distributions=True))
    with pytest.raises(ValueError, match="pass X"):
        model.plot(y=[1])


def test_the_leaves_of_a_survival_tree_show_their_curves():
    times = np.r_[1:5, 7:11]
    model = hb.DecisionTreeRegressor(criterion="survival", max_depth=1)
    ax = model.fit(np.c_[times > 5], np.c_[times, times != 2]).plot()
    assert_tidy(ax)
    half, _, curve = next(c for c in ax.collections if c.get_gid() == "curves").get_segments()[:3]
    (left, middle), (right, _) = half
    x = (curve[::2, 0] - left) / (right - left) * 10
    share = 0.5 + 0.5 * (curve[::2, 1] - middle) / (curve[0, 1] - middle)
    assert x == pytest.approx([0, 1, 3, 4]) and share == pytest.approx([1, 0.75, 0.375, 0])


def test_leaves_stand_in_a_row_unless_told_otherwise():
    model = regression(7)
    for align, n_rows in ((True, 1), (False, len(set(model.tree_.depth[model.tree_.is_leaf])))):
        ax = model.plot(align_leaves=align)
        assert len({boxes(ax)[k].get_y() for k in np.flatnonzero(model.tree_.is_leaf)}) == n_rows
    assert n_rows > 1
    assert_tidy(ax)


@pytest.mark.parametrize("form", ["${:,.0f}", lambda value: f"${value:,.0f}"])
def test_numbers_colours_and_the_title_can_be_chosen(form):
    model = hb.DecisionTreeRegressor().fit([[0], [1]], [1234.5678, 9000])
    ax = model.plot(number_format=form, palette=["white", "black"], title="Rent")
    assert texts(ax)[0] == "Rent" and "$1,235" in texts(ax)
    assert [boxes(ax)[leaf].get_facecolor()[:3] for leaf in (1, 2)] == [(1, 1, 1), (0, 0, 0)]
    assert next(text for text in ax.texts if text.get_text() == "$9,000").get_color() == "white"
    assert "1234.57" in texts(model.plot(digits=6))
    assert "1,234.6" in texts(model.plot(number_format=",.1f"))


@pytest.mark.parametrize(
    "argument",
    [{"palette": "nope"}, {"palette": []}, {"number_format": "d"}, {"label": "x"}, {"title": 1}],
    ids=str,
)
def test_a_bad_argument_is_named_and_opens_no_figure(argument):
    with pytest.raises(ValueError, match=next(iter(argument))):
        hb.DecisionTreeClassifier().fit([[0], [1]], [0, 1]).plot(**argument)
    assert not pyplot.get_fignums()


def test_predictions_have_the_digits_to_tell_them_apart():
    model = hb.DecisionTreeRegressor().fit([[0], [1]], [1e9, 1e9 + 1])
    assert {"1,000,000,000", "1,000,000,001"} <= set(texts(model.plot()))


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
    chart, first, second, other_chart, last, *_ = (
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
    assert {name, f"= {level}", *(f"predicts {label}" for label in labels)} <= set(texts(tree))
    assert {text.get_text() for text in partition.get_legend().get_texts()} == set(labels)
    assert importance.get_yticklabels()[0].get_text() == name


def test_a_notebook_shows_a_fitted_model_as_a_picture():
    assert list(hb.DecisionTreeRegressor()._repr_mimebundle_()) == ["text/plain"]
    bundle, shown = regression(60)._repr_mimebundle_()
    height, width, _ = pyplot.imread(BytesIO(base64.b64decode(bundle["image/png"]))).shape
    assert 400 < shown["image/png"]["width"] <= 1000
    assert height / width * shown["image/png"]["width"] <= 640
    assert not pyplot.get_fignums()


def test_a_long_list_of_levels_is_wrapped_and_counted():
    X = pd.DataFrame({"shop": [f"shop no. {k:02}" for k in range(60)]})
    shown = texts(
        hb.DecisionTreeRegressor(regularize_levels=False).fit(X, np.arange(60) // 30).plot()
    )
    assert shown[3:5] == ["shop", "= shop no. 00,"]
    n_listed = sum(text.count("shop no.") for text in shown[:12])
    assert shown[11] == f"and {30 - n_listed} more"


@pytest.mark.parametrize(("n_few", "label"), [(2, "not shop 00, shop 01"), (15, "any other")])
def test_the_longer_list_of_levels_gives_way(n_few, label):
    X = pd.DataFrame({"shop": [f"shop {k:02}" for k in range(40)]})
    model = hb.DecisionTreeRegressor(regularize_levels=False).fit(X, np.arange(40) < n_few)
    assert label in texts(model.plot())


def test_ordered_levels_are_shown_as_the_range_that_reaches_a_node():
    X = pd.DataFrame({"size": pd.Categorical(list("abcdefghij"), ordered=True)})
    shown = texts(hb.DecisionTreeRegressor().fit(X, [0, 0, 0, 0, 8, 8, 8, 8, 9, 9]).plot())
    assert {"from a to d", "from e to h", "= i, j"} <= set(shown)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_weighted_classes_stand_beside_new_rows_as_plain_rates(n_classes):
    X, y = [[0]] * 10 + [[1]] * 10, [0] * 9 + [1] * 3 + [0] * 7 + [n_classes - 1]
    model = hb.DecisionTreeClassifier(class_weight={0: 1, 1: 10, 2: 1}).fit(X, y)
    shown = texts(model.plot(X, y))
    assert shown.count(f"{y.count(1) / 20:.1%}") == 2
    assert f"weighted {model.tree_.value[0, 0, 1]:.1%}" in shown
    emptied = model.refresh(X[:10], y[:10])
    assert "n/a" in texts(emptied.plot(X, y)) and "n/a" in emptied.to_html(X, y)


def test_long_numbers_have_their_thousands_set_off():
    model = hb.DecisionTreeRegressor().fit([[0], [1]], [2024, -1234568])
    assert {"2024", "-1,234,568"} <= set(texts(model.plot()))


def test_each_line_of_a_note_starts_at_the_margin():
    X, y = mixed_frame()
    model = hb.DecisionTreeClassifier(class_weight="balanced").fit(X, y > 11)
    *_, first, second = model.plot(X, y > 11, max_depth=2).texts
    assert first.get_text().startswith("Shown to depth 2")
    assert first.get_position()[0] == second.get_position()[0]
