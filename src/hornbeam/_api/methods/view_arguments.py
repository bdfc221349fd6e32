"""Arguments that the reports, plots and exports share."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from hornbeam._api.checks import in_order, invalid, is_whole, whole_between
from hornbeam._api.methods.evaluation import shown_class
from hornbeam._data.features import encode_for_predict
from hornbeam._data.rows import has_names, in_feature_order
from hornbeam._data.tables import Source, is_sparse
from hornbeam._tree.matrix import Matrix
from hornbeam._tree.model import Model
from hornbeam._tree.schema import Schema

if TYPE_CHECKING:
    from hornbeam._views.captions import Focus
    from hornbeam._views.tables.evaluation import Evaluation

NumberFormat = str | Callable[[float], str] | None
Depth = int | Literal["auto"] | None
_MOST_DIGITS = 17


def shown_digits(digits: Any) -> int:
    """Check a number of significant digits."""
    return whole_between("digits", digits, 1, _MOST_DIGITS)


def shown_title(title: Any) -> str | None:
    """Check a title."""
    if title is None or isinstance(title, str):
        return title
    raise invalid("title", title, "a str or None")


def focus_on(
    model: Model, output: Any = 0, label: Any = None, digits: Any = None, number_format: Any = None
) -> Focus:
    """Check the arguments that choose a picture's figure, and how it is written."""
    from hornbeam._views.captions import Focus

    output = whole_between("output", output, 0, model.tree.n_outputs - 1)
    digits = None if digits is None else shown_digits(digits)
    return Focus(output, shown_class(model, label, output), digits, _writer(number_format))


def _writer(number_format: Any) -> Callable[[float], str] | None:
    if number_format is None:
        return None
    if callable(number_format):
        return lambda value: str(number_format(value))
    if isinstance(number_format, str):
        write = (number_format if "{" in number_format else f"{{:{number_format}}}").format
        with suppress(ValueError, LookupError, AttributeError, TypeError):
            write(0.5)
            return write
    wanted = "a format for floats, such as ',.0f' or '${:,.2f}', or a function"
    raise invalid("number_format", number_format, wanted)


def evaluation_of(
    estimator: Any, X: Any, y: Any, sample_weight: Any, label: Any, output: int
) -> Evaluation | None:
    """Evaluate the rows that a view was given, if any."""
    if X is not None:
        return estimator.evaluate(X, y, sample_weight, label=label, output=output)
    if y is not None or sample_weight is not None:
        raise ValueError("y and sample_weight need the rows that they belong to; pass X too.")
    return None


def note_beside(estimator: Any, model: Model, depth: int, evaluation: Evaluation | None) -> str:
    """Return the note for a picture or a page, which may show new rows."""
    from hornbeam._views.notes import note_on, note_on_weights

    notes = [note_on(model, depth, estimator)]
    notes += [note_on_weights(model, estimator)] if "observed" in (evaluation or ()) else []
    return " ".join(filter(None, notes))


def renamed(model: Model, feature_names: Any, class_names: Any) -> Model:
    """Return the model under the names that a view is to show. It is not for reading data."""
    schema, response = model.schema, model.response
    if feature_names is not None:
        names = _shown_names("feature_names", feature_names, schema.names)
        features = [replace(f, name=name) for f, name in zip(schema.features, names, strict=True)]
        model = replace(model, schema=Schema(tuple(features), named=True))
    if class_names is None:
        return model
    if not response.classes:
        raise invalid("class_names", class_names, "None for a regression tree")
    by_output = [class_names] if len(response.classes) == 1 else class_names
    if not isinstance(by_output, list | tuple) or len(by_output) != len(response.classes):
        wanted = f"a list with the names for each of the {len(response.classes)} outputs"
        raise invalid("class_names", class_names, wanted)
    classes = [
        np.array(_shown_names("class_names", given, labels.tolist()), object)
        for given, labels in zip(by_output, response.classes, strict=True)
    ]
    return replace(model, response=replace(response, classes=tuple(classes)))


def _shown_names(argument: str, given: Any, own: Sequence[Any]) -> list[str]:
    from hornbeam._views.values import level_text

    listed = given
    # A Series that is labelled by position is a list, unless those labels are the classes.
    if hasattr(given, "items") and (not hasattr(given, "iloc") or given.index.isin(own).all()):
        listed = in_order(argument, {key: key for key in own} | dict(given.items()), own, 0)
    names = [] if isinstance(listed, str | set) or not np.iterable(listed) else list(listed)
    names = [level_text(name) for name in names]
    if not len(set(names)) == len(names) == len(own):
        wanted = f"{len(own)} distinct names in order, or a dict from old names to new ones"
        raise invalid(argument, given, wanted)
    return names


def shown_depth(model: Model, max_depth: Any, max_nodes: int = 10_000, deepest: int = 100) -> int:
    """Resolve ``max_depth``. "auto" keeps within both limits, by default those for text."""
    from hornbeam._views.order import depth_within

    if isinstance(max_depth, str) and max_depth == "auto":
        return min(depth_within(model, max_nodes), deepest)
    if max_depth is None:
        return model.tree.max_depth
    if is_whole(max_depth) and max_depth >= 0:
        return min(int(max_depth), model.tree.max_depth)
    raise invalid("max_depth", max_depth, "'auto', None or an int in the range [0, inf)")


def depth_and_note(estimator: Any, model: Model, max_depth: Any) -> tuple[int, str]:
    """Resolve the ``max_depth`` of a text, and return it with the note below the tree."""
    from hornbeam._views.notes import note_on

    depth = shown_depth(model, max_depth)
    return depth, note_on(model, depth, estimator)


def encode_row(name: str, row: Any, model: Model, refuse_unseen: bool) -> Matrix:
    """Encode one row: a mapping or a Series by name, a sequence, or a frame or matrix of one."""
    schema, used = model.schema, model.tree.used_features
    if has_names(row) and (ordered := in_feature_order([row], schema, name)) is not None:
        row = Source(ordered, name, schema.names)
    elif isinstance(row, list | tuple):
        # As objects, the values keep their own types.
        row = np.array(row, object)
    if not hasattr(row, "shape"):
        raise invalid(name, row, "one row: a dict, a Series, a sequence or a frame of one row")
    if len(row.shape) == 1:
        row = (row if is_sparse(row) else np.asanyarray(row)).reshape(1, -1)
    if row.shape[:1] != (1,):
        raise ValueError(f"{name} must be one row, but it has the shape {row.shape}; select one.")
    if isinstance(row, np.ndarray) or is_sparse(row):  # In the features' order, as documented.
        schema = Schema(schema.features, named=False)
    return encode_for_predict(row, schema, used, lambda _: "error" if refuse_unseen else "ignore")
