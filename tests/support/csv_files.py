"""Tables as they come back from a CSV file."""

import io

import pandas as pd
import polars as pl
import pytest

READERS = {"pandas": pd.read_csv, "polars": pl.read_csv}
every_reader = pytest.mark.parametrize("reader", READERS.values(), ids=READERS)


def through_csv(columns, reader):
    """Write the columns to a file, and read it with the reader's default settings."""
    return reader(io.BytesIO(pd.DataFrame(columns).assign(k=1).to_csv(index=False).encode()))
