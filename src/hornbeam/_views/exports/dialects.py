"""How each SQL engine spells names, literals and columns so that it reads them exactly."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Context, Decimal

import numpy as np

_UNWRITABLE = re.compile("[\0\ud800-\udfff]")
_FLOATS, _BOOLEANS, _INTEGERS = (float, np.floating), (bool, np.bool_), (int, np.integer)
_CONTEXT = Context()
# A longer number is no easier to read for being the shortest.
_LONGEST_PLAIN = 15
_MOST_NESTED_CALLS = 8
# What Python strips: as code points, and in the patterns of two engines.
_PADDING = [code for code in range(0x3001) if chr(code).isspace()]
_DUCKDB_SPACE = r"[\t-\r\x1c-\x1f\x85\pZ]"
_POSTGRES_SPACE = (
    r"[\\t-\\r\\x1c- \\x85\\xa0\\u1680\\u2000-\\u200a\\u2028\\u2029\\u202f\\u205f\\u3000]"
)


@dataclass(frozen=True)
class Dialect:
    """Standard SQL. The templates take a quoted column.

    Attributes
    ----------
    number : str
        The column as a double. NaN, which engines order above every number, becomes NULL.
    flag : str
        A boolean column as a number.
    misread_number, misread_flag : str or None
        Whether those make up a number for a value that is none, where the engine would not raise.
    text, iso_text : str
        The column as text that compares byte by byte. In the second, times follow ISO 8601.
    lowered, stripped : str
        Text without spaces around it and in small letters; and without any kind of padding.
    lowers_unicode : bool
        Whether ``lower`` knows capitals beyond ASCII.
    replace : str
        Takes text, the code point of a character, and what is to stand in its place.
    guard : str
        An arm of a CASE that raises. It takes a condition, a message and the column.
    types : dict
        The engine's names for each sort of type.
    time : str or None
        The column as microseconds since 1970, if the engine has no timestamps to compare it to.
    duration : str or None
        The column as microseconds, if the engine has intervals.
    most_nesting : int or None
        Levels of CASE within CASE that the parser is sure to take.
    """

    name: str
    number: str
    flag: str
    text: str
    iso_text: str
    stripped: str
    replace: str
    guard: str
    types: dict[str, str]
    double: str = "DOUBLE PRECISION"
    true: str = "TRUE"
    false: str = "FALSE"
    quote: str = '"'
    misread_number: str | None = None
    misread_flag: str | None = None
    lowered: str = "lower(trim({0}))"
    lowers_unicode: bool = False
    time: str | None = None
    duration: str | None = None
    has_nanoseconds: bool = False
    most_nesting: int | None = None

    def has_type(self, column: str, sorts: Sequence[str]) -> str:
        """Write whether a column has a type of one of these sorts."""
        raise NotImplementedError

    def replaced(self, text: str, pairs: Sequence[tuple[str, str]]) -> str:
        """Write text in which the first character of each pair gives way to the second."""
        for old, new in pairs:
            text = self.replace.format(text, ord(old), self.string(new))
        return text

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

    def has_type(self, column: str, sorts: Sequence[str]) -> str:
        """Write whether a value has a type of one of these sorts: a column has none."""
        names = ", ".join(self.types[sort] for sort in sorts if sort in self.types)
        return f"typeof({column}) IN ({names})"

    def replaced(self, text: str, pairs: Sequence[tuple[str, str]]) -> str:
        """Write the replacements, in a loop if the parser could not nest so many."""
        if len(pairs) <= _MOST_NESTED_CALLS:
            return super().replaced(text, pairs)
        rows = ", ".join(f"({k}, '{old}', '{new}')" for k, (old, new) in enumerate(pairs))
        return (
            f"(WITH RECURSIVE f(k, s) AS (SELECT 0, {text} UNION ALL SELECT k + 1, "
            f"replace(s, column2, column3) FROM f JOIN (VALUES {rows}) ON column1 = k) "
            f"SELECT s FROM f WHERE k = {len(pairs)})"
        )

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

    def has_type(self, column: str, sorts: Sequence[str]) -> str:
        """Write whether a column has a type of one of these sorts."""
        return f"typeof({column}) ~ '(?s)^({'|'.join(self.types[sort] for sort in sorts)})$'"

    def real(self, value: float) -> str:
        """Write a double, with an exponent."""
        text = super().real(value)
        return text if "e" in text or math.isinf(value) else f"{text}e0"


class PostgreSQL(Dialect):
    """PostgreSQL tells cases apart, and may be set to read backslashes as escapes."""

    def has_type(self, column: str, sorts: Sequence[str]) -> str:
        """Write whether a column has a type of one of these sorts. Users' types count as text."""
        found = f"pg_typeof(COALESCE({column}, NULL))"  # COALESCE gives a domain's base type.
        test = f"{found} = ANY('{{{','.join(self.types[sort] for sort in sorts)}}}'::regtype[])"
        return f"({test} OR {found} >= 16384)" if "text" in sorts else test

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
_SQLITE_TIME = (
    "(strftime('%s', substr({0}, 1, 19) || ltrim(substr({0}, 20), '.0123456789')) * 1e6"
    " + round(CAST('0' || substr({0}, 20) AS REAL) * 1e9) / 1e3)"
)

# Before 2.0, DuckDB rounds twice in a direct cast of a number wider than 64 bits.
_DUCKDB_NUMBER = "NULLIF(if(typeof({0}) ~ 'DEC.*|.*HUGE.*', {0}::TEXT::DOUBLE, {0}::DOUBLE), 'NaN')"
# An affinity turns text into a number only if all of it is one. A cast takes any prefix, or none.
_SQLITE_MISREAD = "{0} <> CAST({0} AS NUMERIC)"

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
        flag="CAST({0} AS REAL)",
        misread_number=_SQLITE_MISREAD,
        misread_flag=_SQLITE_MISREAD,
        text="CAST({0} AS TEXT) COLLATE BINARY",
        iso_text="CAST({0} AS TEXT) COLLATE BINARY",
        stripped=f"trim({{0}}, char({','.join(map(str, _PADDING))}))",
        replace="replace({0}, char({1}), {2})",
        # Outside a trigger it cannot raise, but it quotes a bad JSON path in its error.
        guard="WHEN {0} THEN json_extract('0', {1} || quote({2}))",
        types={"text": "'text'", "integer": "'integer'"},
        time=_SQLITE_TIME,
        # The parser's stack has 100 entries. A CASE takes up to 6 and a condition up to 25, and
        # the query around the expression needs some too.
        most_nesting=8,
    ),
    "duckdb": DuckDB(
        "DuckDB",
        double="DOUBLE",
        number=_DUCKDB_NUMBER,
        flag="NULLIF({0}::DOUBLE, 'NaN')",
        text='{0}::TEXT COLLATE "C"',
        iso_text='{0}::TEXT COLLATE "C"',
        lowered="lower(trim({0}, ' '))",
        lowers_unicode=True,
        stripped=f"regexp_replace({{0}}, '^{_DUCKDB_SPACE}+|{_DUCKDB_SPACE}+$', '', 'g')",
        replace="replace({0}, chr({1}), {2})",
        guard="WHEN {0} THEN error({1} || typeof({2}) || ' ' || {2}::TEXT)",
        types={
            "text": "VARCHAR|ENUM.*|UUID",
            "integer": ".*INT|U?INTEGER",
            "time": "DATE|TIMESTAMP(_.?S)?",
            "zoned": "TIMESTAMP WITH TIME ZONE",
            "duration": "INTERVAL|TIME",
        },
        duration="CAST(epoch_us({0}) AS DOUBLE)",
        has_nanoseconds=True,
    ),
    "postgresql": PostgreSQL(
        "PostgreSQL",
        number="NULLIF(CAST({0} AS DOUBLE PRECISION), 'NaN')",
        flag="CAST({0} AS INTEGER)",
        misread_flag="{0}::TEXT NOT IN ('true', 'false', {0}::INTEGER::TEXT)",
        text='{0}::TEXT COLLATE "C"',
        # A cast follows DateStyle, and JSON does not.
        iso_text="""(to_jsonb({0}) #>> '{{}}') COLLATE "C\"""",
        # Escapes in a pattern are valid under any encoding of the database.
        stripped=f"regexp_replace({{0}}, E'^{_POSTGRES_SPACE}+|{_POSTGRES_SPACE}+$', '', 'g')",
        replace=r"regexp_replace({0}, E'\\U{1:08x}', {2}, 'g')",
        # An expression cannot raise, but a failed cast quotes its text.
        guard="WHEN CASE WHEN {0} THEN ({1} || {2}::TEXT)::BOOLEAN END THEN NULL",
        types={
            "text": "text,varchar,bpchar,uuid",
            "integer": "int2,int4,int8",
            "time": "date,timestamp",
            "zoned": "timestamptz",
            "duration": "interval,time",
        },
        duration="CAST(EXTRACT(EPOCH FROM {0}) * 1000000 AS DOUBLE PRECISION)",
    ),
}
DIALECTS["postgres"] = DIALECTS["postgresql"]
