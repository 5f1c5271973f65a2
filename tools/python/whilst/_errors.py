"""The exceptions, and what is known of those that user code has raised."""

import re
from collections.abc import Iterator
from contextlib import contextmanager


class Error(Exception):
    """The base of all that Whilst raises."""

    __module__ = "whilst"


class QueryError(Error):
    """The script, an option or a call is wrong, whatever the data."""

    __module__ = "whilst"


class RunError(Error):
    """The data or its surroundings stopped a run."""

    __module__ = "whilst"


class RejectError(RunError):
    """A late or bad record, whose input says to fail."""

    __module__ = "whilst"


class Notice(UserWarning):
    """What a user should know, though the run has gone on."""

    __module__ = "whilst"


def in_python_terms(message: str) -> str:
    """The engine's advice names the program's flags."""
    option = r"(?:--with |(?<=or )|(?<=and ))\S+\.(\w+)=(\w*)"
    if "--with" in message:
        message = re.sub(option, lambda found: f"Input(…, {found[1]}={found[2] or '…'!r})", message)
    message = re.sub(r"-i (\S+)=FILE", r"inputs={'\1': …}", message)
    return message.replace("--at TIME", "at=TIME")


class Failures:
    """Keeps the exceptions of user code, which the engine knows only by their messages."""

    MOST_KEPT = 100

    def __init__(self) -> None:
        self._by_message: dict[str, BaseException] = {}
        self._fatal: BaseException | None = None

    def note(self, error: BaseException) -> str:
        message = f"{type(error).__name__}: {error}".encode(errors="replace").decode()
        if not isinstance(error, Exception):
            self._fatal = error
        elif len(self._by_message) < self.MOST_KEPT:
            self._by_message.setdefault(message, error)
        return message

    def cancel(self) -> None:
        self._fatal = KeyboardInterrupt()

    def check(self) -> None:
        """A KeyboardInterrupt or the like is no bad record."""
        if self._fatal is not None:
            raise self._fatal

    @contextmanager
    def as_causes(self) -> Iterator[None]:
        try:
            yield
        except Error as error:
            self.check()
            said = str(error)
            error.args = (in_python_terms(said),)
            # A control character is spelt out there.
            causes = (e for text, e in self._by_message.items() if text.splitlines()[0] in said)
            raise error from next(causes, error.__cause__)
        self.check()
