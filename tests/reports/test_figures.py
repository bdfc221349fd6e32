"""What reports say beside a prediction: observed values, events, and why there is no split."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from support.mixed_frame import mixed_frame

import hornbeam as hb

Regressor = hb.DecisionTreeRegressor


def drawn(model):
    return [text.get_text() for text in model.plot(ax=Figure().add_subplot()).texts]


def test_a_smoothed_tree_shows_the_fitted_value_and_the_observed_one():
    model = Regressor(smoothing=4).fit([[0], [0], [1], [1]], [0, 0, 8, 8])
    assert model.predict([[1]]) == 6
    for table in (model.nodes(), model.rules(), model.explain([1])):
        assert (table["prediction"][-1], table["observed"][-1]) == (6, 8)
    assert model.to_text().endswith(" 6 [8] *")
    assert "fitted mean=6, MSE=0 \n  observed mean=8" in model.summary()
    assert "6 (observed 8)" in model.to_dot()
    assert ">6<small>observed 8<" in model.to_html()
    assert [text for text in drawn(model) if "observed" in text] == ["observed 0", "observed 8"]


def test_a_smoothed_classifier_shows_the_observed_shares():
    model = hb.DecisionTreeClassifier(smoothing=4).fit([[0], [0], [1], [1]], list("aabb"))
    assert (model.rules()["p(b)"][-1], model.rules()["observed(b)"][-1]) == (0.75, 1)
    assert model.to_text(digits=2).endswith(" b (0.25 0.75) [0.00 1.00] *")
    assert "observed shares: 0.000 1.000" in model.summary()
    assert "b: 0.75 (observed 1)" in model.to_dot()
    assert {"75.0%", "observed 100%"} <= set(drawn(model))
    assert "observed(b)" not in model.set_params(smoothing=0).fit([[0], [1]], ["a", "b"]).nodes()


def test_events_and_exposure_are_those_of_each_leaf():
    X, signal = mixed_frame()
    random = np.random.default_rng(0)
    y = pd.DataFrame({"years": random.uniform(0.5, 1, len(X))})
    y["claims"] = random.poisson(y.years * signal / 10)
    model = Regressor(criterion="rate", max_depth=2).fit(X, y)
    sums, rules, texts = y.groupby(model.apply(X)).sum(), model.rules(), drawn(model)
    assert rules["events"] == pytest.approx(sums.claims)
    assert rules["exposure"] == pytest.approx(sums.years)
    assert model.nodes()["events"][0] == y.claims.sum()
    assert texts[0] == "Rate of claims per unit of years"
    assert {f"{n} events" for n in sums.claims} | {f"exposure {y.years.sum():.0f}"} <= set(texts)


def test_a_survival_tree_has_the_median_of_each_node():
    times = np.r_[1:6, 11:16]
    model = Regressor(criterion="survival", max_depth=1)
    model.fit(np.c_[times > 10], np.c_[times, (times < 13)])
    assert model.nodes()["median"] == pytest.approx([8, 3, np.nan], nan_ok=True)
    assert {"median 3", "median not reached", "5 events", "2 events"} <= set(drawn(model))


NOISE = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 3)), columns=["a", "b", "y"])
X, Y = NOISE[["a", "b"]], NOISE["y"]


@pytest.mark.parametrize(
    ("fit", "reason"),
    [
        (lambda: Regressor().fit(X, 0 * Y), "every row has the same target"),
        (lambda: Regressor().fit(0 * X, Y), "no feature can divide the rows"),
        (lambda: Regressor(cv=5).fit(X, Y), "held-out rows better than the root"),
        (lambda: Regressor(cp=0.5).fit(X, Y), "under cp=0.5."),
        (lambda: Regressor(ccp_alpha=0.5).fit(X, Y), "under ccp_alpha=0.5."),
        (lambda: Regressor(min_samples_leaf=200).fit(X, Y), "too few for min_samples_leaf=200"),
        (lambda: Regressor(min_samples_leaf=0.6).fit(X, Y), "under min_samples_leaf=0.6"),
        (lambda: Regressor().fit(X, Y).prune(n_leaves=1), "pruned to its root"),
        (lambda: Regressor().fit(X, Y).snip([0]), "snipped"),
        (lambda: Regressor().fit(X.map("k{}".format), Y), "regularize_levels=True"),
        (lambda: hb.rpart("y ~ .", X.assign(y=Y > 2), method="class"), "a prior or a loss"),
    ],
)
def test_a_tree_with_no_split_says_why(fit, reason):
    model = fit()
    dot = model.to_dot().replace("\\n", " ")
    for text in (model.to_text(), model.summary(), model.to_html(), dot, " ".join(drawn(model))):
        assert "The tree has no split: " in text and reason in text
