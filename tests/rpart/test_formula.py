"""Formulas name columns, in R's order, and anything else is explained."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hornbeam._api.formula import parse_formula

NAMES = ["y", "a", "Sepal.Length", "two words", "a`b", "größe"]


@pytest.mark.parametrize(
    ("formula", "response", "function", "predictors"),
    [
        ("y ~ .", [0], None, [1, 2, 3, 4, 5]),
        ("a~größe+\n y", [1], None, [5, 0]),
        ("y ~ . - a - Sepal.Length", [0], None, [3, 4, 5]),
        ("y ~ größe + . - a + a", [0], None, [5, 2, 3, 4, 1]),
        ("y ~ a + a - y", [0], None, [1]),
        ("`two words` ~ `a\\`b` + `a`", [3], None, [4, 1]),
        ("cbind(a, y) ~ .", [1, 0], "cbind", [2, 3, 4, 5]),
        ("Surv(`two words`, y) ~ a", [3, 0], "Surv", [1]),
        ("log(y) ~ .", [0], "log", [1, 2, 3, 4, 5]),
        ("sqrt( `two words` ) ~ y", [3], "sqrt", [0]),
        ("as.factor(y) ~ a", [0], "factor", [1]),
    ],
)
def test_formulas(formula, response, function, predictors):
    assert parse_formula(formula, NAMES)[:3] == (response, function, predictors)


@pytest.mark.parametrize(
    ("formula", "predictors", "removed", "factors"),
    [
        ("y ~ factor(a) + größe + as.factor(`two words`)", [1, 5, 3], [], [1, 3]),
        ("y ~ . - a + factor(a) - größe", [2, 3, 4, 1], [5], [1]),
        ("y ~ . + factor(a)", [1, 2, 3, 4, 5], [], [1]),
        ("y ~ a + factor(a) - factor(a)", [1], [], []),
    ],
)
def test_factors(formula, predictors, removed, factors):
    assert parse_formula(formula, NAMES)[2:] == (predictors, removed, factors)


def test_a_column_may_have_the_name_of_a_function():
    assert parse_formula("log ~ factor", ["factor", "log"]) == ([1], None, [0], [], [])
    assert parse_formula("log(log) ~ factor(factor)", ["factor", "log"]).factors == [0]


def test_a_dot_in_backticks_is_a_column():
    assert parse_formula("y ~ `.`", ["y", "a", "."]).predictors == [2]


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y", "exactly one '~'"),
        ("y ~ a ~ a", "exactly one '~'"),
        ("~ a", "left side"),
        (". ~ a", "left side"),
        ("exp(y) ~ a", "Add anything computed to data"),
        ("Surv(a, y, größe) ~ .", "left side"),
        ("log(y + 1) ~ a", "left side"),
        ("log(y, a) ~ .", "left side"),
        ("cbind(y) ~ a", "left side"),
        ("log(sqrt(y)) ~ a", "left side"),
        ("y ~ factor(a, größe)", "takes one column"),
        ("y ~ factor(.)", "takes one column"),
        ("y ~ factor(log(a))", "takes one column"),
        ("y ~ factor(zzz)", "not a column of data"),
        ("log(y) ~ factor(y)", "both sides"),
        ("y ~", "must end with a column"),
        ("y ~ a +", "must end with a column"),
        ("y ~ a * größe", "finds interactions"),
        ("y ~ log(a)", r"calls log\(\)"),
        ("y ~ a + offset(a)", "cbind"),
        ("y ~ print('x')", "only names columns"),
        ("y ~ two words", "backticks"),
        ("y ~ `a", "unexpected"),
        ("y ~ . - 1", "no intercept"),
        ("y ~ sepal.lenght", "Did you mean 'Sepal.Length'"),
        ("y ~ . - zzz", "'zzz', which is not a column of data. Its columns are 'y', 'a'"),
        ("y ~ y + a", "both sides"),
        ("y ~ a - a", "no predictor"),
    ],
)
def test_mistakes_say_what_to_do(formula, message):
    with pytest.raises(ValueError, match=message):
        parse_formula(formula, NAMES)


def test_repeated_columns_matter_only_if_named():
    assert parse_formula("y ~ a", ["y", "a", "b", "b"]).predictors == [1]
    with pytest.raises(ValueError, match="several columns named 'b'"):
        parse_formula("y ~ .", ["y", "a", "b", "b"])


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(st.text(), min_size=2, max_size=2, unique=True))
def test_any_name_can_be_written_in_backticks(names):
    left, right = (name.replace("\\", "\\\\").replace("`", "\\`") for name in names)
    assert parse_formula(f"`{left}` ~ `{right}`", names)[:3] == ([0], None, [1])
