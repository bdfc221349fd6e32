"""The data, with the tree's steps over one feature or its regions over two."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.collections import LineCollection
from matplotlib.colors import Colormap, ListedColormap, Normalize, to_rgb
from matplotlib.lines import Line2D
from matplotlib.ticker import PercentFormatter
from numpy.typing import NDArray

from hornbeam._tree.model import Model
from hornbeam._views.captions import Focus, figures_of, target_name, title_of
from hornbeam._views.colours import ClassColours, Colour, tint
from hornbeam._views.outcome import class_names
from hornbeam._views.plots.scales import LARGEST, MOST_SLANTED_LEVELS, Scale
from hornbeam._views.plots.style import (
    BLUE,
    GREY,
    INK,
    LITERAL,
    ORANGE,
    add_legend,
    chart_axes,
    class_colours,
    clipped,
    shades_of,
)
from hornbeam._views.plots.surface import Floats, cell_edges, surface

_MOST_POINTS = 5000
# More borders than this would hide the regions.
_MOST_BORDERS = 5000
# Cells along an axis. Regions cost leaves times cells, so a huge tree gets a coarser grid.
_FINE, _COARSE, _MANY_LEAVES = 400, 120, 5000
_JITTER, _FEW_LEVELS = 0.3, 5
_LONGEST_LABEL, _RARE = 56, 0.15
_RUG_HEIGHT = 0.045  # Of one row of ticks, as a share of the range of the steps.


class _Groups(NamedTuple):
    """The group of each drawn row, and the colour and name of each group."""

    of_row: NDArray[np.intp]
    colours: list[Colour]
    names: list[str]


def plot_partition(
    model: Model,
    values: Floats,
    y: NDArray[Any],
    columns: list[int],
    focus: Focus,
    palette: Colormap | None,
    ax: Axes | None,
) -> Axes:
    """Draw some columns' encoded values, their targets (numbers or class indices) and the tree."""
    rows = _drawable_rows(model, columns, values, y)
    n_cells = _COARSE if len(columns) == 2 and model.tree.n_leaves > _MANY_LEAVES else _FINE
    edges = [cell_edges(model, j, v[rows], n_cells) for j, v in zip(columns, values, strict=True)]
    random = np.random.default_rng(0)
    shown = random.choice(rows, min(len(rows), _MOST_POINTS), replace=False)
    classes = None
    if model.response.classes and focus.label is None:
        classes = class_colours(model, focus.output, palette)
    groups = _groups(model, focus, classes, y[shown])
    grid = surface(model, columns, edges, _node_table(model, focus, classes, len(columns)))
    scales, points = [], []
    for axis, (j, x) in enumerate(zip(columns, values[:, shown], strict=True)):
        feature = model.schema.features[j]
        if feature.kind == "category" and len(feature.levels) > _FEW_LEVELS:
            # In the order of their predictions, levels form regions and not stripes.
            order = np.lexsort(grid.mean(axis=(1 - axis,) * (len(columns) - 1)).T[::-1])
            feature = replace(feature, levels=tuple(feature.levels[k] for k in order.tolist()))
            grid, x = grid.take(order, axis), np.argsort(order)[x.astype(np.intp)]
        scales.append(scale := Scale(feature, x))
        jitter = bool(scale.levels) * random.uniform(-_JITTER, _JITTER, len(shown))
        points.append(scale.place(x) + jitter)
    places = [scale.place(edge) for scale, edge in zip(scales, edges, strict=True)]
    is_long = [len(scale.levels) > MOST_SLANTED_LEVELS for scale in scales]
    ax = chart_axes(ax, 8.0 if is_long[0] else 7.0, 6.4 if any(is_long) else 4.6)
    if len(columns) == 1:
        colours = classes.colours if classes else [to_rgb(BLUE if groups else ORANGE)]
        _draw_steps(ax, places[0], grid, colours, points[0], groups or y[shown])
        _name_figure(ax.yaxis, model, focus)
    else:
        if classes and groups:
            _draw_classes(ax, places, grid, points, groups)
        else:
            _name_figure(
                _draw_shades(ax, places, grid, points, groups or y[shown], palette), model, focus
            )
        _draw_borders(ax, places, grid[..., -1])
        scales[1].label(ax.yaxis)
    scales[0].label(ax.xaxis)
    ax.set_xlim(places[0][0], places[0][-1])
    if groups:
        _add_key(ax, groups, target_name(model, focus.output) if classes else None)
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


def _groups(
    model: Model, focus: Focus, classes: ClassColours | None, y: NDArray[Any]
) -> _Groups | None:
    """Group rows by class, or by whether they had the outcome; None if their targets are drawn."""
    if classes:
        return _Groups(classes.group_of[y], classes.colours, classes.names)
    if focus.label is not None:
        names, has_outcome = class_names(model, focus.output), y == focus.label
        names = [names[1 - focus.label] if len(names) == 2 else "others", names[focus.label]]
    elif model.response.criterion.has_exposure:
        # One row's own rate is 0 or far off the scale of the predictions.
        is_survival = model.response.criterion.target == "survival"
        names, has_outcome = ["censored" if is_survival else "no event", "event"], y > 0
    else:
        return None
    return _Groups(has_outcome.astype(np.intp), [to_rgb(GREY), to_rgb(ORANGE)], names)


def _node_table(model: Model, focus: Focus, classes: ClassColours | None, n_axes: int) -> Floats:
    """Return what to average. For regions, the last column tells one node from another."""
    tree = model.tree
    if classes is None:
        table = figures_of(model, focus, tree.value)[:, None]
    elif n_axes == 1:
        table = classes.shares(tree.value[:, focus.output])
    else:
        table = np.eye(len(classes.groups))[classes.group_of[tree.label[:, focus.output]]]
    return table if n_axes == 1 else np.column_stack([table, np.arange(tree.node_count)])


def _name_figure(axis: Axis, model: Model, focus: Focus) -> None:
    is_all = model.response.classes and focus.label is None
    name = "Probability" if is_all else clipped(title_of(model, focus), _LONGEST_LABEL)
    axis.set_label_text(name, **LITERAL)
    if model.response.classes:
        axis.set_major_formatter(PercentFormatter(1))


def _add_key(ax: Axes, groups: _Groups, title: str | None) -> None:
    handles = [Line2D([], [], marker="o", ls="", color=colour) for colour in groups.colours]
    names = list(map(clipped, groups.names))
    if title is None:  # Above the plot, since a colour bar may stand beside it.
        add_legend(ax, handles, names, loc="lower right", bbox_to_anchor=(1, 1.04), ncols=2)
    else:
        legend = add_legend(ax, handles, names, loc="upper left", bbox_to_anchor=(1, 1), title="-")
        legend.get_title().set(text=clipped(title), **LITERAL)


def _draw_steps(
    ax: Axes, edges: Floats, grid: Floats, colours: list[Colour], x: Floats, y: _Groups | Floats
) -> None:
    for column, colour in zip(grid.T, colours, strict=True):
        ax.stairs(column, edges, baseline=None, color=colour, linewidth=2, zorder=2)
    if not isinstance(y, _Groups):
        ax.scatter(x, y, _point_area(len(x)), GREY, alpha=0.6, linewidths=0)
        return
    top = grid.max() or 1.0
    for group, colour in enumerate(y.colours):
        own = x[y.of_row == group]
        level = -top * _RUG_HEIGHT * (1.5 + group)
        ax.plot(own, np.full(len(own), level), "|", color=colour, alpha=0.6)
    ax.set_yticks([tick for tick in ax.get_yticks() if 0 <= tick <= ax.get_ylim()[1]])


def _draw_classes(
    ax: Axes, edges: Sequence[Floats], grid: Floats, points: Sequence[Floats], groups: _Groups
) -> None:
    tints = ListedColormap([tint(colour, 0.25) for colour in groups.colours])
    ax.pcolormesh(*edges, grid[..., :-1].argmax(-1).T, cmap=tints, vmin=-0.5, vmax=tints.N - 0.5)
    _scatter(ax, points, c=np.array(groups.colours)[groups.of_row])


def _draw_shades(
    ax: Axes,
    edges: Sequence[Floats],
    grid: Floats,
    points: Sequence[Floats],
    y: _Groups | Floats,
    palette: Colormap | None,
) -> Axis:
    """Shade the regions over the range of their predictions, and return the colour bar's axis."""
    is_plain = palette is None and not isinstance(y, _Groups)
    shades = colormaps["viridis"] if is_plain else shades_of(palette)
    norm = Normalize(grid[..., 0].min(), grid[..., 0].max())
    mesh = ax.pcolormesh(*edges, grid[..., 0].T, norm=norm, cmap=shades)
    if isinstance(y, _Groups):
        # A rare outcome goes on top. A common one would hide the other rows there.
        order = np.argsort(y.of_row * (y.of_row.mean() < _RARE), kind="stable")
        colours = np.column_stack([y.colours, [0.55, 1.0]])[y.of_row[order]]
        _scatter(ax, [axis[order] for axis in points], c=colours)
        return ax.figure.colorbar(mesh, ax=ax).ax.yaxis
    _scatter(ax, points, c=y, norm=norm, cmap=shades)
    return ax.figure.colorbar(mesh, ax=ax, extend="both").ax.yaxis


def _scatter(ax: Axes, points: Sequence[Floats], **colours: Any) -> None:
    x, y = points
    ax.scatter(x, y, _point_area(len(x)), ec="white", linewidths=0.3, zorder=3, **colours)


def _draw_borders(ax: Axes, edges: Sequence[Floats], regions: Floats) -> None:
    borders = _borders(edges[0], edges[1], regions)
    if len(borders) <= _MOST_BORDERS:
        ax.add_collection(LineCollection(list(borders), colors=INK, linewidths=0.7, zorder=4))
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
