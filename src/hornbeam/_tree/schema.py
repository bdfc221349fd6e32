"""What a model knows about its features."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

Kind = Literal["number", "boolean", "date", "datetime", "duration", "ordered", "category"]
NUMERIC = ("number", "boolean")
DATES = ("date", "datetime")
TEMPORAL = (*DATES, "duration")
CATEGORICAL = ("ordered", "category")


@dataclass(frozen=True)
class Feature:
    """One column, and how its values are encoded as numbers.

    Booleans are 0 and 1. Dates and datetimes are microseconds since 1970 (in UTC, if there is a
    ``timezone``), and durations are microseconds. The two categorical kinds hold indices into
    ``levels``, which are plain Python values: "ordered" splits by threshold, "category" by subset.
    """

    name: str
    kind: Kind = "number"
    levels: tuple[Any, ...] = ()
    timezone: str | None = None

    @cached_property
    def code_of(self) -> dict[Any, int]:
        """The index of each level."""
        return {level: code for code, level in enumerate(self.levels)}

    def codes_by(self, key: Callable[[Any], Any]) -> dict[Any, int]:
        """Return the index of the level that has each key, or -1 if several do. None is no key."""
        # Read once: on its first use, another thread may replace `_indexes`.
        if (index := self._indexes.get(key)) is None:
            index = {}
            for code, found in enumerate(map(key, self.levels)):
                index[found] = -1 if found in index else code
            index.pop(None, None)
            self._indexes[key] = index
        return index

    @cached_property
    def _indexes(self) -> dict[Callable[[Any], Any], dict[Any, int]]:
        return {}


class Numbered(Sequence[Feature]):
    """Numeric features x0, x1, ..., made on demand: a sparse matrix may have millions."""

    def __init__(self, n_features: int) -> None:
        self._numbers = range(n_features)

    def __len__(self) -> int:
        return len(self._numbers)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return tuple(Feature(f"x{number}") for number in self._numbers[index])
        return Feature(f"x{self._numbers[index]}")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and tuple(self) == tuple(other)

    def __hash__(self) -> int:
        return hash(tuple(self))


@dataclass(frozen=True)
class Schema:
    """The features in order. Unless ``named``, they are x0, x1, ... and match by position."""

    features: Sequence[Feature]
    named: bool

    @cached_property
    def n_features(self) -> int:
        """The number of features."""
        return len(self.features)

    @cached_property
    def names(self) -> list[str]:
        """The features' names."""
        return [feature.name for feature in self.features]

    @cached_property
    def numeric(self) -> bool:
        """Whether every feature takes numbers as they are."""
        if isinstance(self.features, Numbered):
            return True
        return all(feature.kind in NUMERIC for feature in self.features)

    @cached_property
    def n_levels(self) -> NDArray[np.int32]:
        """Levels of each feature that splits by subset; 0 for the rest."""
        if self.numeric:
            return np.zeros(len(self.features), np.int32)
        counts = [max(len(f.levels), 1) if f.kind == "category" else 0 for f in self.features]
        return np.array(counts, np.int32)


@lru_cache(maxsize=32)
def numbered_schema(n_features: int) -> Schema:
    """Return the schema of a plain numeric matrix."""
    return Schema(Numbered(n_features), named=False)
