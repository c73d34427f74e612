"""Put a bound on a symbolic step, since SymPy has none of its own."""

import ctypes
import sys
import threading
import time
from collections.abc import Callable
from typing import Any, TypeVar

A = TypeVar("A")
B = TypeVar("B")


class _Expired(BaseException):  # not an Exception, which SymPy would catch in places
    pass


def _unless_expired(report: Any, usual: Callable[[Any], object] = sys.unraisablehook) -> None:
    """An interruption that lands in a finaliser is lost, and is simply sent again."""
    if not issubclass(report.exc_type, _Expired):
        usual(report)


sys.unraisablehook = _unless_expired


def within(seconds: float, work: Callable[[], A], otherwise: B) -> A | B:
    """work(), or `otherwise` once it has used this much processor time. Works in any thread, and nests.

    Processor time rather than the clock, so that a busy machine gives the same answers as an idle one.
    """

    class Expired(_Expired):  # its own, so that an inner bound lets an outer one through
        pass

    worker = ctypes.c_ulong(threading.get_ident())
    deadline = time.process_time() + seconds
    done = threading.Event()
    running = [True]

    def watch() -> None:
        while not done.wait(0.05):
            if time.process_time() > deadline and running[0]:
                ctypes.pythonapi.PyThreadState_SetAsyncExc(worker, ctypes.py_object(Expired))

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        try:
            return work()
        finally:
            running[0] = False
            done.set()
            watcher.join()
    except Expired:
        return otherwise
