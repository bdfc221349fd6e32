"""The reports equal R's, character for character."""

from pathlib import Path

import pandas as pd
import pytest

import hornbeam as hb
from hornbeam._views.reports.formats import common, name_vector, rounded

RECORDED = Path(__file__).parent / "recorded"


@pytest.mark.parametrize(
    ("name", "response", "options"),
    [
        ("anova", "spend", {}),
        ("class", "tier", {"parms": {"split": "information"}}),
        ("poisson", "cbind(years, claims)", {}),
    ],
)
def test_reports_equal_those_recorded_from_r(name, response, options):
    frame = pd.read_csv(RECORDED / "data.csv")
    fit = hb.rpart(f"{response} ~ age + Income + region", frame, xval=0, maxdepth=2, **options)
    text = f"{fit.to_text()}\n{fit.cp_table()}\n{fit.summary()}\n"
    assert text == (RECORDED / f"{name}.txt").read_text()


@pytest.mark.parametrize(
    ("values", "texts"),
    [
        ([1, 10.5, 100], ["  1.0", " 10.5", "100.0"]),
        ([100000], ["1e+05"]),
        ([123456], ["123456"]),
        ([0.0001, 0.5], ["1e-04", "5e-01"]),
        ([-1.5, 0], ["-1.5", " 0.0"]),
        ([float("nan"), float("inf"), 2.25], [" NaN", " Inf", "2.25"]),
    ],
)
def test_numbers_are_formatted_as_r_formats_them(values, texts):
    assert common(values, 7) == texts


def test_rounding_comes_before_the_common_decimals():
    assert rounded([15743.4623, 7736.5912], 7) == ["15743.460", " 7736.591"]


def test_names_wrap_at_eighty_columns():
    lines = name_vector([f"feature_{k:02}" for k in range(12)])
    assert [line[:5] for line in lines] == [" [1] ", " [7] "]
    assert max(map(len, lines)) <= 80
