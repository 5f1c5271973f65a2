"""What binds a script: its inputs, options, parameters and code."""

import os
import sys
from collections.abc import Iterable, Mapping
from datetime import timedelta
from pathlib import Path
from typing import Any

from . import _core, _values
from ._code import Code, function
from ._errors import Failures, QueryError, RunError

StrPath = str | os.PathLike[str]


class Input:
    """A frame, rows or a path, with a file's options: `Input(frame, time="sent", unit="ms")`."""

    __module__ = "whilst"

    def __init__(self, data: object, **options: object) -> None:
        self.data = data
        self.options = options


def _array_of(column: Any, name: str, source: str) -> Any:
    """pyarrow would make numbers of periods, and judge objects by the first."""
    import pandas
    import pyarrow

    if isinstance(column.dtype, pandas.PeriodDtype):
        column = column.dt.to_timestamp()
    if isinstance(column.dtype, pandas.SparseDtype):
        column = column.sparse.to_dense()
    kinds_for_pyarrow = ("string", "bytes", "time", "empty")
    if column.dtype == object and pandas.api.types.infer_dtype(column) not in kinds_for_pyarrow:
        return pyarrow.table(_values.frame_of(({name: value} for value in column), source))[0]
    try:
        return pyarrow.array(column, from_pandas=True)
    except pyarrow.ArrowException as error:
        raise RunError(f"input `{source}`, column `{name}`: {error}") from None


def _from_pandas(frame: Any, source: str) -> tuple[_core.Frame, str]:
    import pandas
    import pyarrow

    if isinstance(frame, pandas.Series):
        frame = frame.to_frame("value" if frame.name is None else frame.name)
    # pandas copies the original before it changes that, for as long as this view of it lives.
    view = frame.copy(deep=False)
    columns = [(str(name), values) for name, values in view.items()]
    time = ""
    for level, name in reversed(list(enumerate(view.index.names))):
        values = view.index.get_level_values(level)
        if isinstance(values, pandas.DatetimeIndex | pandas.PeriodIndex):
            name = time = str(name or ("index" if "time" in view.columns else "time"))
        if name is not None and name not in view.columns:
            columns.insert(0, (str(name), values.to_series()))
    arrays = [_array_of(values, name, source) for name, values in columns]
    table = pyarrow.table(arrays, names=[name for name, _ in columns])
    return _core.Frame.from_stream(table.__arrow_c_stream__(), view), time


def to_frame(data: Any, name: str) -> tuple[_core.Frame, str]:
    """With the name of its index of times, or an empty one."""
    pandas, polars = sys.modules.get("pandas"), sys.modules.get("polars")
    if pandas and isinstance(data, pandas.DataFrame | pandas.Series):
        return _from_pandas(data, name)
    if polars and isinstance(data, polars.LazyFrame):
        data = data.collect()
    if hasattr(data, "__arrow_c_stream__"):
        return _core.Frame.from_stream(data.__arrow_c_stream__(), ()), ""
    if isinstance(data, Iterable) and not isinstance(data, Mapping | str | bytes):
        return _values.frame_of(data, name), ""
    raise TypeError(
        f"input `{name}` is {type(data).__name__}; give a frame, a list of dicts or a path"
    )


def option_text(value: object) -> str:
    if isinstance(value, timedelta):
        return f"{_values.raw_length(value)}ns"
    if isinstance(value, list | tuple):
        return ",".join(value)
    return str(value).lower() if isinstance(value, bool) else str(value)


def bind(
    sql: StrPath,
    params: Mapping[str, object],
    options: Mapping[str, Mapping[str, object]],
    code: Iterable[Any],
    failures: Failures,
) -> _core.Script:
    if isinstance(sql, str):
        script = _core.Script("query", sql, False)
    else:
        script = _core.Script(os.fspath(sql), Path(sql).read_text(encoding="utf-8-sig"), True)
    for name, given in params.items():
        value = _values.plain(given)
        try:
            kind = _values.type_of([value])
            script.set_parameter(name.removeprefix("@"), kind, _values.encode(value, kind))
        except (TypeError, ValueError, OverflowError) as error:
            raise QueryError(f"parameter `{name}`: {error}") from None
    for owner, own in options.items():
        for name, value in own.items():
            script.set_option(owner, name, option_text(value))
    for each in code:
        (each if isinstance(each, Code) else function(each)).add_to(script, failures)
    return script
