"""Running out of memory is a MemoryError, and fitting leaks none."""

import ctypes
import sys

import pytest
from support.fresh_python import run_python

symbols = ctypes.CDLL(None) if sys.platform == "linux" else None
pytestmark = pytest.mark.skipif(
    not hasattr(symbols, "mallinfo2") or hasattr(symbols, "__asan_init"),
    reason="needs glibc's own allocator",
)


def trial(call, **environment):
    return int(run_python(f"from support.memory_trials import *; print({call})", **environment))


@pytest.mark.parametrize(
    ("task", "params", "screened"),
    [
        ("squared_error", {"n_jobs": 1, "max_depth": 7}, True),
        ("squared_error", {"n_jobs": 1}, False),
        ("entropy-3", {"n_jobs": 3, "max_depth": 7}, True),
        ("gini-2", {"n_jobs": 2, "missing": "surrogate", "cv": 3, "max_depth": 7}, True),
        ("gini-2", {"n_jobs": 2, "missing": "surrogate", "cv": 3}, False),
        ("gini-2", {"n_jobs": 2, "max_depth": 2, "splitter": "lookahead"}, False),
        ("absolute_error", {"n_jobs": 2, "max_leaf_nodes": 100}, False),
    ],
    ids=str,
)
def test_a_fit_under_a_cap_fails_cleanly_or_is_right(task, params, screened):
    # Without a fixed threshold, glibc would serve the fit from memory that it kept earlier.
    call = f"count_refusals({task!r}, {params}, {screened})"
    assert trial(call, MALLOC_MMAP_THRESHOLD_="65536") >= 5


def test_a_thousand_fits_leak_nothing():
    smallest_block = 32
    assert trial("bytes_kept_by(1000)", PYTHONMALLOC="malloc") < 1000 * smallest_block


def test_screened_fits_leak_nothing_even_if_interrupted():
    totals_of_one_node = 4 * 256 * 16
    assert trial("bytes_kept_by_screened_fits(90)", PYTHONMALLOC="malloc") < totals_of_one_node


def test_an_edited_index_is_refused_before_it_sizes_an_array():
    assert trial("count_edits_refused()") == 3
