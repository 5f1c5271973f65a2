"""`whilst.run`, and its result."""

import os
import signal
import subprocess
import sys
import threading
import time
import warnings
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pytest
import whilst

QUERY = "SELECT * FROM outages ANTI JOIN maintenance USING (rack)"
ENDLESS = "SELECT count(*) AS n FROM t a, t b, t c WHERE a.v + b.v > c.v"


def at(minute):
    return datetime(2026, 3, 2, 10, minute, tzinfo=UTC)


OUTAGES = [
    {"start": at(0), "end": at(9), "host": "db", "rack": 1},
    {"start": at(5), "end": None, "host": "api", "rack": 2},
]


@pytest.fixture
def result():
    Path("maintenance.csv").write_text("start,end,rack\n2026-03-02 10:04,2026-03-02 10:30,1\n")
    return whilst.run(QUERY, inputs={"outages": OUTAGES, "maintenance": "maintenance.csv"})


def ordered(rows):
    return sorted(rows, key=lambda row: row["start"])


def from_duckdb(rows):
    return duckdb.from_df(pd.DataFrame(rows))


@pytest.mark.parametrize("frame", [iter, pd.DataFrame, pl.DataFrame, pl.LazyFrame, from_duckdb])
def test_any_frame_gives_the_same(result, frame):
    own = whilst.run(
        QUERY, inputs={"outages": frame(OUTAGES), "maintenance": Path("maintenance.csv")}
    )
    assert ordered(own) == ordered(result) == [{**OUTAGES[0], "end": at(4)}, OUTAGES[1]]


def test_a_result_becomes_any_frame(result):
    assert (
        ordered(result.to_polars().to_dicts())
        == ordered(result.to_arrow().to_pylist())
        == ordered(result)
    )
    assert sorted(result.to_pandas()["host"]) == ["api", "db"]
    assert duckdb.sql("SELECT sum(rack) FROM result").fetchall() == [(3,)]
    assert repr(result).endswith("(2 rows)")


def test_whole_numbers_with_nulls_stay_exact_in_pandas():
    frame = whilst.run("SELECT v FROM t", {"t": [{"v": 2**60 + 1}, {}]}).to_pandas()
    assert frame["v"].tolist() == [2**60 + 1, pd.NA]


def test_a_pandas_result_can_be_changed():
    frame = whilst.run("SELECT a + 1 AS a FROM t", {"t": [{"a": 1}]}).to_pandas()
    frame.loc[0, "a"] = 5
    assert frame["a"].tolist() == [5]


def test_untidy_columns_mean_the_same_in_pandas_and_in_dicts():
    frame = pd.DataFrame(
        {
            "n": [1.0, np.nan],
            "s": ["a", np.nan],
            "mixed": [True, "x"],
            "day": [at(0).date(), datetime(2026, 3, 2, 10, 5)],
        }
    )
    midnight = datetime(2026, 3, 2, tzinfo=UTC)
    expected = [
        {"n": 1.0, "s": "a", "mixed": "true", "day": midnight},
        {"n": None, "s": None, "mixed": "x", "day": at(5)},
    ]
    for data in frame, frame.to_dict("records"):
        assert (
            list(whilst.run("SELECT * FROM t", {"t": whilst.Input(data, shape="table")}))
            == expected
        )
    assert list(whilst.run("SELECT v FROM t", {"t": []})) == []


def test_periods_are_their_starts_or_are_refused():
    frame = pd.DataFrame({"v": [1]}, pd.period_range("2026-01", periods=1, freq="M"))
    [row] = whilst.run("SELECT * FROM t", {"t": frame})
    assert row["start"] == datetime(2026, 1, 1, tzinfo=UTC)
    frame.reset_index(names="time").to_parquet("t.parquet")
    with pytest.raises(whilst.RunError, match="periods"):
        whilst.run("SELECT * FROM 't.parquet'")


def test_why_and_the_timeline(result):
    answer = result.why(at="2026-03-02 10:05", where="host = 'db'")
    assert "has no row" in answer and "maintenance.csv:2" in answer
    assert answer == result.why(at(5), "host = 'db'")
    assert "maintenance" in result.timeline()
    assert result._repr_html_().startswith("<iframe sandbox")


def test_a_later_change_to_a_frame_changes_no_result():
    frame = pd.DataFrame({"time": [1, 2], "v": [10, 20]})
    result = whilst.run("SELECT v FROM t", {"t": frame})
    frame.loc[0, "v"] = 0
    assert [row["v"] for row in result] == [10, 20]
    assert "v = 10" in result.why(at=1)


@pytest.mark.parametrize("name", [None, "day", "time"])
def test_an_index_of_times_is_a_time_column(name):
    frame = pd.DataFrame({"v": [1, 2]}, pd.DatetimeIndex([at(0), at(1)], name=name))
    for data in frame, frame["v"], frame.set_index("v", append=True):
        result = whilst.run("SELECT * FROM t", {"t": data}, options={"result": {"shape": "point"}})
        assert list(result) == [{"time": at(0), "v": 1}, {"time": at(1), "v": 2}]


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("sent,v\n1772445600,1", {"time": "sent", "unit": "s"}),
        ("sent,v\n1772445600.25,1", {"time": "sent", "unit": "s"}),
        ("ts,v\n46083.5,1\n46084,2", {"unit": "excel"}),
        ("ts,v\n46083,1", {"unit": "excel"}),
        ("time,v\n01/02/2026,1\n31/01/2026,2", {}),
        ("time,took\n2026-03-02,90\n2026-03-03,", {"duration": "took"}),
        ("time,v\n2026-03-02,1", {"duration": timedelta(minutes=5)}),
        ("day,clock\n2026-03-02,10:00", {"time": "day || ' ' || clock", "time_zone": "Asia/Tokyo"}),
        ("start,end\n1,5\n2,", {}),
        ("Start Time,v\n3,1", {"time": "Start Time"}),
        ("time,v\n9,1\n1,2", {"delay": 2, "late": "adjust"}),
    ],
)
@pytest.mark.parametrize("copies", [1, 1500])
def test_times_follow_the_rules_for_a_file(text, options, copies):
    header, *rows = text.splitlines()
    Path("t.csv").write_text("\n".join([header, *rows * copies]))
    with warnings.catch_warnings(action="ignore"):
        results = [
            list(whilst.run("SELECT 1 AS one FROM t", {"t": whilst.Input(data, **options)}))
            for data in ("t.csv", pl.read_csv("t.csv"))
        ]
    assert results[0] == results[1] != []


def test_times_with_no_zone_are_in_the_inputs_and_the_repeated_hour_goes_by_their_order():
    clocks = [datetime(2026, 10, 25, 2, minute) for minute in (10, 50, 5)]
    for data in pd.DataFrame({"time": clocks}), [{"time": clock} for clock in clocks]:
        result = whilst.run(
            "SELECT 1 AS v FROM t", {"t": whilst.Input(data, time_zone="Europe/Berlin")}
        )
        assert [f"{row['start']:%H:%M}" for row in result] == ["00:10", "00:50", "01:05"]


@pytest.mark.parametrize(
    "value",
    ["x' OR true --", 2**62, 0.5, None, True, at(1), timedelta(1), Decimal("1.10"), {"a": 1}],
)
def test_a_parameter_is_a_value(value):
    assert list(whilst.run("SELECT @v AS v", params={"v": value})) == [{"v": value}]


def test_a_parameter_replaces_a_declared_one():
    assert list(whilst.run("DECLARE @d = 5m; SELECT @d AS d", params={"d": "1h"})) == [
        {"d": timedelta(hours=1)}
    ]


def test_several_outputs_go_by_name():
    Path("s.sql").write_text(
        "CREATE OUTPUT a AS SELECT 1 AS v; CREATE OUTPUT b AS SELECT 2 AS v; CREATE OUTPUT c TO 'c.csv' AS SELECT 3 AS v"
    )
    result = whilst.run(Path("s.sql"))
    assert (result.outputs, list(result["b"]), Path("c.csv").read_text()) == (
        ["a", "b"],
        [{"v": 2}],
        "v\n3\n",
    )
    with pytest.raises(whilst.QueryError, match="choose one"):
        result.to_pandas()


def test_errors_name_the_place():
    with pytest.raises(whilst.QueryError, match=r"query:1:8: no column `hst`.*\n.*\n +\^\^\^"):
        whilst.run("SELECT hst FROM t", {"t": OUTAGES})
    with pytest.raises(whilst.QueryError, match="did you mean `delay`"):
        whilst.run("SELECT * FROM t", {"t": whilst.Input(OUTAGES, dely="1s")})
    with pytest.raises(whilst.RunError, match="column `v`: Whilst has no type for complex"):
        whilst.run("SELECT * FROM t", {"t": [{"v": 1j}]})
    with pytest.raises(whilst.RejectError, match="t:2: .*`time` is null"):
        whilst.run("SELECT * FROM t", {"t": [{"time": 1, "v": 1}, {"time": None}]})


def test_another_thread_runs_meanwhile_and_can_interrupt_it(capsys):
    def interrupt():
        while "% read" not in capsys.readouterr().err:
            time.sleep(0.01)
        os.kill(os.getpid(), signal.SIGINT)

    threading.Thread(target=interrupt, daemon=True).start()
    with pytest.raises(KeyboardInterrupt):
        whilst.run(ENDLESS, {"t": pd.DataFrame({"v": np.arange(20_000)})}, progress=True)


def test_importing_it_loads_no_other_package():
    check = "import sys, whilst; assert not {'pyarrow', 'pandas', 'numpy', 'asyncio'} & sys.modules.keys()"
    subprocess.run([sys.executable, "-c", check], check=True)
