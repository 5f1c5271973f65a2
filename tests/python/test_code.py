"""Python code in a script."""

import traceback
from datetime import datetime, timedelta

import pyarrow.compute as pc
import pytest
import whilst

READINGS = [
    {"time": 1, "k": "a", "v": 4},
    {"time": 2, "k": "a", "v": None},
    {"time": 3, "k": "b", "v": 0},
]


def column(query, *code, **options):
    return [
        row["x"] for row in whilst.run(query, {"t": whilst.Input(READINGS, **options)}, code=code)
    ]


def inverse(v: int) -> float:
    return 1 / v


def test_a_function_is_null_where_an_argument_is_unless_it_takes_none():
    def filled(v: int | None, gap: timedelta) -> datetime:
        return datetime(2026, 1, 1) + (v or 1) * gap

    assert column("SELECT CASE WHEN k = 'a' THEN inverse(v) END AS x FROM t", inverse) == [
        0.25,
        None,
        None,
    ]
    assert [x.day for x in column("SELECT filled(v, 1d) AS x FROM t", filled)] == [5, 2, 2]


@pytest.mark.parametrize(
    "code",
    [
        lambda v: pc.add(v, 1),
        lambda v: v.to_pandas() + 1,
        lambda v: v.to_numpy(zero_copy_only=False) + 1,
    ],
)
def test_a_function_of_batches(code):
    more = whilst.function(code, name="more", takes=[int], returns=float, batch=True)
    assert column("SELECT more(v) AS x FROM t", more) == [5.0, None, 1.0]


def test_an_exception_comes_out_with_its_traceback():
    with pytest.raises(whilst.RejectError, match="t:3: .*`inverse`: ZeroDivisionError") as caught:
        column("SELECT inverse(v) AS x FROM t", inverse)
    assert "return 1 / v" in "".join(traceback.format_exception(caught.value))
    with pytest.warns(whilst.Notice):
        assert column("SELECT inverse(v) AS x FROM t", inverse, on_error="skip") == [0.25, None]


def test_an_interrupt_in_it_is_no_bad_record():
    def stop(v: int) -> int:
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        column("SELECT stop(v) AS x FROM t", stop, on_error="skip")


@pytest.mark.parametrize(
    ("code", "batch", "said"),
    [
        (lambda v: 1.5, False, "1.5 is no int"),
        (lambda v: 2**70, False, "out of range"),
        (lambda v: [1], True, "1 value of INT, and should give 3"),
        (lambda v: [0.5] * 3, True, "truncated"),
    ],
)
def test_a_wrong_result_is_a_bad_record(code, batch, said):
    with pytest.raises(whilst.RejectError, match=said):
        column(
            "SELECT f(v) AS x FROM t",
            whilst.function(code, name="f", takes=[int], returns=int, batch=batch),
        )


def test_a_function_needs_types():
    with pytest.raises(whilst.QueryError, match="annotate"):
        whilst.function(lambda v: v)


def test_a_processor_with_arguments():
    @whilst.processor
    def scale(row, factor):
        return None if row["v"] is None else {"x": row["v"] * factor}

    assert column("PROCESS t PRODUCE (k, x INT) READONLY (k) USING scale(10)", scale) == [40, 0]
    with pytest.raises(whilst.RejectError, match="not x") as caught:
        column("PROCESS t PRODUCE (y INT) USING scale(10)", scale)
    assert isinstance(caught.value.__cause__, KeyError)


def test_a_reducer_and_a_combiner():
    @whilst.reducer
    def each(rows):
        for number in range(len(rows)):
            yield {"x": number}

    @whilst.combiner("left")
    def partners(left, right):
        return [{"x": f"{left[0]['k']}{len(right)}"}]

    assert sorted(column("REDUCE t ON k, TUMBLE(10) PRODUCE (x INT) USING each", each)) == [0, 0, 1]
    query = "COMBINE t AS l WITH (SELECT * FROM t WHERE v > 0) AS r ON l.k = r.k PRODUCE (x STRING) USING partners"
    assert sorted(column(query, partners)) == ["a0", "a1", "b0"]


def test_showing_a_result_calls_no_code_again():
    calls = []

    def noted(k: str) -> str:
        calls.append(k)
        return k

    result = whilst.run("SELECT noted(k) AS x FROM t", {"t": READINGS}, code=[noted])
    assert "iframe" in result._repr_html_()
    assert len(calls) == 3
