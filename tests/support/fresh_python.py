"""Run code in a new interpreter that can import what the tests can."""

import os
import subprocess
import sys


def run_python(code, stdin=b"", **environment):
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)} | environment
    command = [sys.executable, "-c", code]
    done = subprocess.run(command, input=stdin, env=environment, capture_output=True, timeout=120)
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout
