"""The table of pruned sizes: R's ``printcp``."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from hornbeam._tree.model import Model
from hornbeam._views.reports.formats import common, count_line, name_vector
from hornbeam._views.tables.table import Table
from hornbeam._views.values import DIGITS, one_line, padded, short_numbers

_DIGITS = 5
_HEADINGS = {
    "cp": "CP",
    "n_splits": "nsplit",
    "rel_error": "rel error",
    "cv_error": "xerror",
    "cv_std": "xstd",
}
# A split of zero gain has a complexity of 1e-100 or less. This takes in geometric means with it.
_NEGLIGIBLE_CP = 1e-50


def shown_cp(cp: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return complexities as they are written: 0 for the token ones of splits that gain nothing."""
    return np.where(np.abs(cp) <= _NEGLIGIBLE_CP, 0.0, cp)


class CpTable(Table):
    """A table with one row per pruned size, whose ``str`` is R's ``printcp`` report."""

    heading: tuple[str, ...] = ()

    def __str__(self) -> str:
        return "\n".join([*self.heading, *self.r_lines(_DIGITS)])

    def r_lines(self, digits: int, max_rows: int | None = None) -> list[str]:
        """Return the first rows under R's headings, numbered from 1."""
        columns = []
        for name, values in self.items():
            cells = common(
                (shown_cp(values) if name == "cp" else values)[:max_rows].tolist(), digits
            )
            columns.append(padded([_HEADINGS.get(name, name), *cells], right=True))
        numbers = padded(["", *map(str, range(1, len(columns[0])))])
        return [" ".join(cells) for cells in zip(numbers, *columns, strict=True)]

    def _texts(self, name: str, rows: slice) -> list[str]:
        if name == "cp":
            return short_numbers(shown_cp(self[name][rows]).tolist(), DIGITS)
        return super()._texts(name, rows)


def cp_table(model: Model) -> CpTable:
    """Tabulate the model's pruning path."""
    columns = {name: getattr(model.path, name) for name in _HEADINGS}
    table = CpTable({name: v.copy() for name, v in columns.items() if v is not None})
    table.heading = _heading(model)
    return table


def _heading(model: Model) -> tuple[str, ...]:
    tree, response = model.tree, model.response
    used = [one_line(model.schema.names[j]) for j in np.unique(tree.feature[tree.inner])]
    risk, n_rows = float(tree.absolute(tree.risk[0])), tree.n_node_samples[0]
    (total,), (mean,) = common([risk], _DIGITS), common([risk / n_rows], _DIGITS)
    n_splits = tree.n_leaves - 1
    is_selected = not model.compat and n_splits < model.path.n_splits.item(-1)
    by_impurity = bool(response.classes) and response.prune_by != "error"
    measure = f" ({response.criterion.name})" * by_impurity
    return (
        "",
        f"{response.criterion.title} tree:",
        "Variables actually used in tree construction:",
        *name_vector(sorted(used, key=lambda name: (name.casefold(), name.swapcase()))),
        "",
        f"Root node error: {total}/{n_rows} = {mean}{measure}",
        "",
        count_line(model),
        *[f"This tree has nsplit = {n_splits}."] * is_selected,
        "",
    )
