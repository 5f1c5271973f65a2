"""Runs to the end of the inputs, and their results."""

import os
import time
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import date
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING, Any, TypeVar

from . import _core, _values
from ._errors import Failures, Notice, QueryError, RejectError, in_python_terms
from ._inputs import Input, StrPath, bind, to_frame
from ._interrupts import interruptibly
from ._progress import Progress

if TYPE_CHECKING:
    import pandas
    import polars
    import pyarrow

T = TypeVar("T")


@dataclass
class _Job:
    """All that it takes to run a script again."""

    sql: StrPath
    frames: list[tuple[str, _core.Frame, str]]
    places: dict[str, str] = field(default_factory=dict)
    outputs: dict[str, str] = field(default_factory=dict)
    params: Mapping[str, object] = field(default_factory=dict)
    options: dict[str, dict[str, object]] = field(default_factory=dict)
    code: list[Any] = field(default_factory=list)
    threads: int | None = None
    memory_limit: str | None = None
    progress: bool | None = None

    def perform(self, action: Callable[[_core.Run], T]) -> tuple[T, list[str]]:
        """With the run's notices."""
        failures = Failures()
        progress = Progress(self.progress)

        def on_progress(done: int, total: int) -> None:
            failures.check()
            progress.show(done, total)

        try:
            with failures.as_causes():
                script = bind(self.sql, self.params, self.options, self.code, failures)
                for name, place in self.places.items():
                    script.read(name, place)
                for name, place in self.outputs.items():
                    script.write(name, place)
                own = _core.Run(script, self.frames, self.threads, self.memory_limit, on_progress)
                work = partial(action, own)
                # User code stays on the caller's thread, to which its objects may be tied.
                return work() if self.code else interruptibly(work, failures.cancel), own.notices()
        finally:
            progress.hide()


class Explanation(str):
    """Text that a notebook shows as it is."""

    def __repr__(self) -> str:
        return str(self)


class Timeline(str):
    """A page of HTML, which a notebook shows in a frame."""

    def _repr_html_(self) -> str:
        import html

        style = "width: 100%; height: 28em; border: 0; resize: vertical"
        return f'<iframe sandbox="allow-scripts" style="{style}" srcdoc="{html.escape(self)}"></iframe>'

    def _repr_pretty_(self, printer: Any, _cycle: bool) -> None:
        printer.text("<timeline>")


class Result:
    """The outputs of a run. It stands for the only one, and `result["name"]` for one of several."""

    __module__ = "whilst"
    _SHOWN_ROWS = 10

    def __init__(
        self, job: _Job, outputs: dict[str, tuple[_core.Frame, list[str]]], seconds: float
    ) -> None:
        self._job = job
        self._outputs = outputs
        self._seconds = seconds

    @property
    def outputs(self) -> list[str]:
        """Those that did not go to files."""
        return list(self._outputs)

    def __getitem__(self, output: str) -> "Result":
        for name, own in self._outputs.items():
            if name.lower() == str(output).lower():
                return Result(self._job, {name: own}, self._seconds)
        raise KeyError(
            f"there is no output {output!r}, but {self.outputs}; for a column, use to_pandas()"
        )

    def _only(self) -> tuple[_core.Frame, list[str]]:
        if len(self._outputs) != 1:
            advice = f"choose one of {self.outputs}, as result[name]"
            raise QueryError(advice if self._outputs else "the outputs went to files")
        return next(iter(self._outputs.values()))

    @property
    def columns(self) -> list[str]:
        return [name for name, _ in self._only()[0].columns]

    def __len__(self) -> int:
        return len(self._only()[0])

    def __iter__(self) -> Iterator[_values.Row]:
        """Each row as a dict, with times to the microsecond. An infinite one is None."""
        names = self.columns
        return (dict(zip(names, row, strict=True)) for row in _values.rows_of(*self._only()))

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._only()[0].__arrow_c_stream__(requested_schema)

    def to_arrow(self) -> "pyarrow.Table":
        import pyarrow

        return pyarrow.table(self)

    def to_polars(self) -> "polars.DataFrame":
        import polars

        return polars.DataFrame(self._only()[0])

    def to_pandas(self) -> "pandas.DataFrame":
        """A column of whole numbers or booleans that has nulls gets pandas' nullable type."""
        import pandas
        import pyarrow

        table = self.to_arrow()
        nullable = {pyarrow.int64(): pandas.Int64Dtype(), pyarrow.bool_(): pandas.BooleanDtype()}
        columns = {}
        for name, column in zip(table.column_names, table.columns, strict=True):
            values = column.to_pandas(types_mapper=nullable.get if column.null_count else None)
            # One chunk is shared, and so could not be changed.
            columns[name] = values.copy() if column.num_chunks == 1 else values
        return pandas.DataFrame(columns, copy=False)

    def why(
        self,
        at: str | int | date | None = None,
        where: str | None = None,
        *,
        output: str | None = None,
        limit: int = 10,
    ) -> str:
        """Why there are such rows at that instant, or why not. It runs the script again."""
        instant = at.isoformat() if isinstance(at, date) else at if at is None else str(at)
        name = output or (self.outputs[0] if len(self._outputs) == 1 else None)
        return Explanation(self._job.perform(lambda run: run.why(name, instant, where, limit))[0])

    def timeline(self) -> str:
        """A page that draws the inputs, views and outputs. It runs the script again."""
        return Timeline(self._job.perform(_core.Run.timeline)[0])

    def _repr_html_(self) -> str | None:
        """Showing a result must not take long, or call user code again."""
        if not any(times for _, times in self._outputs.values()):
            return None
        job = self._job
        if job.code or self._seconds > 0.5:
            frames = [(name, frame, "") for name, (frame, _) in self._outputs.items()]
            quoted = [name.replace('"', '""') for name in self._outputs]
            sql = "".join(f'CREATE OUTPUT "{name} " AS SELECT * FROM "{name}";' for name in quoted)
            job = _Job(sql, frames)
        return Timeline(job.perform(_core.Run.timeline)[0])._repr_html_()

    def __repr__(self) -> str:
        if len(self._outputs) != 1:
            return f"<whilst.Result with the outputs {self.outputs}>"
        rows = [
            self.columns,
            *(list(map(str, row.values())) for row in islice(self, self._SHOWN_ROWS)),
        ]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
        return "\n".join([*lines, f"({len(self):,} {'row' if len(self) == 1 else 'rows'})"])


def run(
    sql: StrPath,
    inputs: Mapping[str, object] | None = None,
    *,
    params: Mapping[str, object] | None = None,
    outputs: Mapping[str, StrPath] | None = None,
    options: Mapping[str, Mapping[str, object]] | None = None,
    code: Iterable[Any] = (),
    threads: int | None = None,
    memory_limit: int | str | None = None,
    progress: bool | None = None,
) -> Result:
    """Runs SQL, or the script at a `Path`, to the end of its inputs.

    An input is a pandas or Polars frame, anything with `__arrow_c_stream__`, a list of dicts, a
    path, or an `Input` of those. `params` are the values of `@name`. `outputs` sends outputs to
    files, and `options` are those of inputs and outputs, by their names.
    """
    job = _Job(
        sql, [], params=dict(params or {}), code=list(code), threads=threads, progress=progress
    )
    job.memory_limit = None if memory_limit is None else str(memory_limit)
    job.options = {name: dict(own) for name, own in (options or {}).items()}
    job.outputs = {name: os.path.expanduser(place) for name, place in (outputs or {}).items()}
    for name, data in (inputs or {}).items():
        if isinstance(data, Input):
            job.options.setdefault(name, {}).update(data.options)
            data = data.data
        if isinstance(data, str | os.PathLike):
            job.places[name] = os.path.expanduser(data)
        else:
            job.frames.append((name, *to_frame(data, name)))
    began = time.monotonic()
    try:
        (results, left_out), notices = job.perform(_core.Run.results)
    except RejectError as error:
        error.add_note("To go on past such records, give Input(…, on_error='skip', late='drop').")
        raise
    for notice in notices + ([f"records that were left out: {left_out}"] if left_out else []):
        warnings.warn(in_python_terms(notice), Notice, stacklevel=2)
    return Result(
        job, {name: (frame, times) for name, frame, times in results}, time.monotonic() - began
    )
