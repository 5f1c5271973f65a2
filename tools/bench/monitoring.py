#!/usr/bin/env python3
"""Times remote write and OTLP on one core, and a sample's way to its alert, beside Prometheus."""

import argparse
import ctypes
import http.client
import json
import os
import socket
import statistics
import struct
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

BIN = Path(__file__).resolve().parents[2] / "build/bin"
SERIES = 100_000
SAMPLES_IN_REQUEST = 2000
SPANS_IN_REQUEST = 512
CONNECTIONS = 4
PROTOBUF = {"Content-Type": "application/x-protobuf"}

# Each rule reads every record, and its one result says how many that was.
SAMPLE_RULE = """CREATE INPUT t (job STRING) WITH (format = 'prometheus');
  CREATE OUTPUT out TO 'out.jsonl' WITH (shape = 'point') AS SELECT sum(n) AS n, max(peak) AS peak
  FROM (SELECT count(*) AS n, max(value) AS peak FROM t GROUP BY series, TUMBLE(5m))
  GROUP BY TUMBLE(5m)"""
SPAN_RULE = """CREATE INPUT t WITH (format = 'otlp');
  CREATE OUTPUT out TO 'out.jsonl' WITH (shape = 'point') AS
  SELECT count(*) AS n, max(duration) AS slowest, count(*) FILTER (WHERE status = 'error') AS errors
  FROM t GROUP BY service, name, TUMBLE(1m)"""


def varint(value: int) -> bytes:
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + varint(value >> 7)


def field(number: int, content: bytes) -> bytes:
    return varint(number << 3 | 2) + varint(len(content)) + content


def snappy(message: bytes) -> bytes:
    size = ctypes.c_size_t(2 * len(message) + 64)
    packed = ctypes.create_string_buffer(size.value)
    library = ctypes.CDLL("libsnappy.so.1")
    library.snappy_compress(message, ctypes.c_size_t(len(message)), packed, ctypes.byref(size))
    return packed.raw[: size.value]


def write_requests(scrapes: int) -> list[bytes]:
    """A thousand hosts with a hundred counters each, scraped every 15 s some time ago."""
    labels = []
    for i in range(SERIES):
        pairs = {
            "__name__": f"http_requests_{i % 10}_total",
            "code": ("200", "500")[i // 10 % 2],
            "instance": f"10.0.{i // 25600}.{i // 100 % 256}:9100",
            "job": "shop",
            "route": f"/api/v1/items{i // 20 % 5}",
        }
        labels.append(
            b"".join(
                field(1, field(1, k.encode()) + field(2, v.encode())) for k, v in pairs.items()
            )
        )
    began = int(time.time() - 3000) * 1000
    bodies = []
    for scrape in range(scrapes):
        times = [
            b"\x10" + varint(began + 15_000 * scrape + 15 * host) for host in range(SERIES // 100)
        ]
        for first in range(0, SERIES, SAMPLES_IN_REQUEST):
            series = (
                labels[i]
                + field(2, struct.pack("<Bd", 9, i * (scrape + 7) % 99_991) + times[i // 100])
                for i in range(first, first + SAMPLES_IN_REQUEST)
            )
            bodies.append(snappy(b"".join(field(1, each) for each in series)))
    return bodies


def attribute(number: int, key: str, text: str) -> bytes:
    return field(number, field(1, key.encode()) + field(2, field(1, text.encode())))


def span_requests(count: int) -> list[bytes]:
    """Spans with four attributes, ten thousand in each second."""
    began = time.time_ns() - 3000 * 10**9
    kinds = []
    for route in range(20):
        pairs = {
            "http.request.method": "GET",
            "http.route": f"/items{route}",
            "url.scheme": "https",
            "server.address": "shop.example",
        }
        attributes = b"".join(attribute(9, *pair) for pair in pairs.items())
        status = field(15, b"\x18\x02" if route == 0 else b"")
        kinds.append(field(5, f"GET /items{route}".encode()) + b"\x30\x02" + attributes + status)
    bodies = []
    for first in range(0, count, SPANS_IN_REQUEST):
        spans = []
        for i in range(first, first + SPANS_IN_REQUEST):
            start = began + i * 100_000
            ids = field(1, os.urandom(16)) + field(2, os.urandom(8)) + field(4, os.urandom(8))
            times = struct.pack("<BQBQ", 0x39, start, 0x41, start + 1000 + i % 977 * 50_000)
            spans.append(field(2, ids + times + kinds[i % len(kinds)]))
        resource = attribute(1, "service.name", f"service{first % 7}") + attribute(
            1, "host.name", "web-1"
        )
        bodies.append(field(1, field(1, resource) + field(2, b"".join(spans))))
    return bodies


def free_address() -> str:
    with socket.create_server(("127.0.0.1", 0)) as taken:
        return f"127.0.0.1:{taken.getsockname()[1]}"


@contextmanager
def running(folder: Path, address: str, ready: str, command: list[str]) -> Iterator[None]:
    """On the first core alone."""
    pinned = ["taskset", "-c", "0", str(BIN / command[0]), *command[1:]]
    with subprocess.Popen(pinned, cwd=folder, stderr=subprocess.DEVNULL) as process:
        try:
            while not is_ready(address, ready):
                if process.poll() is not None:
                    raise SystemExit(f"{command[0]} did not start")
                time.sleep(0.05)
            yield
        finally:
            process.terminate()


def is_ready(address: str, path: str) -> bool:
    connection = http.client.HTTPConnection(address)
    try:
        connection.request("GET", path)
        return connection.getresponse().status == 200
    except OSError:
        return False


def post_all(address: str, path: str, bodies: list[bytes], headers: dict[str, str]) -> float:
    """Returns the seconds that it took. A series always goes over the same connection."""

    def post(connection: http.client.HTTPConnection, body: bytes) -> None:
        connection.request("POST", path, body, headers)
        reply = connection.getresponse()
        if (text := reply.read()) or reply.status >= 300:
            raise SystemExit(f"the reply was {reply.status}: {text!r}")

    def post_share(share: int, some: list[bytes]) -> None:
        for body in some[share::CONNECTIONS]:
            post(connections[share], body)

    connections = [http.client.HTTPConnection(address) for _ in range(CONNECTIONS)]
    step = SERIES // SAMPLES_IN_REQUEST
    began = time.perf_counter()
    with ThreadPoolExecutor(CONNECTIONS) as pool:
        for first in range(0, len(bodies), step):
            list(
                pool.map(
                    post_share, range(CONNECTIONS), [bodies[first : first + step]] * CONNECTIONS
                )
            )
    return time.perf_counter() - began


def whilst_rate(rule: str, path: str, bodies: list[bytes], count: int, flags: list[str]) -> float:
    headers = PROTOBUF if "v1" in path else {**PROTOBUF, "Content-Encoding": "snappy"}
    address = free_address()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        with running(
            folder, address, "/healthz", ["whilst", "serve", "-q", rule, "--http", address, *flags]
        ):
            seconds = post_all(address, path, bodies, headers)
            time.sleep(6)  # Then it is idle, and its windows close.
        counted = sum(
            json.loads(line)["n"] for line in (folder / "out.jsonl").read_text().splitlines()
        )
    if counted != count:
        raise SystemExit(f"the rule counted {counted} of {count}")
    return count / seconds


def prometheus_rate(bodies: list[bytes], count: int) -> float:
    address = free_address()
    command = [
        "prometheus",
        "--config.file=/dev/null",
        f"--web.listen-address={address}",
        "--storage.tsdb.path=data",
        "--web.enable-remote-write-receiver",
    ]
    with tempfile.TemporaryDirectory() as name, running(Path(name), address, "/-/ready", command):
        headers = {**PROTOBUF, "Content-Encoding": "snappy"}
        return count / post_all(address, "/api/v1/write", bodies, headers)


def measure_rates(scrapes: int, runs: int) -> None:
    def show(name: str, rates: list[float]) -> None:
        print(f"{name:<44}{statistics.median(rates) / 1e6:>6.2f} M/s", flush=True)

    os.sched_setaffinity(0, os.sched_getaffinity(0) - {0} or {0})
    samples, spans = write_requests(scrapes), span_requests(scrapes * SERIES // 3)
    for flags in (["--state", "state"], ["--state", "none"]):
        for name, rule, path, bodies, count in (
            ("samples", SAMPLE_RULE, "/inputs/t", samples, scrapes * SERIES),
            ("spans", SPAN_RULE, "/inputs/t/v1/traces", spans, len(spans) * SPANS_IN_REQUEST),
        ):
            rates = [whilst_rate(rule, path, bodies, count, flags) for _ in range(runs)]
            show(f"{name}, whilst {' '.join(flags)}", rates)
    show(
        "samples, Prometheus, with no rule",
        [prometheus_rate(samples, scrapes * SERIES) for _ in range(runs)],
    )


class Target(BaseHTTPRequestHandler):
    """Each scrape has a new series that is too high. It takes the alerts too."""

    scraped: dict[str, float]
    waits: dict[str, dict[str, float]]

    def do_GET(self) -> None:
        self.scraped[str(len(self.scraped))] = time.time()
        self.send_response(200)
        self.end_headers()
        self.wfile.write("".join(f'load{{n="{n}"}} 99\n' for n in list(self.scraped)[-1:]).encode())

    def do_POST(self) -> None:
        for alert in json.loads(self.rfile.read(int(self.headers["Content-Length"]))):
            waits = self.waits.setdefault(alert["labels"]["alertname"], {})
            waits.setdefault(alert["labels"]["n"], time.time() - self.scraped[alert["labels"]["n"]])
        self.send_response(200)
        self.end_headers()

    def log_message(self, *_: object) -> None:
        pass


def measure_latency(seconds: float, period: int) -> None:
    """Prometheus spreads its targets over the period, so ten show all its phases."""
    Target.scraped, Target.waits = {}, {}
    server = ThreadingHTTPServer(("127.0.0.1", 0), Target)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    target, ours, theirs = f"127.0.0.1:{server.server_port}", free_address(), free_address()
    jobs = [{"job_name": f"job{i}", "static_configs": [{"targets": [target]}]} for i in range(10)]
    config = {
        "global": {"scrape_interval": f"{period}s", "evaluation_interval": f"{period}s"},
        "scrape_configs": jobs,
        "rule_files": ["rules.yml"],
        "alerting": {"alertmanagers": [{"static_configs": [{"targets": [target]}]}]},
        "remote_write": [{"url": f"http://{ours}/inputs/remote_write"}],
    }
    rules = {"groups": [{"name": "all", "rules": [{"alert": "prometheus", "expr": "load > 90"}]}]}
    script = "".join(
        f"""CREATE INPUT {name} (n STRING) {place} WITH (format = 'prometheus'{options});
        CREATE OUTPUT whilst_by_{name} TO 'http://{target}' WITH (format = 'alertmanager') AS
          SELECT n FROM latest({name}, series, within => 5m) WHERE name = 'load' AND value > 90;"""
        for name, place, options in (
            ("remote_write", "", ""),
            ("scrape", f"FROM 'http://{target}'", f", every = {period}s"),
        )
    )
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        (folder / "prometheus.yml").write_text(json.dumps(config))
        (folder / "rules.yml").write_text(json.dumps(rules))
        stack.enter_context(
            running(
                folder,
                ours,
                "/healthz",
                ["whilst", "serve", "-q", script, "--http", ours, "--state", "state"],
            )
        )
        command = [
            "prometheus",
            "--config.file=prometheus.yml",
            "--storage.tsdb.path=data",
            f"--web.listen-address={theirs}",
        ]
        stack.enter_context(running(folder, theirs, "/-/ready", command))
        time.sleep(seconds)
    for name, by_series in sorted(Target.waits.items()):
        waits = list(by_series.values())
        print(
            f"{name:<24}{len(waits):>4} alerts, median {statistics.median(waits):>6.2f} s, greatest {max(waits):>6.2f} s"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["rates", "latency"])
    parser.add_argument("--scrapes", type=int, default=40, help="of each series")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=150)
    parser.add_argument(
        "--period", type=int, default=15, help="of scrapes and of Prometheus's rule"
    )
    options = parser.parse_args()
    if options.what == "rates":
        measure_rates(options.scrapes, options.runs)
    else:
        measure_latency(options.seconds, options.period)


if __name__ == "__main__":
    main()
