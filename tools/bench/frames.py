#!/usr/bin/env python3
"""Times `whilst.run` from frames to a frame, beside DuckDB and Polars. It fails unless they agree."""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import duckdb
import numpy as np
import polars as pl
import whilst

RUNS = 5
Contender = Callable[[], pl.DataFrame]


def race(name: str, ours: Contender, peer: str, theirs: Contender) -> None:
    seconds: tuple[list[float], list[float]] = [], []
    for _ in range(RUNS):
        sums = []
        for contender, own in zip((ours, theirs), seconds, strict=True):
            began = time.perf_counter()
            frame = contender()
            own.append(time.perf_counter() - began)
            sums.append((len(frame), frame.hash_rows().sum()))
        if sums[0] != sums[1]:
            sys.exit(f"{name}: the results differ")
    own_time, other = map(statistics.median, seconds)
    print(
        f"{name:26}Whilst {own_time:.2f} s, {peer} {other:.2f} s, {other / own_time:.2f} times its speed"
    )


def outer_join(bench: Path, events: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([bench, "--events", str(events), "--write-csv", folder], check=True)
        frames = {
            name[0]: pl.read_csv(f"{folder}/{name}.csv").rechunk() for name in ("left", "right")
        }
    peer = duckdb.connect(config={"threads": 2, "preserve_insertion_order": False})
    for name, frame in frames.items():
        peer.register(name, frame.to_arrow())
    peer.execute(Path(__file__).with_name("outer.sql").read_text(encoding="utf-8"))
    query = "SELECT key, l.value AS lv, r.value AS rv FROM l LEFT JOIN r USING (key)"
    race(
        "outer join",
        lambda: whilst.run(query, frames, threads=2).to_polars(),
        f"DuckDB {duckdb.__version__}",
        lambda: peer.sql("FROM result").pl(),
    )


def as_of_join(events: int, as_text: bool) -> None:
    draw = np.random.default_rng(1)

    def side(column: str) -> pl.DataFrame:
        times = 1_780_000_000 * 10**9 + np.cumsum(draw.integers(1, 2_000_000, events))
        frame = pl.DataFrame(
            {"time": times, "symbol": draw.integers(0, 1000, events), column: draw.random(events)}
        )
        symbol = pl.format("S{}", "symbol").alias("symbol") if as_text else pl.col("symbol")
        return frame.with_columns(pl.col("time").cast(pl.Datetime("ns", "UTC")), symbol).rechunk()

    trades, quotes = side("price"), side("bid")
    query = "SELECT symbol, price, bid FROM t ASOF LEFT JOIN q USING (symbol, time)"
    options = {"result": {"shape": "point"}}
    race(
        f"as-of join, {'text' if as_text else 'integer'} keys",
        lambda: whilst.run(
            query, {"t": trades, "q": quotes}, options=options, threads=2
        ).to_polars(),
        f"Polars {pl.__version__}",
        lambda: trades.join_asof(quotes, on="time", by="symbol", check_sortedness=False),
    )


def importing() -> None:
    code = "import time; t = time.perf_counter(); import {}; print(time.perf_counter() - t)"
    for package in "whilst", "duckdb", "polars":
        command = [sys.executable, "-c", code.format(package)]
        seconds = statistics.median(float(subprocess.check_output(command)) for _ in range(RUNS))
        print(f"import {package:19}{seconds * 1000:.0f} ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bench", type=Path, help="whilst-bench, which makes the streams")
    parser.add_argument("--events", type=int, default=5_000_000)
    options = parser.parse_args()
    outer_join(options.bench, options.events)
    for as_text in False, True:
        as_of_join(options.events, as_text)
    importing()


if __name__ == "__main__":
    main()
