"""Fuzz the model loader: python tools/fuzz/fuzz_load.py [libFuzzer options]

An input is a raw file, a header, or edits to a fixture, under a right checksum. Loading may only
raise ValueError, and a model that loads must work in every method.
"""

import io
import json
import struct
import sys
import warnings
from contextlib import suppress
from pathlib import Path

import atheris
import numpy as np
from bounded import fuzz

TESTS = Path(__file__).resolve().parents[2] / "tests"
sys.path.insert(0, str(TESTS))


with atheris.instrument_imports(include=["hornbeam"]):
    from support.model_files import join_file, split_file
    from support.model_kinds import use_in_every_way

    from hornbeam._api.load import read_estimator
    from hornbeam._storage import file, state  # noqa: F401

SEEDS = [split_file(path.read_bytes()) for path in sorted(TESTS.glob("storage/*/*.hornbeam"))]
FLOATS = [0, -1, 0.5, 1e18, -1e19, 1e308, -1e308, 5e-324, np.inf, -np.inf, np.nan]
WORDS = [struct.pack("<d", x) for x in FLOATS]
WORDS += [struct.pack("<q", n) for n in (-2, -1, 1, 2, 3, 9, 2**31 - 1, 2**31, 2**62, -(2**63))]
ENTRIES = [None, True, False, -1, 0, 1, 8000, 2**31, 10**400, 0.5, "", "gini", "rate", [], {}, [[]]]
ENTRIES += [
    "<i8",
    "<f8",
    "|b1",
    "<U1",
    "<M8[D]",
    {"$float": "nan"},
    {"$tuple": []},
    {"$bytes": "ff"},
]


def edit_header(header, choices):
    content = json.loads(header)
    parent, key = content, "model" if choices.ConsumeBool() else "params"
    while isinstance(parent[key], dict | list) and parent[key] and choices.ConsumeIntInRange(0, 7):
        parent = parent[key]
        key = choices.PickValueInList(
            list(parent if isinstance(parent, dict) else range(len(parent)))
        )
    parent[key] = choices.PickValueInList(ENTRIES)
    return json.dumps(content).encode()


def make_file(data):
    choices = atheris.FuzzedDataProvider(data)
    if choices.ConsumeIntInRange(0, 15) == 15:
        return join_file(choices.ConsumeBytes(len(data)), bytes(64))
    header, arrays = choices.PickValueInList(SEEDS)
    arrays = bytearray(arrays)
    for _ in range(choices.ConsumeIntInRange(1, 4)):
        how, position = choices.ConsumeIntInRange(0, 3), choices.ConsumeUInt(3) % len(arrays)
        if how == 0:
            header = edit_header(header, choices)
        elif how == 1:
            arrays[position] = choices.ConsumeUInt(1)
        else:
            start = position - position % 8
            arrays[start : start + 8] = choices.PickValueInList(WORDS)
    return join_file(header, bytes(arrays))


def rows_for(model):
    """Return a row of first levels and zeros, and a row of missing values."""
    features = model._model.schema.features
    first = [f.levels[0] if f.levels else 0 if f.kind == "number" else None for f in features]
    return np.array([first, [None] * len(first)], object)


def check(data):
    for content in (data, make_file(data)):
        model = None
        with suppress(ValueError):
            model = read_estimator(io.BytesIO(content))
        if model is not None:
            repr(model)
            # As after set_params, a parameter is checked by the method that reads it.
            model.set_params(n_jobs=None, handle_unknown="missing")
            use_in_every_way(model, rows_for(model))


if __name__ == "__main__":
    warnings.simplefilter("ignore", RuntimeWarning)  # Edited figures may well give NaN.
    fuzz(check, max_len=64)
