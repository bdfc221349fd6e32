"""Named columns that print neatly, in a terminal and in a notebook."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from html import escape
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hornbeam._tree.model import Model
from hornbeam._tree.schema import TEMPORAL, Feature
from hornbeam._views.values import DIGITS, Printout, cut_text, one_line, padded, short_numbers

MAX_ROWS_SHOWN = 60
_ROWS_AT_EACH_END = 10
_NUMBER = Feature("x")


class Table(dict[str, NDArray[Any]]):
    """A dict from column names to one-dimensional arrays of equal length.

    ``table["name"]`` is a NumPy array and `to_pandas` or `to_polars` a data frame. A long table
    prints its first and last rows; `to_text` gives them all.

    Parameters
    ----------
    columns : mapping of str to array-like
    """

    def __init__(self, columns: Mapping[str, ArrayLike]) -> None:
        super().__init__({name: _as_column(values) for name, values in columns.items()})
        shapes = {column.shape for column in self.values()}
        if len(shapes) > 1 or any(len(shape) != 1 for shape in shapes):
            raise ValueError(f"columns must be 1-D and equally long, got shapes {sorted(shapes)}.")

    @property
    def n_rows(self) -> int:
        """Number of rows. As for any dict, ``len`` counts the columns."""
        return len(next(iter(self.values()), ()))

    def to_pandas(self) -> Any:
        """Return a copy as a pandas data frame."""
        import pandas

        return pandas.DataFrame(self)

    def to_polars(self) -> Any:
        """Return a copy as a polars data frame. An ``r_node`` beyond 128 bits is null."""
        import polars

        # From a list polars infers a type, where an array of objects would stay opaque.
        columns = {k: v.tolist() if v.dtype == object else v.copy() for k, v in self.items()}
        return polars.DataFrame(columns, strict=False)

    def to_text(self, max_rows: int | None = None) -> str:
        """Return the table as aligned text, leaving out the middle if it exceeds ``max_rows``."""
        aligned = []
        for (name, column), cells in zip(self.items(), self._cells(max_rows), strict=True):
            cells = [one_line(cell) for cell in (name, *cells)]
            aligned.append(padded(cells, right=_is_numeric(column)))
        lines = ["  ".join(row).rstrip() for row in zip(*aligned, strict=True)]
        if max_rows is not None and self.n_rows > max_rows:
            lines.append(f"[{self.n_rows} rows]")
        return Printout("\n".join(lines))

    def __repr__(self) -> str:
        return str(self.to_text(MAX_ROWS_SHOWN))

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        # IPython would otherwise print this as it does any dict.
        printer.text(repr(self))

    def _repr_html_(self) -> str:
        sides = ["right" if _is_numeric(column) else "left" for column in self.values()]

        def row(tag: str, cells: Sequence[str]) -> str:
            parts = (
                f'<{tag} style="text-align: {side}">{escape(cell)}</{tag}>'
                for side, cell in zip(sides, cells, strict=True)
            )
            return f"<tr>{''.join(parts)}</tr>"

        rows = zip(*self._cells(MAX_ROWS_SHOWN), strict=True)
        body = "\n".join(row("td", cells) for cells in rows)
        note = f"<p>{self.n_rows} rows</p>" if self.n_rows > MAX_ROWS_SHOWN else ""
        # These classes keep MathJax from reading dollar signs in names as mathematics.
        return (
            '<table class="tex2jax_ignore mathjax_ignore">\n'
            f"<thead>{row('th', list(self))}</thead>\n<tbody>\n{body}\n</tbody>\n</table>{note}"
        )

    def _cells(self, max_rows: int | None) -> list[list[str]]:
        if max_rows is None or self.n_rows <= max_rows:
            return [self._texts(name, slice(None)) for name in self]
        n = min(_ROWS_AT_EACH_END, max_rows // 2)
        first, last = slice(n), slice(self.n_rows - n, None)
        return [[*self._texts(name, first), "...", *self._texts(name, last)] for name in self]

    def _texts(self, name: str, rows: slice) -> list[str]:
        values = self[name][rows]
        if name.startswith("threshold"):
            return [_cut(value) if isinstance(value, float) else _text(value) for value in values]
        if values.dtype.kind == "f":
            return short_numbers(values.tolist(), DIGITS)
        return list(map(_text, values))


class CutTable(Table):
    """A table whose ``threshold`` prints as a model's reports write it for each ``feature``."""

    def __init__(self, columns: Mapping[str, ArrayLike], model: Model) -> None:
        super().__init__(columns)
        self._is_strict = model.compat
        features = () if model.schema.numeric else model.schema.features
        self._times = {feature.name: feature for feature in features if feature.kind in TEMPORAL}

    def _texts(self, name: str, rows: slice) -> list[str]:
        if name != "threshold" or "feature" not in self:
            return super()._texts(name, rows)
        pairs = zip(self[name][rows].tolist(), self["feature"][rows], strict=True)
        return [_cut(cut, self._times.get(of, _NUMBER), self._is_strict) for cut, of in pairs]


def _text(value: Any) -> str:
    if isinstance(value, float | np.floating):
        return short_numbers([float(value)], DIGITS)[0]
    return "" if value is None else str(value)


def _cut(threshold: float, feature: Feature = _NUMBER, is_strict: bool = False) -> str:
    """Write a threshold, or R's cut just above it, so that round values keep their side."""
    cut = math.nextafter(threshold, math.inf) if is_strict else float(threshold)
    return cut_text(feature, cut + 0.0, -math.inf, math.inf, is_strict)


def _as_column(values: ArrayLike) -> NDArray[Any]:
    # A fixed-width string array would pad every cell to the longest.
    if isinstance(values, list) and any(isinstance(value, str) for value in values):
        return np.array(values, object)
    return np.asarray(values)


def _is_numeric(column: NDArray[Any]) -> bool:
    return column.dtype.kind in "iuf"
