"""SQL over events that have lifetimes. `run` replays frames and files, and a `Runtime` is live."""

from ._code import Code, combiner, function, processor, reducer
from ._core import VERSION
from ._errors import Error, Notice, QueryError, RejectError, RunError
from ._inputs import Input
from ._live import Event, Events, ManualClock, Runtime
from ._result import Result, run

__version__ = VERSION
__all__ = [
    "Code",
    "Error",
    "Event",
    "Events",
    "Input",
    "ManualClock",
    "Notice",
    "QueryError",
    "RejectError",
    "Result",
    "RunError",
    "Runtime",
    "combiner",
    "function",
    "processor",
    "reducer",
    "run",
]
