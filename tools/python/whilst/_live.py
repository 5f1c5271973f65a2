"""A script that runs beside a Python service."""

import atexit
import inspect
import logging
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Any, Literal, Self, TypeVar

from . import _core, _values
from ._errors import Error, Failures, QueryError, RunError
from ._inputs import StrPath, bind, to_frame
from ._interrupts import interruptibly

if TYPE_CHECKING:
    import asyncio

T = TypeVar("T")
_log = logging.getLogger("whilst")
# Of results that nobody has taken yet.
_MOST_WAITING = 100_000


@dataclass(frozen=True, slots=True)
class Event:
    """One result. `edge` is None unless its output has edges, and so is a time that is not known."""

    edge: Literal["start", "end"] | None
    start: datetime | int | None
    end: datetime | int | None
    row: _values.Row


class ManualClock:
    """A clock that moves only when it is told to. Follow `advance` with the runtime's `drain`."""

    __module__ = "whilst"

    def __init__(self, start: datetime = _values.EPOCH) -> None:
        self._clock = _core.ManualClock(_values.raw_time(start))

    def advance(self, length: timedelta) -> None:
        if length < timedelta():
            raise ValueError("a clock does not go back")
        self._clock.advance(_values.raw_length(length))

    def now(self) -> datetime:
        return _values.time_of(self._clock.now())


class _Queue:
    """Results on their way from the runtime's thread to an event loop."""

    def __init__(self, output: str) -> None:
        self.output = output
        self.has_reader = True
        self._events: deque[Event] = deque()
        self._is_over = False
        self._error: Exception | None = None
        self._waiter: asyncio.Future[None] | None = None

    def add(self, event: Event) -> None:
        if len(self._events) == _MOST_WAITING:
            self.end(RunError(f"more than {_MOST_WAITING} results are waiting for `async for`"))
        if not self._is_over:
            self._events.append(event)
            self._wake()

    def end(self, error: Exception | None) -> None:
        self._error = self._error or error
        self._is_over = True
        self._wake()

    def _wake(self) -> None:
        waiter = self._waiter
        if waiter is not None:
            with suppress(RuntimeError):  # Its loop has been closed.
                waiter.get_loop().call_soon_threadsafe(self._resolve, waiter)

    @staticmethod
    def _resolve(waiter: "asyncio.Future[None]") -> None:
        if not waiter.done():
            waiter.set_result(None)

    async def take(self) -> Event:
        import asyncio

        while not self._events and not self._is_over:
            self._waiter = asyncio.get_running_loop().create_future()
            # One may have come before there was a waiter to wake.
            if not self._events and not self._is_over:
                await self._waiter
            self._waiter = None
        if self._events:
            return self._events.popleft()
        raise self._error or StopAsyncIteration


class Events:
    """An output's results, for `async for`. It ends when the runtime does."""

    __module__ = "whilst"

    def __init__(self, queue: _Queue) -> None:
        self._queue = queue

    def __del__(self) -> None:
        self._queue.has_reader = False

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Event:
        return await self._queue.take()


class _Listener:
    """What the runtime's thread calls."""

    def __init__(self) -> None:
        self.failures = Failures()
        self.lock = threading.RLock()
        self.callbacks: dict[str, list[Callable[[Event], object]]] = {}
        self.unheard: dict[str, deque[Event]] = {}
        self.queues: list[_Queue] = []
        self.thread: int | None = None
        self.is_stopped = False
        self.is_over = False
        self.error: Exception | None = None

    def on_events(self, output: str, frame: _core.Frame, times: list[str]) -> None:
        self.thread = threading.get_ident()
        names = [name for name, _ in frame.columns]
        for values in _values.rows_of(frame, times):
            if self.is_stopped:
                return
            row = dict(zip(names, values, strict=True))
            own = {name: row.pop(name) for name in times}
            event = Event(own.get("$edge"), own.get("start", own.get("time")), own.get("end"), row)
            with self.lock:
                if output not in self.callbacks:
                    self.unheard.setdefault(output, deque(maxlen=_MOST_WAITING)).append(event)
                for callback in self.callbacks.get(output, ()):
                    callback(event)

    def on_notice(self, message: str) -> None:
        _log.warning("%s", message)

    def on_exception(self, error: BaseException) -> str:
        return self.failures.note(error)

    def on_failure(self, message: str) -> None:
        try:
            with self.failures.as_causes():
                raise RunError(message)
        except RunError as error:
            _log.exception("the runtime has stopped")
            self.end(error)

    def end(self, error: Exception | None = None) -> None:
        with self.lock:
            self.is_over, self.error = True, self.error or error
            for queue in self.queues:
                queue.end(self.error)


class Runtime:
    """Runs a script on a thread of its own, until it is closed. Any thread may call it.

    Its inputs list their columns, and their files and addresses are passed over. Late and bad
    records are left out, and logged under `whilst`. `restore` is what `checkpoint` has given.
    """

    __module__ = "whilst"

    def __init__(
        self,
        sql: StrPath,
        *,
        params: Mapping[str, object] | None = None,
        options: Mapping[str, Mapping[str, object]] | None = None,
        code: Iterable[Any] = (),
        clock: ManualClock | None = None,
        restore: bytes | None = None,
        threads: int = 1,
    ) -> None:
        self._listener = _Listener()
        self._checked = self._listener.failures.as_causes
        with self._checked():
            script = bind(sql, params or {}, options or {}, code, self._listener.failures)
            self._live = _core.Live(
                script, self._listener, clock._clock if clock else None, restore, threads
            )
        for warning in self._live.warnings():
            _log.warning("%s", warning)
        atexit.register(self._stop_at_exit)

    def _output(self, name: str) -> str:
        for own in self._live.outputs():
            if own.lower() == name.lower():
                return own
        raise QueryError(f"there is no output `{name}`, but {self._live.outputs()}")

    def subscribe(self, output: str, callback: Callable[[Event], object]) -> None:
        """The callback runs on the runtime's thread, and an exception from it ends the run.

        An output's first subscriber is at once given the results that came before it.
        """
        name = self._output(output)
        if inspect.iscoroutinefunction(callback):
            raise TypeError(
                "a callback is a plain function; a coroutine can take `async for` over events()"
            )
        with self._listener.lock:
            self._listener.callbacks.setdefault(name, []).append(callback)
            for event in self._listener.unheard.pop(name, ()):
                callback(event)

    def events(self, output: str) -> Events:
        """Subscribes now, for `async for`. It goes on from any earlier one that has been let go of."""
        name = self._output(output)
        with self._listener.lock:
            for queue in self._listener.queues:
                if queue.output == name and not queue.has_reader:
                    queue.has_reader = True
                    return Events(queue)
            queue = _Queue(name)
            self.subscribe(name, queue.add)
            self._listener.queues.append(queue)
            if self._listener.is_over:
                queue.end(self._listener.error)
        return Events(queue)

    def send(self, input: str, rows: object) -> None:
        """Sends a dict, a list of them or a frame, with times as a file has them.

        If a row is bad, none is sent. It waits while the input's queue is full.
        """
        frame, _ = to_frame([rows] if isinstance(rows, Mapping) else rows, input)
        while self._live.is_full(input) and threading.get_ident() != self._listener.thread:
            time.sleep(0.001)
        self._check_taken(self._live.send(input, frame), input)

    def cti(self, input: str, time: datetime | int) -> None:
        """Promises that no later event starts before that time."""
        raw = time if isinstance(time, int) else _values.raw_time(time)
        self._check_taken(self._live.cti(input, raw), input)

    def end_input(self, input: str) -> None:
        """Says that an input, such as a table, is complete."""
        self.cti(input, _values.FOREVER)

    def _check_taken(self, is_taken: bool, input: str) -> None:
        if not is_taken:
            raise RunError(f"input `{input}` takes no more") from self._listener.error

    def drain(self) -> None:
        """Returns once all results that the inputs and the clock allow have been delivered."""
        with self._checked():
            self._wait(self._live.drain)

    def checkpoint(self) -> bytes:
        """The state once all that has been sent is taken in."""
        with self._checked():
            return self._wait(self._live.checkpoint)

    def close(self) -> None:
        """Delivers what the CTIs allow, and concludes nothing from the silence after that."""
        self._end(self._live.shut_down)

    def finish(self) -> None:
        """Closes it as at the end of time, so that all results are delivered."""
        self._end(self._live.end_inputs)

    def stop(self) -> None:
        """Closes it at once, and ends no open result. This is for after a checkpoint."""
        self._end(self._halt)

    def _halt(self) -> None:
        self._listener.is_stopped = True
        self._live.stop()

    def _wait(self, work: Callable[[], T], cancel: Callable[[], None] = lambda: None) -> T:
        if threading.get_ident() == self._listener.thread:
            raise QueryError("a callback cannot wait for the runtime that calls it")
        return interruptibly(work, cancel)

    def _end(self, how: Callable[[], None]) -> None:
        try:
            with self._checked():
                how()
                if threading.get_ident() != self._listener.thread:
                    self._wait(self._live.wait, self._halt)
        finally:
            atexit.unregister(self._stop_at_exit)
            self._listener.end()

    def _stop_at_exit(self) -> None:
        self._halt()
        with suppress(Error):
            self._live.wait()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        self.stop() if kind is KeyboardInterrupt else self.close()
