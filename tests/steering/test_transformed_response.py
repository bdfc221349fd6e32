"""After `log(y) ~ .`, each method that takes `y` works on the model's scale, or refuses."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import hornbeam as hb

RANDOM = np.random.default_rng(0)
DATA = pd.DataFrame({"x": RANDOM.random(80), "z": RANDOM.random(80)})
DATA["price"] = np.exp(3 * DATA.x + RANDOM.normal(size=80) / 4).round(2)
LOGGED = DATA.assign(price=np.log(DATA.price))

CALLS = {
    "score": lambda m, X, y: m.score(X, y),
    "residuals": lambda m, X, y: m.residuals(X, y).tolist(),
    "evaluate": lambda m, X, y: repr(m.evaluate(X, y)),
    "prune": lambda m, X, y: m.prune(X=X, y=y).predict(X).tolist(),
    "refresh": lambda m, X, y: m.refresh(X, y).predict(X).tolist(),
    "split": lambda m, X, y: m.split(0, "z", X, y).predict(X).tolist(),
    "cv_predict": lambda m, X, y: hb.cv_predict(m, X, y, cp=0.1, cv=2).tolist(),
    "stability": lambda m, X, y: repr(hb.stability(m, X, y, n_trees=2, random_state=0)),
}


@pytest.fixture(scope="module")
def model():
    return hb.rpart("log(price) ~ .", DATA, xval=0, random_state=0)


@pytest.mark.parametrize("name", CALLS)
def test_either_scale_gives_the_result_of_a_logged_column(model, name):
    call, features = CALLS[name], DATA[["x", "z"]]
    expected = call(hb.rpart("price ~ .", LOGGED, xval=0, random_state=0), LOGGED, LOGGED.price)
    for X, y in (
        (DATA, DATA.price),
        (DATA, LOGGED.price),
        (pl.from_pandas(DATA), DATA.price.to_numpy(np.float32)),
        (features, LOGGED.price.rename("log(price)")),
    ):
        assert call(model, X, y) == expected
    for X, y in ((features, DATA.price), (features, LOGGED.price), (DATA, DATA.price * 2)):
        with pytest.raises(ValueError, match=r"predicts log\(price\), and y could be on either"):
            call(model, X, y)


@pytest.mark.parametrize("method", ["plot", "plot_partition"])
def test_plots_draw_the_scale_of_the_model(model, method):
    figures = pytest.importorskip("matplotlib.figure")

    def drawn(X, y):
        ax = figures.Figure().subplots()
        getattr(model, method)(X=X, y=y, ax=ax)
        colours = [c.get_array() for c in ax.collections if c.get_array() is not None]
        return [text.get_text() for text in ax.texts], [c.tolist() for c in colours]

    assert drawn(DATA, DATA.price) == drawn(DATA[["x", "z"]], LOGGED.price.rename("log(price)"))
    with pytest.raises(ValueError, match="either scale"):
        drawn(DATA[["x", "z"]], DATA.price)


def test_classes_that_are_roots():
    data = pd.DataFrame({"x": range(60), "n": np.repeat([0, 1, 4], 20)})
    assert hb.rpart("sqrt(n) ~ x", data, method="class").score(data, data.n) == 1
