"""What an editor reads without running anything. `mypy` checks the programs in tests/typing."""

import ast
import inspect
import re
from typing import get_args

import pytest

import hornbeam as hb
from hornbeam._api import options
from hornbeam._tree.criteria import FOR_CLASSES, FOR_NUMBERS
from hornbeam._views.exports.dialects import DIALECTS

ESTIMATORS = hb.DecisionTreeRegressor, hb.DecisionTreeClassifier


def written_docstring(thing):
    return ast.get_docstring(ast.parse(inspect.getsource(thing)).body[0])


def entries(estimator):
    """Return the text of each parameter, in order."""
    section = written_docstring(estimator).split("----------\n")[1].split("\n\n")[0]
    return dict(re.findall(r"(?m)^(\w+) : (.*(?:\n    .*)+)", section))


@pytest.mark.parametrize("name", hb.__all__)
def test_the_docstring_is_in_the_source(name):
    assert written_docstring(getattr(hb, name)) == inspect.getdoc(getattr(hb, name))


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_every_parameter_is_described_with_its_default(estimator):
    parameters, texts = inspect.signature(estimator).parameters, entries(estimator)
    assert list(texts) == list(parameters)
    for name, parameter in parameters.items():
        default = repr(parameter.default).replace("'", '"')
        ending = "optional" if parameter.default is None else f"default={default}"
        assert texts[name].splitlines()[0].endswith(ending)


def test_the_estimators_declare_and_describe_shared_parameters_alike():
    (first, first_texts), (second, second_texts) = (
        (inspect.signature(estimator).parameters, entries(estimator)) for estimator in ESTIMATORS
    )
    shared = first.keys() & second.keys() - {"criterion"}
    assert len(shared) > 20
    for name in shared:
        assert (first[name], first_texts[name]) == (second[name], second_texts[name])


@pytest.mark.parametrize(
    ("literal", "table"),
    [
        (options.NumberCriterion, FOR_NUMBERS),
        (options.ClassCriterion, FOR_CLASSES),
        (options.SqlDialect, DIALECTS),
    ],
)
def test_a_literal_lists_what_its_table_holds(literal, table):
    assert set(get_args(literal)) == set(table)
