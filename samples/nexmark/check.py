"""Runs Nexmark's queries on the files in a folder, and compares each answer with DuckDB's.

check.py WHILST FOLDER
"""

import subprocess
import sys
from pathlib import Path

import duckdb

HERE = Path(__file__).resolve().parent
TABLES = {
    "person": "id BIGINT, name TEXT, email TEXT, card TEXT, city TEXT, state TEXT, time TIMESTAMP, "
    "extra TEXT",
    "auction": "id BIGINT, item TEXT, description TEXT, initial BIGINT, reserve BIGINT, "
    "time TIMESTAMP, expires TIMESTAMP, seller BIGINT, category BIGINT, extra TEXT",
    "bid": "auction BIGINT, bidder BIGINT, price BIGINT, channel TEXT, url TEXT, time TIMESTAMP, "
    "extra TEXT",
    "side": "key BIGINT, value TEXT",
}
RUNNING = {4, 9, 15, 16, 17, 18, 19}
WINDOWED = {5, 8, 11, 12}
# How far through the events a running result is looked at.
MOMENTS = [0.001, 0.2, 0.5, 0.8, 1.0]


def load(folder: Path) -> duckdb.DuckDBPyConnection:
    database = duckdb.connect()
    database.execute("SET enable_progress_bar = false; SET VARIABLE moment = 'infinity'::TIMESTAMP")
    for name, columns in TABLES.items():
        database.execute(f"CREATE TABLE all_{name} ({columns})")
        database.execute(f"COPY all_{name} FROM ? (HEADER false)", [str(folder / f"{name}.csv")])
        until = "" if name == "side" else "WHERE time <= getvariable('moment')"
        database.execute(
            f"CREATE VIEW {name} AS SELECT *, rowid AS arrival FROM all_{name} {until}"
        )
    database.execute((HERE / "reference.sql").read_text())
    return database


def run(whilst: str, folder: Path, number: int) -> Path:
    result = folder / "result.csv"
    inputs = [flag for name in TABLES for flag in ("-i", f"{name}={folder / name}.csv")]
    shape = "interval" if number in RUNNING | WINDOWED else "point"
    query = f"IMPORT 'queries.sql'; SELECT * FROM q{number}"
    command = [whilst, "run", "-q", query, *inputs, "--shape", shape, "-o", str(result)]
    done = subprocess.run(command, cwd=HERE, stderr=subprocess.PIPE, text=True, check=False)
    if done.returncode != 0:
        sys.exit(done.stderr)
    return result


def compare(database: duckdb.DuckDBPyConnection, ours: str, number: int) -> tuple[int, int]:
    """How many rows DuckDB has, and how many only one side has. Averages count to 9 digits."""
    database.execute(f"CREATE OR REPLACE TABLE theirs AS FROM q{number}")
    database.execute("CREATE OR REPLACE TABLE ours AS FROM theirs LIMIT 0")
    database.execute(f"INSERT INTO ours {ours}")
    columns = ", ".join(
        f"printf('%.9g', #{place})" if kind == "DOUBLE" else f"#{place}"
        for place, (_, kind, *_) in enumerate(database.sql("DESCRIBE theirs").fetchall(), 1)
    )
    left, right = (f"SELECT {columns} FROM {side}" for side in ("ours", "theirs"))
    differences = f"({left} EXCEPT ALL {right}) UNION ALL ({right} EXCEPT ALL {left})"
    return len(database.table("theirs")), len(database.sql(differences))


def check(database: duckdb.DuckDBPyConnection, result: Path, number: int) -> tuple[int, int]:
    database.execute(
        "CREATE OR REPLACE TABLE result AS FROM read_csv(?, header = true, all_varchar = true)",
        [str(result)],
    )
    if number not in RUNNING:
        database.execute("SET VARIABLE moment = 'infinity'::TIMESTAMP")
        return compare(database, "FROM result", number)
    live = """SELECT * EXCLUDE (start, "end") FROM result WHERE start::TIMESTAMP <= getvariable('moment')
        AND coalesce("end"::TIMESTAMP > getvariable('moment'), true)"""
    counts = []
    for share in MOMENTS:
        database.execute(f"SET VARIABLE moment = (SELECT quantile(time, {share}) FROM all_bid)")
        counts.append(compare(database, live, number))
    return sum(rows for rows, _ in counts), sum(wrong for _, wrong in counts)


def main() -> None:
    whilst, folder = (Path(argument).resolve() for argument in sys.argv[1:])
    database = load(folder)
    has_failed = False
    for number in range(23):
        rows, wrong = check(database, run(str(whilst), folder, number), number)
        has_failed |= wrong > 0 or rows == 0
        print(
            f"q{number:<3}{rows:>10,} rows  {f'{wrong:,} differ' if wrong else 'agree'}", flush=True
        )
    sys.exit(has_failed)


if __name__ == "__main__":
    main()
