"""The data, with the tree's steps over one feature or its regions over two."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import ListedColormap, Normalize
from matplotlib.lines import Line2D
from numpy.typing import NDArray

from hornbeam._data.decoding import column_values
from hornbeam._tree.matrix import Matrix
from hornbeam._tree.model import Model
from hornbeam._views.plots.scales import LARGEST, Scale
from hornbeam._views.plots.style import (
    GREY,
    INK,
    ORANGE,
    ClassColours,
    add_legend,
    chart_axes,
    tint,
)
from hornbeam._views.plots.surface import Floats, cell_edges, surface

_MOST_POINTS = 5000
# More borders than this would hide the regions.
_MOST_BORDERS = 5000
# Cells along an axis. Regions cost leaves times cells, so a huge tree gets a coarser grid.
_FINE, _COARSE, _MANY_LEAVES = 400, 120, 5000
_JITTER = 0.3


def plot_partition(
    model: Model, matrix: Matrix, y: NDArray[Any], columns: list[int], output: int, ax: Axes | None
) -> Axes:
    """Draw encoded rows and their targets (numbers, or class indices) with the predictions."""
    values = np.array([column_values(matrix, column) for column in columns])
    rows = _drawable_rows(model, columns, values, y)
    n_cells = _COARSE if len(columns) == 2 and model.tree.n_leaves > _MANY_LEAVES else _FINE
    edges = [cell_edges(model, j, v[rows], n_cells) for j, v in zip(columns, values, strict=True)]
    random = np.random.default_rng(0)
    shown = random.choice(rows, min(len(rows), _MOST_POINTS), replace=False)
    scales = [Scale(model.schema.features[j], v) for j, v in zip(columns, values, strict=True)]
    points = [
        scale.place(v[shown]) + bool(scale.levels) * random.uniform(-_JITTER, _JITTER, len(shown))
        for scale, v in zip(scales, values, strict=True)
    ]
    ax = chart_axes(ax, 7.0, 4.6)
    places = [scale.place(edge) for scale, edge in zip(scales, edges, strict=True)]
    palette = ClassColours(model, output) if model.response.classes else None
    grid = surface(model, columns, edges, _node_table(model, output, palette, len(columns)))
    if len(columns) == 1:
        _draw_steps(ax, places[0], grid, points[0], y[shown], palette)
    else:
        _draw_regions(ax, places, grid, points, y[shown], palette)
        scales[1].label(ax.yaxis)
    scales[0].label(ax.xaxis)
    ax.set_xlim(places[0][0], places[0][-1])
    if palette:
        handles = [Line2D([], [], marker="o", ls="", color=colour) for colour in palette.colours]
        add_legend(ax, handles, palette.names, loc="upper left", bbox_to_anchor=(1, 1))
    notes = [f"{len(shown):,} of {len(y):,} rows shown"] * (len(shown) < len(y))
    if not np.isin(model.tree.feature[~model.tree.is_leaf], columns).all():
        notes.append("predictions averaged over the other features")
    ax.set_title("; ".join(notes), loc="left", fontsize="small", color=INK)
    return ax


def _drawable_rows(
    model: Model, columns: list[int], values: Floats, y: NDArray[Any]
) -> NDArray[np.intp]:
    if max(np.abs(y).max(), np.abs(model.tree.value).max()) > LARGEST:
        raise ValueError(f"Targets beyond {LARGEST:g} in size cannot be drawn; rescale y.")
    drawable = (np.abs(values) <= LARGEST).all(axis=0)
    rows = np.flatnonzero(drawable & (y >= 0 if model.response.classes else True))
    if not len(rows):
        names = " and ".join(repr(model.schema.names[column]) for column in columns)
        raise ValueError(
            f"No row has a known y and a finite {names} of at most {LARGEST:g} in size; rescale, "
            "or choose other features."
        )
    return rows


def _node_table(model: Model, output: int, palette: ClassColours | None, n_axes: int) -> Floats:
    """Return what to average. For regions, the last column tells one node from another."""
    tree = model.tree
    if palette is None:
        table = tree.value[:, output, :1]
    elif n_axes == 1:
        table = palette.shares(tree.value[:, output])
    else:
        table = np.eye(len(palette.groups))[palette.group_of[tree.label[:, output]]]
    return table if n_axes == 1 else np.column_stack([table, np.arange(tree.node_count)])


def _draw_steps(
    ax: Axes, edges: Floats, grid: Floats, x: Floats, y: NDArray[Any], palette: ClassColours | None
) -> None:
    if palette is None:
        ax.scatter(x, y, _point_area(len(x)), GREY, alpha=0.6, linewidths=0)
        ax.stairs(grid[:, 0], edges, baseline=None, color=ORANGE, linewidth=2)
        ax.set_ylabel("target")
        return
    groups = palette.group_of[y]
    for group, colour in enumerate(palette.colours):
        ax.stairs(grid[:, group], edges, baseline=None, color=colour, linewidth=2)
        own = x[groups == group]
        ax.plot(own, np.full(len(own), -0.07 - 0.045 * group), "|", color=colour, alpha=0.6)
    ax.set_yticks(np.linspace(0, 1, 6))
    ax.set_ylabel("probability")


def _draw_regions(
    ax: Axes,
    edges: Sequence[Floats],
    grid: Floats,
    points: Sequence[Floats],
    y: NDArray[Any],
    palette: ClassColours | None,
) -> None:
    dots: dict[str, Any] = {"s": _point_area(len(y)), "linewidths": 0.4, "zorder": 3}
    if palette is None:
        norm = Normalize(min(y.min(), grid[..., 0].min()), max(y.max(), grid[..., 0].max()))
        ax.pcolormesh(*edges, grid[..., 0].T, norm=norm, cmap="viridis")
        drawn = ax.scatter(points[0], points[1], c=y, norm=norm, cmap="viridis", ec="white", **dots)
        ax.figure.colorbar(drawn, ax=ax, label="target and prediction")
    else:
        tints = ListedColormap([tint(colour, 0.25) for colour in palette.colours])
        groups = grid[..., :-1].argmax(-1).T
        ax.pcolormesh(*edges, groups, cmap=tints, vmin=-0.5, vmax=tints.N - 0.5)
        colours = np.array(palette.colours)[palette.group_of[y]]
        ax.scatter(points[0], points[1], c=colours, ec="white", **dots)
    borders = _borders(edges[0], edges[1], grid[..., -1])
    if len(borders) <= _MOST_BORDERS:
        ax.add_collection(LineCollection(list(borders), colors=INK, linewidths=0.7, zorder=2))
    ax.set_ylim(edges[1][0], edges[1][-1])


def _borders(x: Floats, y: Floats, regions: Floats) -> Floats:
    """Return the segments between neighbouring cells that belong to different regions."""
    i, j = np.nonzero(regions[1:] != regions[:-1])
    upright = np.array([[x[i + 1], y[j]], [x[i + 1], y[j + 1]]])
    i, j = np.nonzero(regions[:, 1:] != regions[:, :-1])
    level = np.array([[x[i], y[j + 1]], [x[i + 1], y[j + 1]]])
    return np.concatenate([upright, level], axis=2).transpose(2, 0, 1)


def _point_area(n_points: int) -> float:
    return float(np.clip(12_000 / n_points, 6, 26))
