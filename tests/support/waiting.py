"""Waiting for what other threads or processes do, however loaded the machine is."""

import time

# Only a test that would otherwise hang waits this long.
PATIENCE = 600


def wait_until(holds):
    deadline = time.monotonic() + PATIENCE
    while not holds():
        assert time.monotonic() < deadline, "It never happened."
        time.sleep(0.01)
