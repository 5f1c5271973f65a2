"""Lets Ctrl-C through, even where the engine cannot look up from its work, as in a large sort."""

import threading
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")
_PATIENCE = 0.5


def interruptibly(work: Callable[[], T], cancel: Callable[[], None]) -> T:
    """Works on another thread, which at an interrupt is cancelled, and if need be left behind."""
    results: list[T] = []
    errors: list[BaseException] = []
    is_done = threading.Event()

    def keep_outcome() -> None:
        try:
            results.append(work())
        except BaseException as error:
            errors.append(error)
        is_done.set()

    threading.Thread(target=keep_outcome, name="whilst", daemon=True).start()
    try:
        # The signal may have gone to another thread, which would not end a wait.
        while not is_done.wait(0.1):
            pass
    except BaseException:
        cancel()
        is_done.wait(_PATIENCE)
        raise
    if errors:
        raise errors.pop()
    return results[0]
