"""A cut that a view shows sends round values where the model sends them."""

import operator
import re
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import hornbeam as hb

LOW = {"<": operator.lt, "<=": operator.le, "≤": operator.le}
PAIRS = [
    (149_990, 150_003),
    (-150_003, -149_990),
    (14_999_990, 15_000_003),
    (0.1, 0.7),  # The midpoint is just below 0.4.
    (0.1, 0.2),  # The midpoint is just above 0.15.
    (-1.1, 1.3),
    (1234.56, 1299.99),
    (0.99990001, 1.00008999),
    (1e-7 / 3, 1e-6 / 7),
    (1e22 / 3, 1e23 / 7),
    *np.sort(np.random.default_rng(0).normal(size=(8, 2)) * 1e3),
]


def views(model):
    picture = model.plot(ax=Figure().add_subplot())
    yield " ".join(text.get_text() for text in picture.texts)
    yield from (model.to_dot(), model.rules()["rule"][0], model.splits()["left"][0])
    yield model.explain([-np.inf])["condition"][0]
    # From seven digits up, a compat model's reports are R's.
    for digits in (1, 2, 4, 6) if model.compat else (1, 2, 4, 7, 12, 17):
        yield from (model.to_text(digits=digits), model.summary(digits=digits))


@pytest.mark.parametrize("compat", [None, "rpart"])
@pytest.mark.parametrize("pair", PAIRS)
def test_numbers(pair, compat):
    model = hb.DecisionTreeRegressor(compat=compat).fit(np.c_[list(pair)], [0, 1])
    middle = sum(pair) / 2
    for text in views(model):
        sign, shown = re.search(r"x0 *(<=|<|≤) *([-+.\de]+)", text).groups()
        step = Decimal(1).scaleb(Decimal(shown).as_tuple().exponent)
        values = [*pair, *(float(Decimal(shown) + k * step) for k in (-1, 0, 1))]
        values += [float(f"{middle:.{k}e}") for k in range(len(Decimal(shown).as_tuple().digits))]
        values += [np.floor(middle), np.ceil(middle)] * bool(abs(middle) < 1e15)
        is_low = [LOW[sign](value, float(shown)) for value in values]
        assert is_low == (model.predict(np.c_[values]) == 0).tolist(), (text, values)


@pytest.mark.parametrize("compat", [None, "rpart"])
@pytest.mark.parametrize("kind", [pd.Timestamp, pd.Timedelta])
@pytest.mark.parametrize("unit", ["s", "ms"])
def test_times(compat, kind, unit):
    ends = [kind(ticks, unit=unit) for ticks in (1_234_567, 987_654_322)]
    model = hb.DecisionTreeRegressor(compat=compat).fit(pd.DataFrame({"x": ends}), [0, 1])
    _, sign, shown = model.rules()["rule"][0].split(" ", 2)
    near = pd.DataFrame({"x": kind(shown) + pd.to_timedelta([-1, 0, 1], unit)})
    assert LOW[sign](near.x, kind(shown)).tolist() == (model.predict(near) == 0).tolist()


def test_tables_and_the_profile_show_thresholds_in_full():
    x, y = np.array([14_999_990, 15_000_003]), [0.0, 1.0]
    model, profile = hb.DecisionTreeRegressor().fit(x[:, None], y), hb.split_profile(x, y)
    for table in (model.nodes(), model.splits(), profile):
        assert "14999996.5" in repr(table) and ">14999996.5<" in table._repr_html_()
    legend = hb.split_profile(x * 1e4 + 1, y).plot(Figure().add_subplot()).get_legend()
    assert legend.get_texts()[0].get_text() == "best: 149999965001"


@pytest.mark.parametrize("zone", ["America/New_York", "dateutil/Asia/Kolkata", "-03:30", "UTC"])
@pytest.mark.parametrize("month", [1, 7])
def test_a_zoned_time_is_shown_in_its_zone(zone, month):
    times = pd.date_range(f"2024-{month}-10 09:00", periods=2, freq="2h", tz=zone)
    model = hb.DecisionTreeRegressor().fit(pd.DataFrame({"x": times}), [0, 1])
    shown = model.rules()["rule"][0].removeprefix("x <= ")
    assert shown.startswith(f"2024-0{month}-10 10:00") and pd.Timestamp(shown) == times.mean()
