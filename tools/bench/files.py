#!/usr/bin/env python3
"""Times `whilst run` on files that it makes: logs beside DuckDB, and awkward jobs at two sizes."""

import argparse
import gzip
import importlib
import json
import math
import random
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

RUNS = 5
EPOCH = 1_780_000_000
BROWSERS = (
    "Mozilla/5.0 (Windows NT 10.0; Win64; x64; rv:140.0) Gecko/20100101 Firefox/140.0",
    "Mozilla/5.0 (Linux; Android 15) AppleWebKit/537.36 (KHTML, like Gecko) Mobile",
    "Go-http-client/2.0",
)
MESSAGES = ("served",) * 5 + ("served, from the cache", 'no key "région"', "slow\nretried")


class Race(NamedTuple):
    name: str
    script: str
    peer: str
    checked: str


MINUTE = "date_trunc('minute', ts::TIMESTAMP)"
CALL = r"""'"\w+ ([^ ]+) \S+" (\d{3})'"""
LINES = "read_csv('web.log', header = false, delim = '\\0', quote = '', columns = {line: 'TEXT'})"
RACES = (
    Race(
        "failures by path, JSON",
        """SELECT path, count(*) FILTER (WHERE code >= 500) AS n FROM j
           GROUP BY path, TUMBLE(1m)""",
        f"SELECT {MINUTE}, path, count(*) FILTER (code >= 500) AS n FROM 'web.jsonl' GROUP BY ALL",
        "n * n",
    ),
    Race(
        "nested filter, JSON",
        "SELECT visitor, message, took FROM j WHERE peer.browser::STRING LIKE '%Android%'",
        "SELECT ts, visitor, message, took FROM 'web.jsonl' WHERE peer.browser LIKE '%Android%'",
        "took + length(message)",
    ),
    Race(
        "sessions, JSON",
        "SELECT visitor, count(*) AS n FROM j GROUP BY visitor, SESSION(10m)",
        """SELECT min(t), max(t), visitor, count(*) AS n FROM (
             SELECT *, sum(CASE WHEN gap >= INTERVAL 10 MINUTE THEN 1 ELSE 0 END)
               OVER (PARTITION BY visitor ORDER BY t) AS visit
             FROM (SELECT visitor, ts::TIMESTAMP AS t,
                     t - lag(t) OVER (PARTITION BY visitor ORDER BY t) AS gap FROM 'web.jsonl'))
           GROUP BY visitor, visit""",
        "n * n",
    ),
    Race(
        "p95 by path, quoted CSV",
        "SELECT path, quantile(took, 0.95) AS p FROM c GROUP BY path, TUMBLE(1m)",
        f"SELECT {MINUTE}, path, quantile_cont(took, 0.95) AS p FROM 'web.csv' GROUP BY ALL",
        "p",
    ),
    Race(
        "visitors in hops, quoted CSV",
        "SELECT count(DISTINCT visitor) AS n FROM c GROUP BY HOP(3m, 1m)",
        f"""SELECT m - to_minutes(back), count(DISTINCT visitor) AS n
            FROM (SELECT DISTINCT {MINUTE} AS m, visitor FROM 'web.csv'), range(3) r(back)
            GROUP BY ALL""",
        "n",
    ),
    Race(
        "access log by pattern",
        f"""SELECT regexp_extract(line, {CALL}, 1) AS path, count(*) AS n FROM l
            WHERE regexp_extract(line, {CALL}, 2) < '500' GROUP BY path, TUMBLE(1m)""",
        rf"""SELECT date_trunc('minute',
                      strptime(regexp_extract(line, '\[(\S+)', 1), '%d/%b/%Y:%H:%M:%S')),
               regexp_extract(line, {CALL}, 1) AS path, count(*) AS n
             FROM {LINES} WHERE regexp_extract(line, {CALL}, 2) < '500' GROUP BY ALL""",
        "n * n",
    ),
    Race(
        "latest version, CSV",
        "SELECT path, took, version FROM c JOIN latest(d, path) USING (path)",
        "SELECT c.ts, path, took, version FROM 'web.csv' c ASOF JOIN 'deploys.csv' USING (path, ts)",
        "version",
    ),
)
LAST_1000 = "avg(price) OVER (PARTITION BY symbol ORDER BY ts ROWS 999 PRECEDING) AS mean"
TOP_3 = "QUALIFY row_number() OVER (PARTITION BY symbol ORDER BY price DESC) <= 3"
QUOTED = "ASOF JOIN {} USING (symbol, ts)"
TRADE_RACES = (
    Race(
        "top 3 by key, a table",
        f"SELECT * FROM rows {TOP_3}",
        f"SELECT * FROM 'trades.csv' {TOP_3}",
        "price",
    ),
    Race(
        "top 3 by key, each minute",
        f"SELECT * FROM (SELECT symbol, size, sum(price) AS price FROM trades "
        f"GROUP BY symbol, size, TUMBLE(1m)) {TOP_3}",
        f"SELECT * FROM (SELECT {MINUTE} AS m, symbol, size, sum(price) AS price "
        f"FROM 'trades.csv' GROUP BY ALL) {TOP_3.replace('symbol', 'm, symbol')}",
        "price",
    ),
    Race(
        "moving average of 1,000",
        f"SELECT symbol, {LAST_1000} FROM trades",
        f"SELECT ts, symbol, {LAST_1000} FROM 'trades.csv'",
        "mean",
    ),
    Race(
        "as-of join",
        f"SELECT symbol, price, bid FROM trades {QUOTED.format('quotes')}",
        f"SELECT t.ts, symbol, price, bid FROM 'trades.csv' t {QUOTED.format(repr('quotes.csv'))}",
        "price * bid",
    ),
)
INPUTS = {
    "trades": "'trades.csv'",
    "quotes": "'quotes.csv'",
    "rows": "'trades.csv' WITH (shape = 'table')",
    "j": "'web.jsonl'",
    "c": "'web.csv'",
    "d": "'deploys.csv'",
    "l": r"'web.log' WITH (format = 'lines', time = regexp_extract(line, '\[(.*?)\]', 1))",
}


def write_logs(folder: Path, count: int) -> None:
    draw = random.Random(1)
    names = ("web.jsonl", "web.csv", "web.log", "deploys.csv")
    jsonl, csv, log, deploys = files = [(folder / n).open("w", encoding="utf-8") for n in names]
    csv.write("ts,visitor,path,code,took,browser,message\n")
    deploys.write("ts,path,version\n")
    for i in range(count):
        at = datetime.fromtimestamp(EPOCH + i / 250, UTC)
        ts = at.isoformat(timespec="milliseconds").replace("+00:00", "Z")
        visitor, path = f"u-{int(150_000 ** draw.random())}", f"/shop/{int(300 ** draw.random())}"
        code, took = 502 if draw.random() < 0.03 else 200, round(draw.expovariate(0.02), 2)
        browser, message = draw.choice(BROWSERS), draw.choice(MESSAGES)
        record = {"ts": ts, "visitor": visitor, "path": path, "code": code, "took": took}
        rest = {"peer": {"browser": browser, "tls": True}, "message": message}
        jsonl.write(json.dumps(record | rest) + "\n")
        doubled = message.replace('"', '""')
        csv.write(f'{ts},{visitor},{path},{code},{took},"{browser}","{doubled}"\n')
        request = f'"GET {path} HTTP/2.0" {code} {i % 9000} "-" "{browser}"'
        log.write(f"192.0.2.{i % 250} - {visitor} [{at:%d/%b/%Y:%H:%M:%S %z}] {request}\n")
        if i % 20 == 0:
            deploys.write(f"{ts},/shop/{draw.randrange(300)},{i}\n")
    for file in files:
        file.close()


def write_trades(folder: Path, count: int) -> None:
    draw = random.Random(2)
    for name, header in (("trades", "ts,symbol,price,size"), ("quotes", "ts,symbol,bid,size")):
        times = (datetime.fromtimestamp(EPOCH + i / 1000, UTC) for i in range(count))
        rows = (
            f"{at:%Y-%m-%dT%H:%M:%S.%f}Z,S{draw.randrange(1000)},"
            f"{draw.uniform(1, 500):.2f},{draw.randrange(1, 50)}"
            for at in times
        )
        write_rows(folder / f"{name}.csv", header, rows)


class Cost(NamedTuple):
    seconds: float
    mebibytes: float


def run_whilst(whilst: Path, folder: Path, script: str, *flags: str) -> Cost:
    (folder / "script.sql").write_text(script, encoding="utf-8")
    command: list[str | Path] = ["time", "-f", "%M", "-o", "memory", whilst, "run", "script.sql"]
    began = time.perf_counter()
    done = subprocess.run(
        [*command, *flags], cwd=folder, capture_output=True, text=True, check=False
    )
    seconds = time.perf_counter() - began
    if done.returncode != 0:
        sys.exit(done.stderr)
    return Cost(seconds, int((folder / "memory").read_text(encoding="utf-8")) / 1024)


def on_parquet(sql: str) -> str:
    plain = sql.replace(LINES, "'web.log'").replace("format = 'lines', ", "")
    return re.sub(r"'(\w+\.(csv|jsonl|log))'", r"'\1.parquet'", plain)


def write_parquet(folder: Path) -> None:
    """DuckDB writes it, with its defaults."""
    peer = importlib.import_module("duckdb").connect(config={"file_search_path": str(folder)})
    for name in "web.jsonl", "web.csv", "web.log", "deploys.csv":
        rows = LINES if name == "web.log" else repr(name)
        peer.execute(f"COPY (FROM {rows}) TO '{folder / name}.parquet'")


def race(
    whilst: Path, folder: Path, races: Iterable[Race], adapt: Callable[[str], str] = str
) -> None:
    duckdb = importlib.import_module("duckdb")
    peer = duckdb.connect(config={"threads": 2, "preserve_insertion_order": False})
    peer.execute(f"SET file_search_path = '{folder}'; SET enable_progress_bar = false")
    print(f"{'query':30}{'Whilst s':>10}{'DuckDB ' + duckdb.__version__:>14}{'speed':>8}")
    ratios = []
    for name, script, query, checked in races:
        used = {key: at for key, at in INPUTS.items() if re.search(rf"[ (]{key}\b", script)}
        inputs = "".join(f"CREATE INPUT {key} FROM {at};" for key, at in used.items())
        ours, theirs = [], []
        for _ in range(RUNS):
            flags = ("-o", "ours.csv", "--threads", "2")
            ours.append(run_whilst(whilst, folder, adapt(inputs + script), *flags).seconds)
            began = time.perf_counter()
            peer.execute(f"COPY ({adapt(query)}) TO '{folder}/theirs.csv'")
            theirs.append(time.perf_counter() - began)
        sums = [
            peer.sql(f"SELECT count(*), sum({checked})::DOUBLE FROM '{side}.csv'").fetchall()[0]
            for side in ("ours", "theirs")
        ]
        if sums[0][0] != sums[1][0] or not math.isclose(sums[0][1], sums[1][1]):
            sys.exit(f"{name}: the results differ: {sums}")
        own, other = statistics.median(ours), statistics.median(theirs)
        ratios.append(other / own)
        print(f"{name:30}{own:10.2f}{other:14.2f}{ratios[-1]:8.1f}", flush=True)
    print(f"{'geometric mean':54}{statistics.geometric_mean(ratios):8.1f}")


def write_rows(file: Path, header: str, rows: Iterable[object]) -> None:
    with file.open("w", encoding="utf-8") as out:
        out.writelines(f"{row}\n" for part in ([header], rows) for row in part)


def on_table(query: str) -> Callable[[Path, int], str]:
    def make(folder: Path, rows: int) -> str:
        write_rows(folder / "t.csv", "k", range(rows))
        items = ", ".join(str(7 * i) for i in range(rows // 1000))
        return f"""CREATE INPUT t FROM 't.csv' WITH (shape = 'table');
                   CREATE OUTPUT o TO 'o.csv' AS {query.format(items=items)}"""

    return make


def on_one_key(join: str) -> Callable[[Path, int], str]:
    def make(folder: Path, rows: int) -> str:
        write_rows(
            folder / "e.csv", "start,end,k,v", (f"{i},{rows + i},0,{i}" for i in range(rows))
        )
        return f"""CREATE INPUT e FROM 'e.csv';
                   CREATE OUTPUT o TO 'o.csv' AS SELECT l.v FROM e l {join}"""

    return make


def with_outputs(folder: Path, count: int) -> str:
    write_rows(folder / "e.csv", "time,k,v", (f"{i},{i % 50},{i % 997}" for i in range(200_000)))
    rule = "SELECT k, count(*) AS n FROM e WHERE v = {0} GROUP BY k, TUMBLE(50000)"
    rules = (f"CREATE OUTPUT o{i} TO 'o{i}.csv' AS {rule.format(i)};" for i in range(count))
    return "CREATE INPUT e FROM 'e.csv' WITH (delay = 0);" + "".join(rules)


def of_blank_lines(folder: Path, size: int) -> str:
    (folder / "e.jsonl.gz").write_bytes(gzip.compress(b"\n" * size, 1))
    return "CREATE INPUT e FROM 'e.jsonl.gz'; CREATE OUTPUT o TO 'o.csv' AS SELECT * FROM e"


JOBS = (
    ("count of a table", 10_000_000, on_table("SELECT count(*) AS n FROM t")),
    ("DISTINCT of a table", 10_000_000, on_table("SELECT DISTINCT k % 2 AS odd FROM t")),
    (
        "table JOIN one row",
        10_000_000,
        on_table("SELECT k FROM t JOIN (VALUES (5)) v(k) USING (k)"),
    ),
    ("IN list, an item a 1,000 rows", 10_000_000, on_table("SELECT k FROM t WHERE k IN ({items})")),
    (
        "FROM a, b, c",
        2_000_000,
        on_table("SELECT count(*) AS n FROM t a, t b, t c WHERE a.k = c.k AND b.k = c.k"),
    ),
    ("a.k + 1 = b.k", 2_000_000, on_table("SELECT count(*) FROM t a, t b WHERE a.k + 1 = b.k")),
    ("hot key, left condition", 1_000_000, on_one_key("ANTI JOIN e r ON l.k = r.k AND l.v > 9")),
    ("outputs", 500, with_outputs),
    ("gzip of blank lines", 15_000_000, of_blank_lines),
)


def growth(whilst: Path, folder: Path) -> None:
    print(f"{'job':32}{'size':>12}{'s':>8}{'MiB':>7}{'times a tenth':>15}")
    for name, size, make in JOBS:
        costs = []
        for each in (size // 10, size):
            script = make(folder, each)
            costs.append(sorted(run_whilst(whilst, folder, script) for _ in range(3))[1])
        small, large = costs
        ratio = large.seconds / small.seconds
        print(f"{name:32}{size:12,}{large.seconds:8.2f}{large.mebibytes:7.0f}{ratio:15.1f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("whilst", type=Path)
    parser.add_argument("--records", type=int, default=2_000_000)
    parser.add_argument("--growth", action="store_true", help="in place of the logs")
    parser.add_argument("--parquet", action="store_true", help="the logs alone, as Parquet")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if options.growth:
            growth(options.whilst.resolve(), Path(folder))
        elif options.parquet:
            write_logs(Path(folder), options.records)
            write_parquet(Path(folder))
            race(options.whilst.resolve(), Path(folder), RACES, on_parquet)
        else:
            for write, races in ((write_logs, RACES), (write_trades, TRADE_RACES)):
                write(Path(folder), options.records)
                race(options.whilst.resolve(), Path(folder), races)


if __name__ == "__main__":
    main()
