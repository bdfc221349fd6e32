"""What a model knows about its features."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

Kind = Literal["number", "boolean", "date", "datetime", "duration", "ordered", "category"]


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


@dataclass(frozen=True)
class Schema:
    """The features in order. Unless ``named``, they are x0, x1, ... and match by position."""

    features: tuple[Feature, ...]
    named: bool

    @cached_property
    def names(self) -> list[str]:
        """The features' names."""
        return [feature.name for feature in self.features]

    @cached_property
    def n_levels(self) -> NDArray[np.int32]:
        """Levels of each feature that splits by subset; 0 for the rest."""
        counts = [max(len(f.levels), 1) if f.kind == "category" else 0 for f in self.features]
        return np.array(counts, np.int32)
