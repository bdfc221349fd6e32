"""Run a fuzzer within limits of time and memory. Options on the command line override them."""

import sys
import tempfile

import atheris


def fuzz(check, max_len):
    limits = ["-max_total_time=40", "-timeout=10", "-rss_limit_mb=2048", f"-max_len={max_len}"]
    findings = f"-artifact_prefix={tempfile.gettempdir()}/hornbeam-"
    atheris.Setup([sys.argv[0], *limits, "-len_control=0", findings, *sys.argv[1:]], check)
    atheris.Fuzz()
