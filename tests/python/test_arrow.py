"""Arrow's types, in and out."""

import json
import uuid
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest
import whilst

NOON = datetime(2026, 3, 2, 12, 0, 1, tzinfo=UTC)
ID = uuid.UUID(int=7)
LONG = "longer than the twelve bytes of a view, é"
STRUCT = pa.struct([("a", pa.int8()), ("b", pa.list_(pa.string()))])

# An Arrow type, two of its values, and what they are in a query if that is something else.
CASES = [
    *((t, [0, 127], None) for t in (pa.int8(), pa.uint8(), pa.int16(), pa.uint16(), pa.uint64())),
    (pa.int32(), [-(2**31), 5], None),
    (pa.uint32(), [2**32 - 1, 5], None),
    (pa.int64(), [-(2**63), 2**63 - 1], None),
    (pa.bool_(), [True, False], None),
    (pa.float16(), [-1.5, 2.0**-24], None),
    (pa.float32(), [0.25, float("inf")], None),
    (pa.float64(), [0.1, -1e300], None),
    *(
        (t(9, 2), [Decimal("-1.25"), Decimal("9999999.99")], None)
        for t in (pa.decimal32, pa.decimal64, pa.decimal128, pa.decimal256)
    ),
    (pa.decimal128(5, -2), [Decimal("1200"), Decimal("-100")], None),
    (pa.decimal256(76, 38), [Decimal("12345.5"), Decimal("-0.25")], None),
    *((t, [date(1969, 12, 31), date(9999, 12, 31)], None) for t in (pa.date32(), pa.date64())),
    *(
        (pa.timestamp(unit, zone), [NOON, datetime(1900, 1, 1, tzinfo=UTC)], None)
        for unit in ("s", "ms", "us", "ns")
        for zone in ("UTC", "Asia/Tokyo", None)
    ),
    *(
        (pa.duration(unit), [timedelta(seconds=-90), timedelta(days=3)], None)
        for unit in ("s", "ms", "us", "ns")
    ),
    *(
        (t, [time(1), time(0, 0, 5)], [timedelta(hours=1), timedelta(seconds=5)])
        for t in (pa.time32("s"), pa.time32("ms"), pa.time64("us"), pa.time64("ns"))
    ),
    (
        pa.month_day_nano_interval(),
        [(0, 1, 0), (0, 0, 1000)],
        [timedelta(1), timedelta(microseconds=1)],
    ),
    *((t, ["", LONG], None) for t in (pa.string(), pa.large_string(), pa.string_view())),
    *(
        (t, [b"ab", b"cd"], ["ab", "cd"])
        for t in (pa.binary(), pa.large_binary(), pa.binary_view(), pa.binary(2))
    ),
    (pa.dictionary(pa.int8(), pa.string()), ["a", LONG], None),
    (pa.dictionary(pa.uint32(), pa.int64()), [5, 6], None),
    (pa.run_end_encoded(pa.int16(), pa.string()), ["a", "b"], None),
    (pa.uuid(), [ID.bytes, bytes(16)], [ID, uuid.UUID(int=0)]),
    (pa.json_(), ['{ "a": 1 }', "[]"], [{"a": 1}, []]),
    *(
        (t(pa.int32()), [[1, None], []], None)
        for t in (pa.list_, pa.large_list, pa.list_view, pa.large_list_view)
    ),
    (pa.list_(pa.float64(), 2), [[1.5, 2.0], [None, 0.0]], None),
    (pa.list_(pa.uint64()), [[2**64 - 1], [1]], None),
    (STRUCT, [{"a": 1, "b": ['"\n', None]}, {"a": None, "b": None}], None),
    (pa.map_(pa.int32(), pa.string()), [[(1, "x"), (1, "y")], []], [{"1": "y"}, {}]),
]


def values(data, **options):
    result = whilst.run("SELECT v FROM t", {"t": whilst.Input(data, shape="table", **options)})
    return [row["v"] for row in result]


@pytest.mark.parametrize(("kind", "given", "seen"), CASES, ids=[str(case[0]) for case in CASES])
@pytest.mark.parametrize("as_records", [False, True])
def test_each_type_with_slices_nulls_and_empty_batches(kind, given, seen, as_records):
    def spread(pair):
        return [None, pair[0], pair[0], None, pair[1]] * 5

    batch = pa.record_batch({"v": pa.array(spread(given), kind), "n": range(25)})
    table = pa.Table.from_batches([batch.slice(0, 0), batch.slice(9, 11), batch.slice(1, 2)])
    expected = spread(seen or given)
    # A computed time sends each row through the rules for records.
    options = {"time": "n * 0"} if as_records else {"shape": "table"}
    result = whilst.run("SELECT v FROM t", {"t": whilst.Input(table, **options)})
    assert [row["v"] for row in result] == expected[9:20] + expected[1:3]
    result.to_arrow().validate(full=True)
    assert values(result) == expected[9:20] + expected[1:3]


def test_unions_and_a_slice_of_structs():
    kinds = pa.array([0, 1, 0], pa.int8())
    dense = pa.UnionArray.from_dense(
        kinds, pa.array([0, 0, 1], pa.int32()), [pa.array([5, 6]), pa.array(["a"])]
    )
    sparse = pa.UnionArray.from_sparse(kinds, [pa.array([5, 0, 6]), pa.array(["", "a", ""])])
    for union in dense, sparse:
        assert values(pa.table({"v": union}).slice(1)) == ["a", 6]
    assert values(pa.chunked_array([pa.array([{"v": 1}, None, {"v": 3}]).slice(1)])) == [None, 3]


def test_a_dictionary_that_is_far_longer_than_its_batch():
    words = pa.DictionaryArray.from_arrays(pa.array([999, None]), [str(n) for n in range(1000)])
    assert values(pa.table({"v": words})) == ["999", None]


@pytest.mark.parametrize(
    ("kind", "good", "bad", "shown"),
    [
        (pa.uint64(), 1, 2**63, "9223372036854775808"),
        (pa.timestamp("us"), NOON, datetime(1500, 1, 2, 3), "1500-01-02T03:00:00"),
        (pa.timestamp("s"), 1, 1772445600000, "1772445600000 seconds"),
        (pa.date32(), date(2026, 1, 1), date(3000, 1, 1), "3000-01-01"),
        (pa.duration("s"), timedelta(1), timedelta(days=200_000), "17280000000 seconds"),
        (pa.decimal256(50, 0), Decimal(1), Decimal(-(10**45)), "-1000000000"),
        (pa.month_day_nano_interval(), (0, 1, 0), (2, 0, 0), "2 months"),
        (pa.binary(), b"a", b"\xff", "not UTF-8 text"),
        (pa.list_(pa.binary()), [b"a"], [b"\xff"], "not UTF-8 text"),
        (pa.json_(), "1", "{", "does not fit"),
    ],
)
def test_a_value_that_does_not_fit_is_a_bad_record(kind, good, bad, shown):
    table = pa.table({"v": pa.array([good, bad, good], kind), "n": [1, 2, 3]})
    with pytest.raises(whilst.RejectError, match=f"t:2: input `t`: `v` .*{shown}"):
        values(table)
    with pytest.warns(whilst.Notice):
        assert len(values(table, on_error="skip")) == 2
    assert len(whilst.run("SELECT n FROM t", {"t": whilst.Input(table, shape="table")})) == 3


def test_bytes_that_are_text_only_together_are_bad():
    with pytest.raises(whilst.RejectError, match="UTF-8"):
        values(pa.table({"v": [b"\xc3", b"\xa9"]}))


def test_a_column_list_converts_as_it_does_for_a_file():
    table = pa.table({"a": pa.array([2**63], pa.uint64()), "b": ["5"], "c": [3]})
    script = "CREATE INPUT t (a DECIMAL(20, 0), b INT, c DOUBLE); SELECT * FROM t"
    assert list(whilst.run(script, {"t": table})) == [{"a": 2**63, "b": 5, "c": 3.0}]


def test_numbers_pass_through_with_no_copy():
    numbers = np.arange(1000)
    result = whilst.run("SELECT v FROM t", {"t": pa.table({"v": numbers})})
    assert np.shares_memory(result.to_arrow()["v"].chunk(0).to_numpy(), numbers)


def test_nested_values_are_json():
    table = pa.table({"v": [{"tags": ["a", "b"], "at": NOON}]})
    [row] = whilst.run("SELECT v::STRING AS text FROM t", {"t": table})
    assert json.loads(row["text"]) == {"tags": ["a", "b"], "at": "2026-03-02T12:00:01Z"}


def test_a_stream_that_fails_says_why():
    def batches():
        yield pa.record_batch({"v": [1]})
        raise ValueError("the disk is gone")

    with pytest.raises(whilst.RunError, match="the disk is gone"):
        values(pa.RecordBatchReader.from_batches(pa.schema({"v": pa.int64()}), batches()))
