"""The cut that a user asks for, in the terms of the encoded feature."""

from __future__ import annotations

import math
from reprlib import repr as brief
from typing import Any

import numpy as np

from hornbeam._api.checks import invalid
from hornbeam._data.arrays import as_objects, read_array
from hornbeam._data.labels import plain_labels
from hornbeam._data.matching import find_levels, match_values
from hornbeam._fit.edit.stumps import Cut
from hornbeam._tree.schema import CATEGORICAL, Feature

_FORMS = {
    "number": "a number",
    "date": "a date, or ISO 8601 text such as '2024-01-31'",
    "datetime": "a time without a zone, or ISO 8601 text such as '2024-01-31 12:00'",
    "zoned": "a time with a zone, or ISO 8601 text such as '2024-01-31 12:00+01:00'",
    "duration": "a timedelta",
}


def encode_cut(cut: Any, feature: Feature, compat: bool) -> Cut:
    """Read a threshold, a time, a level or a set of levels. Under ``compat`` a cut goes right."""
    is_many = np.iterable(cut) and not isinstance(cut, str | bytes)
    values = list(cut) if is_many else [cut]
    if feature.kind in CATEGORICAL:
        return _of_levels(values, feature, is_many)
    if feature.kind == "boolean":
        return _of_levels(values, Feature(feature.name, "ordered", (False, True)), True)
    if is_many or math.isnan(threshold := _encoded(cut, feature)):
        wanted = _FORMS["zoned" if feature.timezone else feature.kind]
        raise invalid("cut", cut, f"one value of {feature.name!r}: {wanted}")
    is_strict = compat and threshold < math.inf
    return math.nextafter(threshold, -math.inf) if is_strict else threshold


def _encoded(cut: Any, feature: Feature) -> float:
    """Return a cut as the feature's values are encoded, or NaN if it cannot be one of them."""
    try:
        return float(match_values(read_array(as_objects([cut]), "cut"), feature, "cut")[0])
    except (TypeError, ValueError):
        return math.nan


def _of_levels(labels: list[Any], feature: Feature, is_set: bool) -> Cut:
    found = find_levels(plain_labels(labels), feature)
    if not len(found) or found.min() < 0:
        wrong = labels[found.argmin()] if labels else labels
        raise invalid(
            "cut", wrong, f"among the levels of {feature.name!r}, {brief(feature.levels)}"
        )
    is_named = np.isin(np.arange(len(feature.levels)), found)
    if feature.kind == "category":
        return is_named
    steps = np.flatnonzero(np.diff(is_named)) if is_set else found
    if len(steps) != 1:
        wanted = f"one level of the ordered {feature.name!r}, or all levels on one side of a cut"
        raise invalid("cut", labels, wanted)
    return float(steps[0] + 0.5)
