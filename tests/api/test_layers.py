"""Imports point down the layers, including those inside functions and kernels."""

import re
from pathlib import Path

import pytest

SOURCE = Path(__file__).parents[2] / "src" / "hornbeam"
# _dask is an interface too: an estimator hands itself over, and _dask reads its parameters.
HEIGHT = {"_kernels": 0, "_tree": 1, "_data": 2, "_fit": 3, "_views": 4, "_api": 5, "_dask": 5}
FILES = [path for path in SOURCE.glob("*/**/*") if path.suffix in (".py", ".pyi", ".pyx", ".pxd")]
IMPORT = re.compile(r"^ *(?:from|c?import) (hornbeam[\w.]*|\.[\w.]*)", re.M)


def test_every_folder_is_a_layer():
    assert {path.relative_to(SOURCE).parts[0] for path in FILES} == set(HEIGHT)


@pytest.mark.parametrize("layer", HEIGHT)
def test_a_layer_imports_nothing_above_it(layer):
    allowed = tuple(f"hornbeam.{name}" for name in HEIGHT if HEIGHT[name] <= HEIGHT[layer])
    upward = [
        (str(path.relative_to(SOURCE)), module)
        for path in FILES
        if path.is_relative_to(SOURCE / layer)
        for module in IMPORT.findall(path.read_text(encoding="utf-8"))
        if not module.startswith(allowed)
    ]
    assert upward == []
