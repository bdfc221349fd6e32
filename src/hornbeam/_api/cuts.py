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
from hornbeam._fit.edit.stumps import Division
from hornbeam._tree.schema import CATEGORICAL, Feature


def division_of(cut: Any, feature: Feature, compat: bool) -> Division:
    """Read a threshold, a time, a level or a set of levels. Under ``compat`` a cut goes right."""
    is_many = np.iterable(cut) and not isinstance(cut, str | bytes)
    if feature.kind in CATEGORICAL:
        return _of_levels(list(cut) if is_many else [cut], feature, is_many)
    if feature.kind == "boolean":
        return _of_levels(
            list(cut) if is_many else [cut], Feature(feature.name, "ordered", (False, True)), True
        )
    wanted = f"one value of {feature.name!r}, which is no category"
    if is_many:
        raise invalid("cut", cut, wanted)
    column = read_array(as_objects([cut]), "cut")
    threshold = float(match_values(column, feature, f"The cut {brief(cut)} of {feature.name!r}")[0])
    if math.isnan(threshold):
        raise invalid("cut", cut, wanted)
    return Division(
        math.nextafter(threshold, -math.inf) if compat and threshold < math.inf else threshold
    )


def _of_levels(labels: list[Any], feature: Feature, is_set: bool) -> Division:
    found = find_levels(plain_labels(labels), feature)
    if not len(found) or found.min() < 0:
        wrong = labels[found.argmin()] if labels else labels
        raise invalid(
            "cut", wrong, f"among the levels of {feature.name!r}, {brief(feature.levels)}"
        )
    codes = np.arange(len(feature.levels), dtype=np.int32)
    is_named = np.isin(codes, found)
    if feature.kind == "category":
        return Division(codes=codes, goes_left=is_named)
    steps = np.flatnonzero(np.diff(is_named)) if is_set else found
    if len(steps) != 1:
        wanted = f"one level of the ordered {feature.name!r}, or all levels on one side of a cut"
        raise invalid("cut", labels, wanted)
    return Division(steps[0] + 0.5)
