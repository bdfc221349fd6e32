"""scikit-learn's own checks and tests, run on our estimators."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
from sklearn.utils.estimator_checks import check_estimator

import hornbeam as hb


@pytest.mark.parametrize("estimator", [hb.DecisionTreeRegressor, hb.DecisionTreeClassifier])
def test_check_estimator(estimator):
    with pytest.warns(UserWarning, match="does not inherit"):
        results = check_estimator(estimator(), on_fail=None, on_skip=None)
    assert {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"} == {}
    assert sum(result["status"] == "passed" for result in results) > 50


def test_the_installed_tree_tests_pass():
    from support.sklearn_swap import EXCEPTIONS

    modules = [f"sklearn.tree.tests.{name}" for name in ("test_tree", "test_monotonic_tree")]
    options = ["-p", "support.sklearn_swap", "-p", "no:cacheprovider", "-W", "default", "-rxf"]
    run = subprocess.run(
        [sys.executable, "-m", "pytest", *options, "--tb=short", "--pyargs", *modules],
        cwd=Path(__file__).parents[1],
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0, run.stdout[-8000:] + run.stderr[-2000:]
    assert set(re.findall(r"^XFAIL \S*::(\w+)", run.stdout, re.MULTILINE)) == set(EXCEPTIONS)
