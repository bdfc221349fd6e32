"""The names that ``y`` gives its columns."""

from __future__ import annotations

from typing import Any

from hornbeam._data.tables import Source, to_table


def target_names(y: Any) -> tuple[str, ...]:
    """Return the name of each column of a valid ``y``, or nothing unless all are named by text."""
    if isinstance(y, Source) or hasattr(type(y), "columns"):
        names = to_table(y, "y").labels or []
    elif fields := getattr(getattr(y, "dtype", None), "names", None):
        # scikit-survival has the status before the time.
        names = sorted(fields, key=lambda field: y.dtype[field].kind == "b")
    else:
        names = [getattr(y, "name", None)]
    return tuple(map(str, names)) if all(isinstance(name, str) and name for name in names) else ()
