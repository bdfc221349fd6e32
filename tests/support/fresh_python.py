"""Run code in a new interpreter that can import what the tests can."""

import os
import subprocess
import sys

from support.waiting import PATIENCE


def run_python(code, stdin=b"", **environment):
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)} | environment
    command = [sys.executable, "-c", code]
    done = subprocess.run(
        command, input=stdin, env=environment, capture_output=True, timeout=PATIENCE
    )
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout
