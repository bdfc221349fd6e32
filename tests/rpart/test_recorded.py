"""Trees, tables, importances, predictions and printouts recorded from rpart 4.1.19."""

import gzip
import json
from pathlib import Path

import pytest
from support.r_compare import compare_all

CASES = json.loads(gzip.decompress(Path(__file__).with_name("recorded.json.gz").read_bytes()))


@pytest.mark.parametrize(("problem", "answer"), CASES)
def test_everything_is_as_r_recorded_it(problem, answer):
    compare_all(problem, answer)
