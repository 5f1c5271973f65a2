"""Parquet and Arrow files, beside the programs that write and read them."""

import json
import random
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from pathlib import Path

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest
import whilst
from pyarrow import feather

DAY = datetime(2026, 3, 2, tzinfo=UTC)
COUNTS = "SELECT host, count(*) AS n, sum(load) AS total FROM t GROUP BY host, TUMBLE(1h)"


def samples(count=3000, jitter=0):
    chance = random.Random(count)
    return pa.table(
        {
            "time": [DAY + timedelta(minutes=i + chance.randint(0, jitter)) for i in range(count)],
            "host": [chance.choice(["db", "web/1", "é =%", "NULL", None]) for _ in range(count)],
            "load": [i // 10 for i in range(count)],
        }
    )


def rows(query, data, **options):
    return sorted(whilst.run(query, {"t": whilst.Input(data, **options)}), key=repr)


def write_stream(table, path):
    with pa.ipc.new_stream(path, table.schema) as writer:
        writer.write_table(table, 100)


WRITERS = {
    "pandas.parquet": lambda table, path: table.to_pandas().to_parquet(path),
    "polars.parquet": lambda table, path: pl.DataFrame(table).write_parquet(
        path, row_group_size=500
    ),
    "duckdb.parquet": lambda table, path: duckdb.from_arrow(table).write_parquet(path),
    "int96.parquet": lambda table, path: pq.write_table(
        table, path, 70, use_deprecated_int96_timestamps=True
    ),
    "bare.parquet": lambda table, path: pq.write_table(table, path, 70, write_statistics=False),
    "groups.parquet": lambda table, path: pq.write_table(table, path, 70, compression="zstd"),
    "batches.feather": lambda table, path: feather.write_feather(table, path, chunksize=2),
    "polars.arrow": lambda table, path: pl.DataFrame(table).write_ipc(path),
    "stream.arrows": write_stream,
}


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize("jitter", [0, 500])
def test_a_file_gives_what_its_rows_as_text_do(name, jitter):
    table = samples(jitter=jitter)
    WRITERS[name](table, name)
    Path("t.jsonl").write_text("\n".join(json.dumps(row, default=str) for row in table.to_pylist()))
    for query in COUNTS, "SELECT * FROM t", "SELECT count(*) AS n FROM t GROUP BY OVERALL()":
        assert rows(query, name) == rows(query, "t.jsonl")


def test_old_timestamps_keep_their_nanoseconds_and_their_range():
    table = pa.table({"fine": pa.array([1], pa.timestamp("ns")), "far": [datetime(9999, 12, 31)]})
    pq.write_table(table, "t.parquet", use_deprecated_int96_timestamps=True)
    [row] = rows("SELECT fine::STRING AS fine, far FROM t", "t.parquet", shape="table")
    assert row == {
        "fine": "1970-01-01T00:00:00.000000001Z",
        "far": datetime(9999, 12, 31, tzinfo=UTC),
    }


def events_read(program, query):
    stats = program("run", "-q", query, "-i", "t=t.parquet", "--stats").stderr
    return int(
        next(
            word
            for line in stats.splitlines()
            if "input" in line
            for word in line.split()
            if word.isdigit()
        )
    )


@pytest.mark.parametrize(
    ("condition", "most"),
    [
        ("load = 150", 100),
        ("load IN (3, 299)", 200),
        ("20 > load OR load >= 290", 300),
        ("load IS NULL", 0),
        ("time >= '2026-03-03' AND time < '2026-03-03 01:00'", 100),
        ("host > 'ü'", 0),
        ("load * 2 = 10", 3000),
    ],
)
def test_statistics_spare_row_groups(program, condition, most):
    pq.write_table(samples(), "t.parquet", 100)
    query = f"SELECT * FROM t WHERE {condition}"
    assert rows(query, "t.parquet") == rows(query, samples())
    assert events_read(program, query) == most


def test_nan_is_not_in_the_statistics():
    pq.write_table(pa.table({"time": [1, 2], "x": [1.0, float("nan")]}), "t.parquet")
    assert len(rows("SELECT x FROM t WHERE x > 5", "t.parquet")) == 1


def test_a_bad_record_is_named_by_its_row_after_groups_were_spared():
    pq.write_table(pa.table({"time": range(10), "v": [b"a"] * 9 + [b"\xff"]}), "t.parquet", 2)
    with pytest.raises(whilst.RejectError, match="t.parquet:10:"):
        rows("SELECT v FROM t WHERE time > 6", "t.parquet")


@pytest.mark.parametrize("files", [1, 3])
def test_sorted_files_stream_with_no_delay(program, files):
    for first in range(files):
        times = pa.array(range(first, 300_000, files))
        pq.write_table(pa.table({"time": times, "v": times}), f"{first}.parquet", 2000)
    done = program(
        "run",
        "-q",
        "SELECT sum(v) AS s FROM t GROUP BY TUMBLE(1000)",
        "-i",
        "t=*.parquet",
        "--with",
        "result.ctis=true",
    )
    kinds = ["$cti" in line for line in done.stdout.splitlines()]
    assert kinds.count(False) == 300
    assert kinds[:100].count(True) > 5


def test_folders_give_keys_and_files_may_differ():
    Path("lake/n=1/code=007").mkdir(parents=True)
    Path("lake/n=20/code=__HIVE_DEFAULT_PARTITION__").mkdir(parents=True)
    Path("lake/_SUCCESS").touch()
    pq.write_table(pa.table({"time": [1], "v": [1]}), "lake/n=1/code=007/a.parquet")
    pq.write_table(
        pa.table({"w": ["x"], "V": [1.5], "time": [2]}),
        next(Path("lake/n=20").iterdir()) / "a.parquet",
    )
    expected = [
        {"start": 1, "end": 2, "v": 1.0, "w": None, "n": 1, "code": "007"},
        {"start": 2, "end": 3, "v": 1.5, "w": "x", "n": 20, "code": None},
    ]
    assert (
        rows("SELECT * FROM t", "lake") == rows("SELECT * FROM t", "lake/**/*.parquet") == expected
    )
    assert rows("SELECT * FROM t WHERE n > 3", "lake") == expected[1:]
    assert (
        rows('SELECT "$file" AS f FROM t WHERE n = 1', "lake")[0]["f"]
        == "lake/n=1/code=007/a.parquet"
    )


@pytest.mark.parametrize(
    "damage", [lambda data: b"", lambda data: data[:-20], lambda data: b"time\n1\n"]
)
@pytest.mark.parametrize("name", ["groups.parquet", "batches.feather"])
def test_a_damaged_file_is_named(name, damage):
    WRITERS[name](samples(10), name)
    Path(name).write_bytes(damage(Path(name).read_bytes()))
    with pytest.raises(whilst.RunError, match=f"^{name}: "):
        rows("SELECT * FROM t", name)


EVERY_TYPE = [
    {
        "start": DAY,
        "end": None,
        "b": True,
        "i": 1,
        "d": 0.5,
        "s": "é",
        "t": DAY,
        "length": timedelta(seconds=2),
        "day": date(2026, 1, 2),
        "money": Decimal("1.50"),
        "json": {"a": [1]},
        "nothing": None,
    }
]


@pytest.mark.parametrize("name", ["out.parquet", "out.arrow"])
def test_what_is_written_reads_back(name):
    query = "SELECT *, '00000000-0000-0000-0000-000000000007'::UUID AS id FROM t"
    whilst.run(query, {"t": EVERY_TYPE}, outputs={"result": name})
    assert rows("SELECT * FROM t", name) == rows(query, EVERY_TYPE)
    if name.endswith("parquet"):
        assert duckdb.sql(f"SELECT money, json.a[0]::INT, s FROM '{name}'").fetchall() == [
            (Decimal("1.50"), 1, "é")
        ]
        assert pl.read_parquet(name)["t"][0] == DAY


def test_edges_and_no_rows_read_back():
    spans = [{"start": 1, "end": 9, "v": "a"}, {"start": 2, "end": None, "v": "b"}]
    for data, query in (spans, "SELECT * FROM t"), ([], "SELECT * FROM t WHERE false"):
        whilst.run(
            query,
            {"t": spans},
            outputs={"result": "e.parquet"},
            options={"result": {"shape": "edge"}},
        )
        assert rows("SELECT * FROM t", "e.parquet") == data


def test_an_output_is_partitioned_by_time_and_key():
    def write(table):
        options = {"partition_by": "host", "partition_time": "day"}
        whilst.run(
            "SELECT * FROM t", {"t": table}, outputs={"result": "lake"}, options={"result": options}
        )

    write(samples(5000))
    write(samples())
    assert sorted(path.name for path in Path("lake").iterdir()) == [
        f"date=2026-03-0{day}" for day in (2, 3, 4)
    ]
    assert [path.name for path in Path().iterdir()] == ["lake"]
    assert rows(COUNTS, "lake") == rows(COUNTS, samples())
    hosts = sorted(samples()["host"].to_pylist(), key=repr)
    assert (
        sorted(ds.dataset("lake", partitioning="hive").to_table()["host"].to_pylist(), key=repr)
        == hosts
    )
    assert (
        sorted(
            (h for (h,) in duckdb.sql("SELECT host FROM 'lake/**/*.parquet'").fetchall()), key=repr
        )
        == hosts
    )


@pytest.mark.parametrize(
    "keys",
    [
        ["1.10", "1.1"],
        ["12", ""],
        ["é" * 300, "é" * 301],
        [0.5, None],
        [date(2026, 1, 1)],
        [Decimal("1.50")],
        [DAY],
        [timedelta(1)],
        [True],
        [],
    ],
)
def test_keys_read_back_as_they_were(keys):
    data = [{"time": i, "k": key, "v": i} for i, key in enumerate(keys or ["none"])]
    query = f"SELECT v, k FROM t WHERE {bool(keys)}"
    whilst.run(
        query, {"t": data}, outputs={"result": "lake"}, options={"result": {"partition_by": "k"}}
    )
    assert rows("SELECT v, k FROM t", "lake") == rows(query, data)


def test_a_folder_has_linked_folders_padded_months_and_files_with_no_extension():
    for folder in "lake/month=01", "elsewhere":
        Path(folder).mkdir(parents=True)
    Path("lake/month=11").symlink_to("../elsewhere")
    for file in "lake/month=01/a.parquet", "lake/month=01/000000_0", "elsewhere/a.parquet":
        pq.write_table(pa.table({"time": [1]}), file)
    with pytest.warns(whilst.Notice, match="left out 1 file"):
        assert [row["month"] for row in rows("SELECT month FROM t", "lake")] == [11, 1]
    assert len(rows("SELECT month FROM t WHERE month = 1", "lake", format="parquet")) == 2


def test_days_that_come_again_get_more_files():
    days = pa.array([0] * 10 + [1] * 1_200_000 + [0] * 10, pa.date32())
    options = {"result": {"partition_time": "day"}}
    whilst.run(
        "SELECT 1 AS v FROM t",
        {"t": pa.table({"time": days})},
        outputs={"result": "lake"},
        options=options,
    )
    assert len(list(Path("lake/date=1970-01-01").iterdir())) == 2
    assert ds.dataset("lake").count_rows() == len(days)


def test_a_run_replaces_no_folder_but_its_own_and_only_if_it_succeeds():
    Path("mine").mkdir()
    Path("mine/notes.txt").touch()
    with pytest.raises(whilst.QueryError, match="holds `notes.txt`"):
        whilst.run("SELECT 1 AS v", outputs={"result": "mine/"})
    whilst.run("SELECT 1 AS v", outputs={"result": "lake/"})
    with pytest.raises(whilst.RejectError):
        whilst.run("SELECT v::INT AS v FROM t", {"t": [{"v": "x"}]}, outputs={"result": "lake/"})
    with pytest.raises(whilst.QueryError, match="write over input"):
        whilst.run("SELECT * FROM t", {"t": "lake"}, outputs={"result": "lake/"})
    assert rows("SELECT * FROM t", "lake", shape="table") == [{"v": 1}]


def test_a_recording_and_why_know_its_rows(program):
    pq.write_table(samples(200), "t.parquet", 50)
    query = ["-q", COUNTS, "--sorted"]
    recorded = program("run", *query, "-i", "t=t.parquet", "--record", "tape").stdout
    assert program("run", *query, "--replay", "tape").stdout == recorded != ""
    answer = program(
        "why", "-q", "SELECT load FROM t", "-i", "t=t.parquet", "--at", "2026-03-02 01:40"
    ).stdout
    assert "t.parquet:101: {" in answer
