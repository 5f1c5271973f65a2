"""Python's values, and the raw ones that the compiled part takes and gives."""

import json
import operator
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from itertools import repeat
from typing import Any
from uuid import UUID

from . import _core
from ._errors import RunError

# As the engine numbers them. A DECIMAL is its precision times 256, plus its scale.
NULL, BOOL, INT, DOUBLE, STRING, TIMESTAMP, DURATION, JSON, UUID_TYPE, DATE = range(10)
DECIMAL = 38 * 256
# A class stands before those that it derives from.
TYPES: dict[type, int] = {
    bool: BOOL,
    int: INT,
    float: DOUBLE,
    str: STRING,
    datetime: TIMESTAMP,
    date: DATE,
    timedelta: DURATION,
    Decimal: DECIMAL + 9,
    UUID: UUID_TYPE,
    dict: JSON,
    list: JSON,
    tuple: JSON,
}
FOREVER = 2**63 - 1
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
MICROSECOND = timedelta(microseconds=1)
Row = dict[str, Any]


def plain(value: Any) -> Any:
    """NumPy's scalars as Python's, and pandas' missing values as None."""
    kind = type(value)
    if kind in TYPES or value is None:
        return value
    if kind.__name__ in ("NaTType", "NAType"):
        return None
    if kind.__name__ in ("datetime64", "timedelta64"):
        return value.astype(f"{kind.__name__}[us]").item()
    return value.item() if kind.__module__ == "numpy" and value.ndim == 0 else value


def _in_64_bits(number: int, value: object) -> int:
    if not -FOREVER - 1 <= number <= FOREVER:
        raise OverflowError(f"{value} is out of range")
    return number


def raw_time(value: date) -> int:
    if not isinstance(value, datetime):
        value = datetime(value.year, value.month, value.day)
    if value.year == 9999:
        return FOREVER
    since = (value if value.tzinfo else value.replace(tzinfo=UTC)) - EPOCH
    return _in_64_bits(since // MICROSECOND * 1000 + getattr(value, "nanosecond", 0), value)


def raw_length(value: timedelta) -> int:
    return _in_64_bits(value // MICROSECOND * 1000 + getattr(value, "nanoseconds", 0), value)


def _as_json(value: Any) -> Any:
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, Decimal | UUID):
        return str(value)
    if isinstance(value, timedelta):
        return value.total_seconds()
    if hasattr(value, "tolist"):
        return value.tolist()
    raise TypeError(f"{value!r} has no form in JSON")


def _raw_json(value: Any) -> str:
    return json.dumps(value, default=_as_json, ensure_ascii=False, allow_nan=False)


def _raw_string(value: str) -> str:
    value.encode()  # Half of a surrogate pair is no text.
    return str.__str__(value)


# By type: the classes that it takes, and how.
_ENCODERS: dict[int, tuple[type | tuple[type, ...], Callable[[Any], Any]]] = {
    BOOL: (bool, bool),
    INT: (int, lambda value: _in_64_bits(operator.index(value), value)),
    DOUBLE: ((int, float, Decimal), float),
    STRING: (str, _raw_string),
    TIMESTAMP: (date, raw_time),
    DURATION: (timedelta, raw_length),
    JSON: (object, _raw_json),
    UUID_TYPE: (UUID, str),
    DATE: (date, lambda value: raw_time(date(value.year, value.month, value.day))),
    DECIMAL: ((int, Decimal), str),
}


def encode(value: Any, code: int) -> Any:
    value = plain(value)
    if value is None:
        return None
    classes, encoder = _ENCODERS[code if code < 256 else DECIMAL]
    if not isinstance(value, classes):
        wanted = classes[-1] if isinstance(classes, tuple) else classes
        raise TypeError(f"{value!r} is no {'float' if code == DOUBLE else wanted.__name__}")
    # A DECIMAL is rounded, as by a CAST.
    return encoder(value) if code < 256 else f"{Decimal(value):.{code % 256}f}"


def time_of(raw: int) -> datetime:
    if raw == FOREVER:
        return datetime(9999, 12, 31, tzinfo=UTC)
    return EPOCH + raw // 1000 * MICROSECOND


def _end_of(raw: int) -> datetime:
    """It is rounded up, so that a point's lifetime is not empty."""
    return EPOCH - -raw // 1000 * MICROSECOND


_DECODERS: dict[int, Callable[[Any], Any]] = {
    TIMESTAMP: time_of,
    DURATION: lambda raw: raw // 1000 * MICROSECOND,
    JSON: json.loads,
    UUID_TYPE: UUID,
    DATE: lambda raw: time_of(raw).date(),
}


def _decoder(code: int) -> Callable[[Any], Any] | None:
    return Decimal if code >= 256 else _DECODERS.get(code)


def decode(raw: Any, code: int) -> Any:
    decoder = _decoder(code)
    return raw if raw is None or decoder is None else decoder(raw)


def rows_of(frame: _core.Frame, times: Sequence[str] = ()) -> Iterator[tuple[Any, ...]]:
    decoders = [
        _end_of if (name, code) == ("end", TIMESTAMP) and name in times else _decoder(code)
        for name, code in frame.columns
    ]
    for batch in range(frame.batches):
        count, lists = frame.to_lists(batch)
        columns = [
            raws if decoder is None else [raw if raw is None else decoder(raw) for raw in raws]
            for raws, decoder in zip(lists, decoders, strict=True)
        ]
        yield from zip(*columns, strict=True) if columns else repeat((), count)


def _type_of_class(kind: type) -> int:
    for known, code in TYPES.items():
        if issubclass(kind, known):
            return code
    raise TypeError(f"Whilst has no type for {kind.__name__}")


def type_of(values: Sequence[Any]) -> int:
    """The one that holds them all, which as in a file is STRING for a mixture. They are plain."""
    kinds = set(map(type, values)) - {type(None)}
    codes = {TYPES.get(kind) or _type_of_class(kind) for kind in kinds}
    if codes and codes <= {INT, DOUBLE, TYPES[Decimal]}:
        return _type_of_numbers(values, codes)
    if codes == {DATE, TIMESTAMP}:
        return TIMESTAMP
    if len(codes) > 1:
        return JSON if JSON in codes else STRING
    return max(codes, default=NULL)


def _type_of_numbers(values: Sequence[Any], codes: set[int]) -> int:
    if DOUBLE in codes:
        return DOUBLE
    numbers = [value for value in values if value is not None]
    if codes == {INT} and max(map(abs, numbers)) <= FOREVER:
        return INT
    exponents = (Decimal(number).as_tuple().exponent for number in numbers)
    return DECIMAL + min(38, max(0, *(-e for e in exponents if isinstance(e, int))))


def _cell(value: Any) -> Any:
    """A NaN is how pandas writes a missing value, of any type."""
    value = plain(value)
    return None if isinstance(value, float | Decimal) and value != value else value


def frame_of(rows: Iterable[Mapping[str, Any]], source: str) -> _core.Frame:
    """A row that lacks a column has a null there."""
    listed = list(rows)
    for row in listed:
        if not isinstance(row, Mapping):
            raise TypeError(f"a row of input `{source}` is {type(row).__name__}, and no dict")
    columns = []
    for name in dict.fromkeys(name for row in listed for name in row):
        values = [_cell(row.get(name)) for row in listed]
        try:
            code = type_of(values)
            if code == STRING:
                values = [
                    v if v is None or isinstance(v, str) else _raw_json(v).strip('"')
                    for v in values
                ]
            zones = {getattr(v, "tzinfo", None) is None for v in values if v and code == TIMESTAMP}
            if len(zones) > 1:
                raise TypeError("only some of its times have a zone")
            columns.append((str(name), code, True in zones, [encode(v, code) for v in values]))
        except (TypeError, ValueError, OverflowError) as error:
            raise RunError(f"input `{source}`, column `{name}`: {error}") from None
    return _core.Frame.from_lists(columns, len(listed))
