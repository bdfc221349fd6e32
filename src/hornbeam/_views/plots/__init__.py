"""Matplotlib pictures of a model."""

from importlib.util import find_spec

if find_spec("matplotlib") is None:
    raise ModuleNotFoundError(
        "Plots need Matplotlib, the 'plot' extra; run: pip install matplotlib", name="matplotlib"
    )
