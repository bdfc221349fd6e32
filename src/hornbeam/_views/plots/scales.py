"""A feature along an axis: levels by name, dates as dates."""

from __future__ import annotations

from datetime import UTC
from typing import Any

import numpy as np
from matplotlib import dates
from matplotlib.axis import Axis, XAxis
from numpy.typing import NDArray

from hornbeam._tree.schema import DATES, Feature
from hornbeam._views.plots.style import LITERAL, clipped, name_ticks
from hornbeam._views.values import level_names, level_text, zone_named

# Matplotlib's own arithmetic overflows on much larger numbers.
LARGEST = 1e300
_DAY = 86_400e6
# The years 1 to 9999, which Matplotlib can show, in days from 1970.
_FIRST_DAY, _LAST_DAY = -719_162, 2_932_896
_DURATION_UNITS = {"days": _DAY, "hours": 3_600e6, "minutes": 60e6, "seconds": 1e6}
_MOST_LEVEL_TICKS, _MOST_UPRIGHT_CHARACTERS = 30, 50
MOST_SLANTED_LEVELS = 15  # More names would touch, so they stand on end.


class Scale:
    """Places a feature's encoded values, of which ``values`` is a sample, on an axis."""

    def __init__(self, feature: Feature, values: NDArray[Any]) -> None:
        self.feature, self.levels = feature, level_names(feature)
        self.unit, self.origin, self.suffix = 1.0, 0.0, ""
        self.zone = zone_named(feature.timezone) if feature.timezone else UTC
        if feature.kind in DATES:
            self.unit, self.origin = _DAY, float(dates.date2num(np.datetime64(0, "s")))
            self.suffix = f" ({self.zone})" * bool(feature.timezone)
        elif feature.kind == "duration":
            size = np.abs(values[np.isfinite(values)]).max(initial=0)
            name = next((n for n, unit in _DURATION_UNITS.items() if size >= 3 * unit), "seconds")
            self.unit, self.suffix = _DURATION_UNITS[name], f" ({name})"

    def place(self, values: NDArray[Any]) -> NDArray[np.float64]:
        """Return the positions of encoded values."""
        places = values / self.unit
        if self.feature.kind in DATES:
            places = np.clip(places, _FIRST_DAY, _LAST_DAY)
        return places + self.origin

    def label(self, axis: Axis, prefix: str = "") -> None:
        """Name the axis and its ticks."""
        axis.set_label_text(f"{prefix}{clipped(self.feature.name)}{self.suffix}", **LITERAL)
        if self.levels:
            codes = range(0, len(self.levels), -(-len(self.levels) // _MOST_LEVEL_TICKS))
            names = [clipped(level_text(self.levels[code]), 24) for code in codes]
            length = len(names) * max(map(len, names))
            crowded = isinstance(axis, XAxis) and length > _MOST_UPRIGHT_CHARACTERS
            slant: dict[str, Any] = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
            slant = {"rotation": 90} if len(names) > MOST_SLANTED_LEVELS else slant
            name_ticks(axis, codes, names, **(slant if crowded else {}))
        elif self.feature.kind in DATES:
            locator = dates.AutoDateLocator(tz=self.zone)
            axis.set_major_locator(locator)
            axis.set_major_formatter(dates.ConciseDateFormatter(locator, tz=self.zone))
