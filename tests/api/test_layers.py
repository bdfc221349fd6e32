"""The source keeps its shape: imports point down and form no circle, and names are unique."""

import re
from collections import Counter
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

SOURCE = Path(__file__).parents[2] / "src" / "hornbeam"
LAYERS = ["_kernels", "_tree", "_data", "_fit", "_storage", "_views", "_dask", "_api"]
FILES = [path for path in SOURCE.glob("*/**/*") if path.suffix in (".py", ".pyi", ".pyx", ".pxd")]
TEXTS = {path: path.read_text(encoding="utf-8") for path in FILES}
# Inside functions, and under TYPE_CHECKING, too.
IMPORT = re.compile(r"^ *(?:from|c?import) (hornbeam[\w.]*|\.[\w.]*)(?: c?import (.*))?", re.M)


def module_of(path):
    return ".".join(path.relative_to(SOURCE.parent).with_suffix("").parts)


def imports_of(path):
    """A name that is imported from a package may be a module too."""
    for module, names in IMPORT.findall(TEXTS[path]):
        yield module
        yield from (f"{module}.{name}" for name in re.findall(r"\w+", names))


def test_every_folder_is_a_layer():
    assert {path.relative_to(SOURCE).parts[0] for path in FILES} == set(LAYERS)


@pytest.mark.parametrize("layer", LAYERS)
def test_a_layer_imports_nothing_above_it(layer):
    allowed = tuple(f"hornbeam.{name}" for name in LAYERS[: LAYERS.index(layer) + 1])
    upward = [
        (module_of(path), module)
        for path in FILES
        if path.is_relative_to(SOURCE / layer)
        for module in imports_of(path)
        if not module.startswith(allowed)
    ]
    assert upward == []


def test_no_modules_import_each_other_in_a_circle():
    graph = TopologicalSorter()
    for path in FILES:
        graph.add(module_of(path), *imports_of(path))
    order = list(graph.static_order())  # It raises on a circle, and names it.
    assert order.index("hornbeam._tree.model") < order.index("hornbeam._api.estimator")


def test_no_two_types_share_a_name():
    pattern = re.compile(r"^(?:class|cdef (?:class|struct|enum)) _?(\w+)", re.M)
    named = {(module_of(path), name) for path in FILES for name in pattern.findall(TEXTS[path])}
    assert [name for name, n in Counter(name for _, name in named).items() if n > 1] == []


def test_every_kernel_function_says_what_it_does():
    header = r"^ *(?:cp?def|def) (?!class )[^\n=]*?(\w+)\((?:[^()]|\([^()]*\))*\)[^:\n]*:\n *(\S+)"
    silent = [
        f"{module_of(path)}.{name}"
        for path in FILES
        if path.suffix in (".pyx", ".pxd")
        for name, first_word in re.findall(header, TEXTS[path], re.M)
        if not (name.startswith("__") or first_word.startswith('"""'))
    ]
    assert silent == []


def test_only_named_conventions_reach_the_kernels():
    assert [p.name for p in FILES if p.suffix in (".pyx", ".pxd") and "compat" in TEXTS[p]] == []
