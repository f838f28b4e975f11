"""Python drops a Ctrl-C that arrives in a finaliser, or in a callback through ctypes."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def interruptible() -> Iterator[Callable[[], None]]:
    """Raise a dropped Ctrl-C again: on leaving, and at each call of the function it gives."""
    interrupts: list[KeyboardInterrupt] = []

    def interrupt(*_: object) -> None:
        interrupts.append(KeyboardInterrupt())
        raise interrupts[-1]

    def raise_dropped() -> None:
        if interrupts:
            raise interrupts[0]

    on_main_thread = threading.current_thread() is threading.main_thread()
    if not on_main_thread or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield raise_dropped
        return
    signal.signal(signal.SIGINT, interrupt)
    try:
        yield raise_dropped
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)
    raise_dropped()
