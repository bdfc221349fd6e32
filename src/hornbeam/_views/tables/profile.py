"""The gain at every threshold of one feature."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from numpy.typing import ArrayLike

from hornbeam._views.tables.table import Table


class SplitProfile(Table):
    """A table with the columns ``threshold``, ``gain`` and ``n_left``, of the feature `name`."""

    def __init__(self, columns: Mapping[str, ArrayLike], name: str = "x") -> None:
        super().__init__(columns)
        self.name = name

    def plot(self, ax: Any = None) -> Any:
        """Draw the gain against the threshold, on `ax` or a new figure, and return the axes."""
        from hornbeam._views.plots.profile import plot_profile

        return plot_profile(self["threshold"], self["gain"], self.name, ax=ax)
