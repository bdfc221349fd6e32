"""Real SQL engines, each holding a frame as the table t."""

import os
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path

import pandas as pd
import pytest

POSTGRES_TYPES = {
    "floating": "double precision",
    "integer": "bigint",
    "boolean": "boolean",
    "string": "text",
    "date": "date",
    "time": "time",
    "datetime64": "timestamp",
    "timedelta64": "interval",
}


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


class Engine:
    def __init__(self, dialect, connection):
        self.dialect, self.connection = dialect, connection
        driver = {"sqlite": "sqlite3", "duckdb": "duckdb", "postgresql": "psycopg"}[dialect]
        self.error = sys.modules[driver].Error

    def select(self, expression):
        # Nested, since the expression must leave the parser room for a query around it.
        query = f"SELECT v FROM (SELECT row_id, ({expression}) AS v FROM t) AS s ORDER BY row_id"
        return [value for (value,) in self.connection.execute(query).fetchall()]

    def store(self, frame):
        frame = frame.assign(row_id=range(len(frame)))
        self.connection.execute("DROP TABLE IF EXISTS t")
        getattr(self, f"_store_{self.dialect}")(frame)

    def _store_sqlite(self, frame):
        frame.to_sql("t", self.connection, index=False)

    def _store_duckdb(self, frame):
        self.connection.register("frame", frame)
        self.connection.execute("CREATE TABLE t AS SELECT * FROM frame")

    def _store_postgresql(self, frame):
        columns = [f"{quoted(name)} {_postgres_type(frame[name])}" for name in frame]
        self.connection.execute(f"CREATE TABLE t ({', '.join(columns)})")
        rows = frame.astype(object).where(frame.notna(), None).to_numpy().tolist()
        with self.connection.cursor().copy("COPY t FROM STDIN") as copy:
            for row in rows:
                copy.write_row(row)


def _postgres_type(series):
    if isinstance(series.dtype, pd.DatetimeTZDtype):
        return "timestamptz"
    values = series.cat.categories if series.dtype == "category" else series
    return "real" if series.dtype == "f4" else POSTGRES_TYPES[pd.api.types.infer_dtype(values)]


@contextmanager
def postgres():
    """Run a server of our own that listens only on a socket in a temporary directory."""
    psycopg = pytest.importorskip("psycopg")
    found = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb")) or [shutil.which("initdb")]
    if not found[-1] or os.name != "posix":
        pytest.skip("PostgreSQL is not installed")
    tools = Path(found[-1]).resolve().parent
    user = "nobody" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root.
    environment = os.environ | {"LD_PRELOAD": ""}  # It hangs under a preloaded sanitizer.
    with tempfile.TemporaryDirectory() as home:
        if user:
            shutil.chown(home, user)

        def run(tool, *arguments):
            command = [tools / tool, "-D", f"{home}/data", *arguments]
            subprocess.run(
                command, check=True, user=user, cwd=home, env=environment, stdout=subprocess.DEVNULL
            )

        run("initdb", "-U", "test", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync")
        options = f"-k {home} -p 5432 -c listen_addresses= -c fsync=off -c jit=off"
        run("pg_ctl", "start", "-w", "-l", f"{home}/log", "-o", options)
        try:
            address = {"host": home, "hostaddr": "", "port": 5432, "dbname": "postgres"}
            with psycopg.connect(**address, user="test", autocommit=True) as connection:
                yield connection
        finally:
            run("pg_ctl", "stop", "-m", "immediate")


@contextmanager
def open_engine(dialect):
    if dialect == "postgresql":
        context = postgres()
    else:
        module = sqlite3 if dialect == "sqlite" else pytest.importorskip("duckdb")
        context = closing(module.connect(":memory:"))
    with context as connection:
        yield Engine(dialect, connection)
