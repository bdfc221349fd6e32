"""How each SQL engine spells names, literals and columns so that it reads them exactly."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass
from decimal import Context, Decimal

import numpy as np

_UNWRITABLE = re.compile("[\0\ud800-\udfff]")
_FLOATS, _BOOLEANS, _INTEGERS = (float, np.floating), (bool, np.bool_), (int, np.integer)
_CONTEXT = Context()
# A longer number is no easier to read for being the shortest.
_LONGEST_PLAIN = 15


@dataclass(frozen=True)
class Dialect:
    """Standard SQL. The templates take a quoted column.

    Attributes
    ----------
    number : str
        The column as a double. NaN, which engines order above every number, becomes NULL.
    time : str or None
        The column as microseconds since 1970, if the engine has no timestamps to compare it to.
    duration : str or None
        The column as microseconds, if the engine has intervals.
    most_nesting : int or None
        Levels of CASE within CASE that the parser is sure to take.
    """

    name: str
    double: str = "DOUBLE PRECISION"
    true: str = "TRUE"
    false: str = "FALSE"
    quote: str = '"'
    number: str = "NULLIF(CAST({0} AS DOUBLE PRECISION), 'NaN')"
    flag: str = "CAST({0} AS INTEGER)"
    text: str = "CAST({0} AS TEXT)"
    time: str | None = None
    duration: str | None = None
    has_nanoseconds: bool = False
    most_nesting: int | None = None

    def identifier(self, name: str) -> str:
        """Quote a column's name."""
        return self.quote + _writable(name).replace(self.quote, 2 * self.quote) + self.quote

    def folded(self, name: str) -> bytes:
        """Return what the engine goes by when it looks a column up: ASCII case is ignored."""
        return _writable(name).encode().lower()

    def string(self, text: str) -> str:
        """Quote text."""
        return "'" + _writable(text).replace("'", "''") + "'"

    def real(self, value: float) -> str:
        """Write a double."""
        if math.isinf(value):
            return f"CAST('{'-' * (value < 0)}Infinity' AS {self.double})"
        return repr(value)

    def literal(self, value: object) -> str:
        """Write a label. One that is no number or boolean is written as text."""
        if isinstance(value, _FLOATS):
            return self.real(float(value))
        if isinstance(value, _BOOLEANS):
            return self.true if value else self.false
        if isinstance(value, _INTEGERS) and not isinstance(value, np.timedelta64):
            return str(int(value))
        if isinstance(value, bytes):
            value = value.decode(errors="backslashreplace")
        return self.string(str(value))


class SQLite(Dialect):
    """SQLite does not always round a decimal literal to the nearest double."""

    def real(self, value: float) -> str:
        """Write a double with digits to spare."""
        if math.isinf(value):
            return "-9e999" if value < 0 else "9e999"
        if 0 < abs(value) < 1e-280:  # These go worst. Scaling by a power of two is exact.
            return f"({self.real(value * 2.0**200)} * {self.real(2.0**-200)})"
        text = repr(value)
        if len(text) <= _LONGEST_PLAIN:
            error = float(_CONTEXT.subtract(Decimal(text), Decimal.from_float(value)))
            if abs(error) <= 0.4 * math.ulp(value):
                return text
        return f"{value:.18g}"


class DuckDB(Dialect):
    """DuckDB reads a literal without an exponent as a decimal, and rounds that twice."""

    def real(self, value: float) -> str:
        """Write a double, with an exponent."""
        text = super().real(value)
        return text if "e" in text or math.isinf(value) else f"{text}e0"


class PostgreSQL(Dialect):
    """PostgreSQL tells cases apart, and may be set to read backslashes as escapes."""

    def folded(self, name: str) -> bytes:
        """Return the 63 bytes of a name that count."""
        return _writable(name).encode()[:63].decode(errors="ignore").encode()

    def string(self, text: str) -> str:
        """Quote text, alike under either setting of ``standard_conforming_strings``."""
        quoted = super().string(text)
        return "E" + quoted.replace("\\", "\\\\") if "\\" in text else quoted


def _writable(text: str) -> str:
    if _UNWRITABLE.search(text):
        raise ValueError(
            f"SQL cannot hold the text {text!r}, which has a NUL or a lone surrogate; "
            "clean that name or label, and refit."
        )
    return text


# SQLite's date functions round to milliseconds, so the fraction of a second is read on its own.
_ISO_TEXT = (
    "(strftime('%s', substr({0}, 1, 19) || ltrim(substr({0}, 20), '.0123456789')) * 1e6"
    " + round(CAST('0' || substr({0}, 20) AS REAL) * 1e9) / 1e3)"
)

DIALECTS = {
    # SQLite takes an unknown name in double quotes for a string, and TRUE for a column "true".
    # It stores NaN as NULL.
    "sqlite": SQLite(
        "SQLite",
        double="REAL",
        true="1",
        false="0",
        quote="`",
        number="CAST({0} AS REAL)",
        text="CAST({0} AS TEXT) COLLATE BINARY",
        time=_ISO_TEXT,
        # The parser's stack has 100 entries. A CASE takes up to 6 and a condition up to 25, and
        # the query around the expression needs some too.
        most_nesting=8,
    ),
    "duckdb": DuckDB(
        "DuckDB",
        double="DOUBLE",
        number="NULLIF(CAST({0} AS DOUBLE), 'NaN')",
        flag="NULLIF(CAST({0} AS DOUBLE), 'NaN')",
        duration="CAST(epoch_us({0}) AS DOUBLE)",
        has_nanoseconds=True,
    ),
    "postgresql": PostgreSQL(
        "PostgreSQL", duration="CAST(EXTRACT(EPOCH FROM {0}) * 1000000 AS DOUBLE PRECISION)"
    ),
}
DIALECTS["postgres"] = DIALECTS["postgresql"]
