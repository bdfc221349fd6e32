"""Reading one series of pandas, polars or pyarrow.

narwhals reads the types that the three share. It has no way to factorize, and it doubles the time
of a prediction for one row, so strings and plain numbers take each library's own route.
"""

from __future__ import annotations

import sys
from collections.abc import Sequence
from graphlib import CycleError, TopologicalSorter
from itertools import chain, pairwise
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from hornbeam._data.arrays import drop_missing_labels, read_array, read_objects
from hornbeam._data.column import Column
from hornbeam._data.parsing import parse_value

# Up to this many strings, a Python dict is quicker than a call into the library.
_FEW_STRINGS = 64
# Distinct decimals of up to this many digits are distinct in float64.
_SAFE_DIGITS = 15


def read_pandas(series: Any, what: str) -> Column:
    """Read a pandas Series."""
    pd, dtype = sys.modules["pandas"], series.dtype
    if isinstance(dtype, np.dtype):
        # Not pandas.factorize, which before pandas 3 reads a string only up to its first NUL.
        return read_array(series.values, what)
    if isinstance(dtype, pd.CategoricalDtype):
        return _declared(series.array.codes, dtype.categories.tolist(), dtype.ordered)
    if isinstance(dtype, pd.DatetimeTZDtype):  # narwhals knows only zones that have a name.
        in_utc = series.array.tz_convert(None).to_numpy()
        return read_array(in_utc, what)._replace(timezone=str(dtype.tz))
    if isinstance(series.array, pd.arrays.ArrowExtensionArray):
        return read_arrow(series.array.__arrow_array__(), what)
    if isinstance(dtype, pd.SparseDtype | pd.StringDtype):
        return read_array(np.asarray(series), what)
    return _read_shared(series, what)


def read_polars(series: Any, what: str) -> Column:
    """Read a polars Series. A Categorical has no order of its own, so its labels get sorted."""
    pl, dtype = sys.modules["polars"], series.dtype
    if dtype.is_float():
        return Column(series.to_numpy())
    if isinstance(dtype, pl.Enum):
        column = _declared(_polars_codes(series), dtype.categories.to_list(), ordered=False)
        return column._replace(is_enum=True)
    if isinstance(dtype, pl.String | pl.Categorical):
        is_text = isinstance(dtype, pl.String)
        if is_text and len(series) <= _FEW_STRINGS:
            return read_objects(series.to_list(), what)
        labels = series.unique().drop_nulls().cast(pl.String)
        if len(labels) and _seems_a_level(labels[0]):
            labels = labels.sort()
        elif len(labels) == len(series):  # Each row is its own label, and the cast is slow.
            labels = series.cast(pl.String).to_list()
            return Column(np.arange(len(labels)), "category", labels=labels, is_text=is_text)
        codes = _polars_codes(series.cast(pl.Enum(labels)))
        return Column(codes, "category", labels=labels.to_list(), is_text=is_text)
    if dtype.is_integer() and str(dtype).endswith("128"):  # NumPy has no such type.
        return read_objects(series.to_list(), what)
    if dtype.is_integer() and not series.null_count():
        return Column(series.to_numpy())
    return _read_shared(series, what)


def read_arrow(array: Any, what: str) -> Column:
    """Read a pyarrow ChunkedArray."""
    types, dtype = sys.modules["pyarrow"].types, array.type
    if types.is_floating(dtype) or (types.is_integer(dtype) and not array.null_count):
        return Column(array.to_numpy())
    if types.is_dictionary(dtype):
        return _read_dictionaries(array)
    if types.is_date(dtype):
        return Column(array.to_numpy().astype("M8[D]", copy=False), "date")
    if str(dtype) in ("string", "large_string", "string_view"):
        if len(array) <= _FEW_STRINGS:
            return read_objects(array.to_pylist(), what)
        return _read_arrow_strings(array)
    return _read_shared(array, what)


def read_series(series: Any, what: str) -> Column | None:
    """Read a series of any of the libraries; None if it is something else."""
    series = nw.to_native(series, pass_through=True)
    pd, pa = sys.modules.get("pandas"), sys.modules.get("pyarrow")
    if pd and isinstance(series, pd.Series):
        return read_pandas(series, what)
    if pd and isinstance(series, pd.Index | pd.api.extensions.ExtensionArray):
        return read_pandas(pd.Series(series), what)
    if pa and isinstance(series, pa.Array | pa.ChunkedArray):
        return read_arrow(
            pa.chunked_array([series]) if type(series) is not pa.ChunkedArray else series, what
        )
    return read_polars(series, what) if nw.dependencies.is_polars_series(series) else None


def _read_shared(native: Any, what: str) -> Column:
    series = nw.from_native(native, series_only=True)
    dtype = series.dtype
    if dtype.is_integer() or dtype == nw.Boolean:
        if not series.null_count():
            return read_array(series.to_numpy(), what)
        filled = series.fill_null(0 if dtype.is_integer() else False).to_numpy()
        return read_array(filled, what)._replace(missing=series.is_null().to_numpy())
    if dtype.is_float() or dtype in (nw.Date, nw.Datetime, nw.Duration):
        column = read_array(series.to_numpy(), what)
        return column._replace(timezone=getattr(dtype, "time_zone", None))
    if isinstance(dtype, nw.Decimal):
        # By way of text, since the libraries' direct casts do not round to the nearest float.
        floats = series.cast(nw.String).cast(nw.Float64)
        digits = getattr(dtype, "precision", None) or np.inf
        if digits <= _SAFE_DIGITS or floats.n_unique() == series.n_unique():
            return Column(floats.to_numpy())
    return read_objects(series.to_list(), what)


def _declared(codes: Any, labels: list[Any], ordered: bool) -> Column:
    return Column(codes, "ordered" if ordered else "category", labels=labels, declared=True)


def _polars_codes(series: Any) -> Any:
    codes = series.to_physical()
    if codes.null_count():
        codes = codes.cast(sys.modules["polars"].Int32).fill_null(-1)
    return codes.to_numpy()


def _arrow_codes(chunk: Any) -> Any:
    codes = chunk.indices
    return (codes.cast("int32").fill_null(-1) if codes.null_count else codes).to_numpy()


def _read_arrow_strings(array: Any) -> Column:
    import pyarrow.compute as pc

    encoded = array.dictionary_encode()  # Its chunks share one dictionary.
    labels = encoded.chunk(0).dictionary.cast("large_string")
    codes = np.concatenate(list(map(_arrow_codes, encoded.chunks)))
    if len(labels) and _seems_a_level(labels[0].as_py()):
        order = pc.sort_indices(labels)
        rank = np.full(len(labels) + 1, -1, np.int32)
        rank[order.to_numpy()] = np.arange(len(labels))
        codes, labels = rank.take(codes), labels.take(order)
    return Column(codes, "category", labels=labels.to_pylist(), is_text=True)


def _seems_a_level(text: str) -> bool:
    """Whether to sort a column's labels now: levels need it, and Python is slower at it."""
    return text.isdigit() or parse_value(text) is None


def _read_dictionaries(array: Any) -> Column:
    """Read a dictionary array, each of whose chunks may list other labels, or a null.

    pyarrow can join such chunks only if the labels fit the type of the indices and none is null,
    and it loses their order.
    """
    runs: list[tuple[Any, list[Any]]] = []  # Chunks in a row that have one dictionary.
    for chunk in array.chunks or [sys.modules["pyarrow"].array([], array.type)]:
        if not (runs and chunk.dictionary.equals(runs[-1][0])):
            runs.append((chunk.dictionary, []))
        runs[-1][1].append(_arrow_codes(chunk))
    parts = [
        drop_missing_labels(
            _declared(np.concatenate(codes), labels.to_pylist(), array.type.ordered)
        )
        for labels, codes in runs
    ]
    if len(parts) == 1:
        return parts[0]
    lists = [part.labels for part in parts]
    order = _common_order(lists) if array.type.ordered else None
    code_of = {label: code for code, label in enumerate(order or dict.fromkeys(chain(*lists)))}
    codes = [np.array([*map(code_of.get, part.labels), -1])[part.values] for part in parts]
    return _declared(np.concatenate(codes), list(code_of), ordered=order is not None)


def _common_order(lists: list[Sequence[Any]]) -> list[Any] | None:
    """Return the one order of all labels that keeps that of each list; None if there is not one."""
    steps = {step for labels in lists for step in pairwise(labels)}
    sorter: TopologicalSorter[Any] = TopologicalSorter(dict.fromkeys(chain(*lists), ()))
    for earlier, later in steps:
        sorter.add(later, earlier)
    try:
        order = list(sorter.static_order())
    except CycleError:
        return None
    return order if steps.issuperset(pairwise(order)) else None
