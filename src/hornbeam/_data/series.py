"""Reading one series of pandas, polars or pyarrow.

narwhals reads the types that the three share. It doubles the time of a prediction for one row,
so plain numbers take each library's own route, and strings are read from Arrow's memory.
"""

from __future__ import annotations

import sys
from collections.abc import Sequence
from graphlib import CycleError, TopologicalSorter
from itertools import chain, pairwise
from reprlib import repr as brief
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from hornbeam._data.arrays import as_objects, drop_missing_labels, read_array
from hornbeam._data.column import Column
from hornbeam._kernels.encode.distinct import factorize_arrow

# polars' read_csv leaves a column as text if it is empty in the first so many rows.
_POLARS_SAMPLE = 100
# Distinct decimals of up to this many digits are distinct in float64.
_SAFE_DIGITS = 15


def read_pandas(series: Any, what: str) -> Column:
    """Read a pandas Series."""
    pd, dtype = sys.modules["pandas"], series.dtype
    if isinstance(dtype, np.dtype):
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
        is_text, is_unparsed = isinstance(dtype, pl.String), _may_have_started_blank(series)
        column = _read_strings(series if is_text else series.cast(pl.String), what)
        return column._replace(is_text=is_text and column.is_text, is_unparsed=is_unparsed)
    if dtype.is_integer() and str(dtype).endswith("128"):  # NumPy has no such type.
        return read_array(as_objects(series.to_list()), what)
    if dtype.is_integer() and not series.null_count():
        return Column(series.to_numpy())
    return _read_shared(series, what)


def read_arrow(array: Any, what: str) -> Column:
    """Read a pyarrow ChunkedArray."""
    try:
        return _read_arrow(array, what)
    except UnicodeDecodeError as error:  # Arrow does not check text that comes from a file.
        raise ValueError(
            f"{what} holds {brief(error.object)}, which is not UTF-8. Read the file with its own "
            "encoding, or cast the column to binary."
        ) from None


def _read_arrow(array: Any, what: str) -> Column:
    types, dtype = sys.modules["pyarrow"].types, array.type
    if types.is_floating(dtype) or (types.is_integer(dtype) and not array.null_count):
        return Column(array.to_numpy())
    if types.is_dictionary(dtype):
        return _read_dictionaries(array)
    if types.is_date(dtype):
        return Column(array.to_numpy().astype("M8[D]", copy=False), "date")
    if str(dtype) in ("string", "large_string", "string_view"):
        return _read_strings(array, what)
    return _read_shared(array, what)


def read_series(series: Any, what: str) -> Column | None:
    """Read a series of any of the libraries; None if it is something else."""
    pd, pa = sys.modules.get("pandas"), sys.modules.get("pyarrow")
    if pd and isinstance(series, pd.Series):
        return read_pandas(series, what)
    if pd and isinstance(series, pd.Index | pd.api.extensions.ExtensionArray):
        return read_pandas(pd.Series(series), what)
    if pa and isinstance(series, pa.Array | pa.ChunkedArray):
        chunked = series if isinstance(series, pa.ChunkedArray) else pa.chunked_array([series])
        return read_arrow(chunked, what)
    if nw.dependencies.is_polars_series(series):
        return read_polars(series, what)
    native = nw.to_native(series, pass_through=True)
    return None if native is series else read_series(native, what)


def _read_strings(series: Any, what: str) -> Column:
    if not hasattr(series, "__arrow_c_stream__"):  # Before pyarrow 16 and polars 1.3.
        return _read_shared(series, what)
    codes, labels = factorize_arrow(series)
    return Column(codes, "category", labels=labels, is_text=True)


def _may_have_started_blank(series: Any) -> bool:
    """Whether the rows by which polars chose the type are all null, or were before a shuffle."""
    n_nulls = series.null_count()
    return n_nulls >= _POLARS_SAMPLE and (
        2 * n_nulls > len(series) or series.head(_POLARS_SAMPLE).null_count() == _POLARS_SAMPLE
    )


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
    return read_array(as_objects(series.to_list()), what)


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
        _declared(np.concatenate(codes), labels.to_pylist(), array.type.ordered)
        for labels, codes in runs
    ]
    parts = list(map(drop_missing_labels, parts))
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
