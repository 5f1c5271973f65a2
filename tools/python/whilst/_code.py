"""Python code that a script may name."""

import inspect
import json
import types
import typing
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, overload

from . import _core, _values
from ._errors import Failures, QueryError

Columns = list[tuple[str, int]]
AnyCallable = Callable[..., Any]


@dataclass(frozen=True)
class Code:
    """For the `code` of a run or a runtime. It can still be called as it was."""

    __module__ = "whilst"

    name: str
    code: AnyCallable
    add_to: Callable[[_core.Script, Failures], None]

    def __call__(self, *args: Any, **named: Any) -> Any:
        return self.code(*args, **named)


def _type_of(annotation: Any, name: str) -> tuple[int, bool]:
    """And whether it takes None."""
    is_union = typing.get_origin(annotation) in (typing.Union, types.UnionType)
    members = typing.get_args(annotation) if is_union else (annotation,)
    classes = [typing.get_origin(each) or each for each in members if each is not types.NoneType]
    if len(classes) != 1 or classes[0] not in _values.TYPES:
        raise QueryError(
            f"function `{name}` needs types such as int, float, str or datetime: "
            "annotate its parameters and its result, or give `takes` and `returns`"
        )
    return _values.TYPES[classes[0]], len(members) > 1


def _call_by_row(
    code: AnyCallable,
    takes_none: Sequence[bool],
    returns: int,
    failures: Failures,
    args: _core.Frame,
) -> tuple[_core.Frame, list[tuple[int, str]]]:
    failures.check()
    results: list[Any] = []
    failed = []
    for row in _values.rows_of(args):
        is_null = None in row and any(
            value is None and not takes for value, takes in zip(row, takes_none, strict=True)
        )
        try:
            results.append(None if is_null else _values.encode(code(*row), returns))
        except Exception as error:
            failed.append((len(results), failures.note(error)))
            results.append(None)
    return _core.Frame.from_lists([("", returns, False, results)], len(results)), failed


def _call_by_batch(
    code: AnyCallable, returns: int, failures: Failures, args: _core.Frame
) -> tuple[_core.Frame, list[tuple[int, str]]]:
    import pyarrow

    failures.check()
    results = code(*(column.combine_chunks() for column in pyarrow.table(args).columns))
    wanted = pyarrow.table(_core.Frame.from_lists([("result", returns, False, [])], 0)).schema
    if not isinstance(results, pyarrow.Array | pyarrow.ChunkedArray):
        results = pyarrow.array(results, from_pandas=True)
    table = pyarrow.table({"result": results}).cast(wanted)
    return _core.Frame.from_stream(table.__arrow_c_stream__(), ()), []


@overload
def function(
    code: AnyCallable,
    *,
    name: str | None = None,
    takes: Sequence[Any] | None = None,
    returns: Any = None,
    batch: bool = False,
) -> Code: ...
@overload
def function(
    *,
    name: str | None = None,
    takes: Sequence[Any] | None = None,
    returns: Any = None,
    batch: bool = False,
) -> Callable[[AnyCallable], Code]: ...
def function(
    code: AnyCallable | None = None,
    *,
    name: str | None = None,
    takes: Sequence[Any] | None = None,
    returns: Any = None,
    batch: bool = False,
) -> Code | Callable[[AnyCallable], Code]:
    """A scalar function, whose types are by default those of its annotations.

    It is null where an argument is, unless that may be None. With `batch` it is given a pyarrow
    array for each argument, nulls and all, and returns any array of the same length.
    """
    if code is None:
        return partial(function, name=name, takes=takes, returns=returns, batch=batch)
    own_name = name or code.__name__
    if takes is None or returns is None:
        signature = inspect.signature(code, eval_str=True)
        annotations = [parameter.annotation for parameter in signature.parameters.values()]
        takes = annotations if takes is None else takes
        returns = returns or signature.return_annotation
    parameters = [_type_of(each, own_name) for each in takes]
    result, _ = _type_of(returns, own_name)

    def add_to(script: _core.Script, failures: Failures) -> None:
        takes_none = [each for _, each in parameters]
        by_row = partial(_call_by_row, code, takes_none, result, failures)
        call = partial(_call_by_batch, code, result, failures) if batch else by_row
        script.add_function(own_name, [each for each, _ in parameters], result, call, failures.note)

    return Code(own_name, code, add_to)


class _Operator:
    """One use of a processor, reducer or combiner in a query, over raw values."""

    def __init__(
        self,
        kind: str,
        code: Any,
        failures: Failures,
        arguments: list[tuple[int, Any]],
        inputs: list[Columns],
        output: Columns,
    ) -> None:
        given = [_values.decode(raw, type_code) for type_code, raw in arguments]
        is_class = isinstance(code, type)
        self._code = code(*given) if is_class else code
        self._arguments = [] if is_class else given
        self._kind = kind
        self._failures = failures
        self._inputs = inputs
        self._output = dict(output)
        self.has_state = hasattr(self._code, "save")

    def save(self) -> str:
        return json.dumps(self._code.save())

    def restore(self, saved: str) -> None:
        self._code.restore(json.loads(saved))

    def __call__(self, sides: list[list[list[Any]]]) -> list[list[Any]]:
        self._failures.check()
        groups = [
            [self._decoded(row, columns) for row in rows]
            for rows, columns in zip(sides, self._inputs, strict=True)
        ]
        given = groups[0] if self._kind == "processor" else groups
        results = self._code(*given, *self._arguments)
        if results is None:
            return []
        is_one = self._kind == "processor" or isinstance(results, Mapping)
        return [self._encoded(row) for row in ([results] if is_one else results)]

    @staticmethod
    def _decoded(row: list[Any], columns: Columns) -> _values.Row:
        return {
            name: _values.decode(raw, code) for raw, (name, code) in zip(row, columns, strict=True)
        }

    def _encoded(self, row: object) -> list[Any]:
        if not isinstance(row, Mapping):
            raise TypeError(f"a row is a dict, and not {type(row).__name__}")
        for name in row.keys() - self._output.keys():
            raise KeyError(f"the columns to set are {', '.join(self._output)}, and not {name}")
        return [_values.encode(row.get(name), code) for name, code in self._output.items()]


def _operator(kind: str, code: AnyCallable, name: str | None) -> Code:
    own_name = name or code.__name__

    def add_to(script: _core.Script, failures: Failures) -> None:
        script.add_operator(own_name, kind, partial(_Operator, kind, code, failures), failures.note)

    return Code(own_name, code, add_to)


def processor(code: AnyCallable, *, name: str | None = None) -> Code:
    """For PROCESS: it is given a row as a dict, and returns one or None."""
    return _operator("processor", code, name)


def reducer(code: AnyCallable, *, name: str | None = None) -> Code:
    """For REDUCE: it is given a group's rows, and returns or yields any number."""
    return _operator("reducer", code, name)


def combiner(
    mode: Literal["full", "left", "right", "inner"], *, name: str | None = None
) -> Callable[[AnyCallable], Code]:
    """For COMBINE: its code is given the rows of each side, and returns or yields any number."""
    if mode not in ("full", "left", "right", "inner"):
        raise QueryError("a combiner's mode is 'full', 'left', 'right' or 'inner'")
    return lambda code: _operator(mode, code, name)
