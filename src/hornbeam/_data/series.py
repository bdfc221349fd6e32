"""Reading one series of pandas, polars or pyarrow.

narwhals reads the types that the three share. It has no way to factorize, and costs more per
call than a short column does, so strings and plain numbers take each library's own route.
"""

from __future__ import annotations

import sys
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from hornbeam._data.arrays import drop_missing_labels, read_array, read_objects
from hornbeam._data.column import Column

# Up to this many strings, a Python dict is quicker than a call into the library.
_FEW_STRINGS = 64
# Rows that are looked at to tell whether a column repeats its objects.
_SAMPLE = 1024
# Distinct decimals of up to this many digits are distinct in float64.
_SAFE_DIGITS = 15


def read_pandas(series: Any, what: str) -> Column:
    """Read a pandas Series."""
    pd, dtype = sys.modules["pandas"], series.dtype
    if isinstance(dtype, np.dtype):
        if dtype.kind == "O" and (column := _read_repeated_objects(series.values, what)):
            return column
        if dtype.kind != "O" or pd.api.types.infer_dtype(series) != "string":
            return read_array(series.values, what)
    elif isinstance(dtype, pd.CategoricalDtype):
        labels = dtype.categories.tolist()
        return _declared(series.array.codes, labels, dtype.ordered)
    elif isinstance(dtype, pd.ArrowDtype):
        return read_arrow(series.array.__arrow_array__(), what)
    elif isinstance(dtype, pd.SparseDtype):
        return read_array(series.to_numpy(), what)
    elif not isinstance(dtype, pd.StringDtype):
        return _read_shared(series, what)
    if len(series) <= _FEW_STRINGS:
        return read_objects(series.tolist(), what)
    codes, distinct = pd.factorize(series.values)
    return Column(codes, "category", labels=distinct.tolist())


def _read_repeated_objects(objects: Any, what: str) -> Column | None:
    """Read each object once, if rows share few of them, as after ``read_csv``; or return None."""
    if len(objects) < 2 * _SAMPLE:
        return None
    factorize = sys.modules["pandas"].factorize
    # An array of objects holds their addresses, which hash several times faster than text.
    sample = np.frombuffer(objects[:: len(objects) // _SAMPLE].tobytes(), np.intp)
    if len(factorize(sample)[1]) > len(sample) // 2:
        return None
    codes, addresses = factorize(np.frombuffer(objects.tobytes(), np.intp))
    rows = np.empty(len(addresses), np.intp)
    rows[codes] = np.arange(len(codes))
    column = read_objects(objects[rows].tolist(), what)
    missing = None if column.missing is None else column.missing.take(codes)
    return column._replace(values=column.values.take(codes), missing=missing)


def read_polars(series: Any, what: str) -> Column:
    """Read a polars Series. An Enum is ordered; a Categorical has no order of its own."""
    pl, dtype = sys.modules["polars"], series.dtype
    if dtype.is_float():
        return Column(series.to_numpy())
    if isinstance(dtype, pl.Enum):
        return _declared(_polars_codes(series), dtype.categories.to_list(), ordered=True)
    if isinstance(dtype, pl.String | pl.Categorical):
        if len(series) <= _FEW_STRINGS:
            return read_objects(series.to_list(), what)
        labels = series.unique().drop_nulls().cast(pl.String)
        codes = _polars_codes(series.cast(pl.Enum(labels)))
        return Column(codes, "category", labels=labels.to_list())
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
        return _declared(*_arrow_codes(array), dtype.ordered)
    if types.is_date(dtype):
        return Column(array.to_numpy().astype("M8[D]", copy=False), "date")
    if str(dtype) in ("string", "large_string", "string_view"):
        if len(array) <= _FEW_STRINGS:
            return read_objects(array.to_pylist(), what)
        codes, labels = _arrow_codes(array.dictionary_encode())
        return Column(codes, "category", labels=labels)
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


def _arrow_codes(array: Any) -> tuple[Any, list[Any]]:
    """Return the codes and labels of a dictionary array, whose dictionary may hold a null."""
    whole = array.chunk(0) if array.num_chunks == 1 else array.combine_chunks()
    codes, labels = whole.indices, whole.dictionary.to_pylist()
    codes = (codes.cast("int32").fill_null(-1) if codes.null_count else codes).to_numpy()
    return drop_missing_labels(codes, labels)
