"""Ctrl-C at each step of a pool's life. It can spoil `threading`, so it needs its own process."""

import itertools
import sys
import threading
import time

from support.waiting import PATIENCE, wait_until

from hornbeam._fit import threads

# Python drops an exception in a weak reference's callback, and a thread never starts if its
# starter is interrupted as it takes the lock of an event.
FAULTS_OF_PYTHON = ("WeakSet.__init__.<locals>._remove", "Condition.__enter__")
LAUNCHERS = ("start_new_thread", "start_joinable_thread")  # The second from Python 3.13 on.


class CtrlC:
    """Raises where Python looks for signals: as a function begins, and after a built-in one."""

    def __init__(self, step):
        self.steps_left, self.place = step, None

    def __call__(self, frame, event, function):
        name = frame.f_code.co_qualname
        # The pool can only guess how long a thread may take to start. Here it is known if one will.
        if name == "_Worker.__init__":
            threads._START_SECONDS = 0
        elif event == "c_return" and function.__name__ in LAUNCHERS:
            threads._START_SECONDS = PATIENCE
        elif event == "c_return" and (name, function.__name__) == ("Thread.start", "__enter__"):
            return  # From Python 3.14 this leaves threading's own lock taken, and no thread starts.
        if event in ("call", "c_return") and name not in FAULTS_OF_PYTHON:
            self.steps_left -= 1
            if self.steps_left < 0:
                self.place = name, event
                raise KeyboardInterrupt


def work(ctrl_c):
    # By thread and not by call: the caller also makes the calls that a slow thread has not begun.
    caller, unfinished = threading.get_ident(), set()

    def task(member):
        unfinished.add(threading.get_ident())
        time.sleep(0.003 if member else 0.001)
        unfinished.remove(threading.get_ident())

    sys.setprofile(ctrl_c)
    with threads.Pool(3) as pool:
        for _ in range(2):
            try:
                pool.run(task)
            finally:
                assert unfinished <= {caller}, ctrl_c.place
    sys.setprofile(None)


def count_interrupted_steps():
    for step in itertools.count():
        ctrl_c = CtrlC(step)
        try:
            work(ctrl_c)
        except KeyboardInterrupt:
            n_threads = len(sys._current_frames())
        else:
            assert ctrl_c.place is None, ctrl_c.place
            return step
        if ctrl_c.place == ("Pool.__exit__", "call"):  # The threads go with the exception.
            wait_until(lambda: len(sys._current_frames()) == 1)
        else:
            assert n_threads == 1, ctrl_c.place
