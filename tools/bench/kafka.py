"""Reads one topic with kcat, and through a windowed aggregate with Whilst, in turns."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Callable
from pathlib import Path

from confluent_kafka import Producer

ROOT = Path(__file__).resolve().parents[2]
WHILST = ROOT / "build/bin/whilst"
PARTITIONS = 4
RUNS = 7
SCRIPT = """
CREATE INPUT hits (host STRING, bytes INT, ms DOUBLE) FROM 'kafka://{address}/hits'
  WITH (delay = 5s{options});
SELECT host, count(*) AS n, sum(bytes) AS total, max(ms) AS worst FROM hits GROUP BY host, TUMBLE(10s);
"""


def fill(address: str, count: int) -> None:
    producer = Producer({"bootstrap.servers": address, "queue.buffering.max.messages": 0})
    began = int(time.time() - 86_400) * 1000
    form = b'{"at":%d,"host":"web-%d","path":"/api/items/%d","status":200,"bytes":%d,"ms":%d.5}'
    for i in range(count):
        at = began + i // 10
        value = form % (at, i % 1000, i % 7919, i % 50_021, i % 331)
        producer.produce("hits", value, partition=i % PARTITIONS, timestamp=at)
    producer.flush()


def run(script: str, count: int) -> float:
    with tempfile.NamedTemporaryFile("r", suffix=".jsonl") as out:
        began = time.perf_counter()
        subprocess.run([WHILST, "run", "-q", script, "-o", out.name], check=True)
        seconds = time.perf_counter() - began
        lines = Path(out.name).read_text().splitlines()
    if sum(json.loads(line)["n"] for line in lines) != count:
        raise RuntimeError("the windows do not hold every message")
    return seconds


def serve(script: str, count: int) -> float:
    """With a state folder, until the query has taken in every message."""
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with tempfile.TemporaryDirectory() as folder:
        flags = ["--state", "state", "--http", "0", "-o", "out.jsonl"]
        began = time.perf_counter()
        with subprocess.Popen(
            [WHILST, "serve", "-q", script, *flags], cwd=folder, stderr=subprocess.PIPE, text=True
        ) as server:
            assert server.stderr
            url = server.stderr.readline().split()[-1] + "/status"
            while json.load(direct.open(url))["inputs"]["hits"]["events"] < count:
                time.sleep(0.02)
            seconds = time.perf_counter() - began
            server.terminate()
    return seconds


def kcat(address: str, *flags: str, preload: str = "") -> float:
    began = time.perf_counter()
    command = ["kcat", "-b", address, "-C", "-t", "hits", "-q", *flags]
    environment = os.environ | {"LD_PRELOAD": preload}
    subprocess.run(command, stdout=subprocess.DEVNULL, env=environment, check=True)
    return time.perf_counter() - began


def compare(address: str, count: int) -> None:
    stamped = SCRIPT.format(address=address, options="")
    dated = SCRIPT.format(address=address, options=", time = 'at', unit = 'ms'")
    silent = ["-c", str(count), "-f", ""]
    ways: dict[str, Callable[[], float]] = {
        "kcat -c COUNT -f ''": lambda: kcat(address, *silent),
        "the same, with jemalloc": lambda: kcat(address, *silent, preload="libjemalloc.so.2"),
        "kcat -e >/dev/null": lambda: kcat(address, "-e"),
        "whilst run": lambda: run(stamped, count),
        "whilst run, time in the JSON": lambda: run(dated, count),
        "whilst serve": lambda: serve(stamped, count),
        "whilst serve, time in the JSON": lambda: serve(dated, count),
    }
    rounds = [[count / way() / 1e6 for way in ways.values()] for _ in range(RUNS)]
    baseline = statistics.median(rates[0] for rates in rounds)
    print(f"{'':32}{'M/s':>6}{'least':>7}{'most':>7}{'of kcat':>9}")
    for name, rates in zip(ways, zip(*rounds, strict=True), strict=True):
        median = statistics.median(rates)
        print(f"{name:32}{median:6.2f}{min(rates):7.2f}{max(rates):7.2f}{median / baseline:9.0%}")


def main() -> None:
    command = [sys.executable, "-B", f"{ROOT}/tests/kafka/broker.py", f"hits:{PARTITIONS}"]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as broker:
        assert broker.stdout
        address, count = broker.stdout.readline().strip(), int(sys.argv[1])
        fill(address, count)
        compare(address, count)


if __name__ == "__main__":
    main()
