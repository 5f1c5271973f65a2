"""A server's folder of Parquet files."""

import json
import random
import re
import signal
import subprocess
import sys
import time
import urllib.request
from pathlib import Path

import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest

HTTP = urllib.request.build_opener(urllib.request.ProxyHandler({}))
SCRIPT = """
CREATE INPUT src (n INT) WITH (time = arrival());
CREATE INPUT kinds FROM 'kinds.parquet' WITH (shape = 'table' {reload});
CREATE OUTPUT out TO 'lake' WITH (partition_by = 'kind', roll = {roll})
  AS SELECT n, kind {more} FROM src JOIN kinds ON n % 2 = rest;
"""


class Server:
    def __init__(self):
        pq.write_table(pa.table({"rest": [0, 1], "kind": ["even", "odd"]}), "kinds.parquet")
        self.process = None
        self.sent = 0

    def edit(self, roll="50ms", more="", reload=""):
        Path("lake.sql").write_text(SCRIPT.format(roll=roll, more=more, reload=reload))

    def start(self, *flags):
        command = [
            sys.executable,
            "-m",
            "whilst",
            "serve",
            "lake.sql",
            "--http",
            "127.0.0.1:0",
            *flags,
        ]
        self.process = subprocess.Popen(
            [*command, "--checkpoint-every", "20ms"], stderr=subprocess.PIPE, text=True
        )
        said = ""
        while not (found := re.search(r"http://127.0.0.1:\d+", said)):
            line = self.process.stderr.readline()
            assert line, said
            said += line
        self.address = found[0]

    def post(self, path, text=""):
        HTTP.open(self.address + path, text.encode()).close()

    def status(self):
        with HTTP.open(self.address + "/status") as reply:
            return json.load(reply)

    def results(self):
        return self.status()["outputs"]["out"]["events"]

    def send(self, count):
        numbers = range(self.sent, self.sent + count)
        self.post("/inputs/src", "\n".join(json.dumps({"n": n}) for n in numbers))
        self.sent += count

    def end(self, how=signal.SIGTERM):
        self.process.send_signal(how)
        said = self.process.communicate()[1]
        assert how == signal.SIGKILL or self.process.returncode == 0, said


@pytest.fixture
def server():
    own = Server()
    yield own
    if own.process.poll() is None:
        own.end(signal.SIGKILL)


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def published():
    files = [str(path) for path in Path("lake").glob("*/*.parquet")]
    return sorted(ds.dataset(files).to_table(["n"])["n"].to_pylist()) if files else []


def test_each_result_is_there_once_through_kills(server):
    chance = random.Random(1)
    server.edit()
    for _ in range(15):
        server.start()
        for _ in range(chance.randint(1, 8)):
            server.send(50)
            time.sleep(chance.random() / 25)
        server.end(signal.SIGKILL)
        assert len(set(published())) == len(published())
    server.start()
    server.send(1)
    server.end()
    assert published() == list(range(server.sent))
    assert not list(Path("lake").glob("**/.*"))


@pytest.mark.parametrize("flags", [[], ["--state", "none"]])
def test_files_appear_while_it_runs(server, flags):
    server.edit(reload=", reload = 1h")
    server.start(*flags)
    server.send(10)
    wait_until(lambda: published() == list(range(10)))


@pytest.mark.parametrize("way", ["reload", "restart", "reset"])
def test_a_change_of_columns_loses_nothing(server, way):
    server.edit(roll="1h")
    server.start()
    server.send(10)
    wait_until(lambda: server.results() == 10)
    server.edit(roll="1h", more=", n * 2 AS twice")
    if way == "reload":
        server.post("/reload")
    else:
        server.end(signal.SIGKILL)
        server.start(*(["--on-change", "reset"] if way == "reset" else []))
        # A stop leaves in the state what still waits for the table.
        wait_until(lambda: server.status()["inputs"]["kinds"]["ended"])
    server.send(10)
    server.end()
    assert published() == list(range(20))
    assert (
        sum("twice" in pq.read_schema(path).names for path in Path("lake").glob("*/*.parquet")) == 2
    )


def test_no_key_stops_it_and_another_layout_is_refused(server):
    script = """CREATE INPUT src (n INT) WITH (time = arrival());
        CREATE OUTPUT out TO 'lake' WITH ({})
        AS SELECT n, CASE WHEN n = 0 THEN repeat('x', 300) ELSE n::STRING END AS k FROM src"""
    Path("lake.sql").write_text(script.format("partition_by = 'k'"))
    server.start()
    server.send(10_010)
    Path("lake.sql").write_text(script.format("partition_time = 'day'"))
    with pytest.raises(urllib.error.HTTPError) as refusal:
        server.post("/reload")
    assert b"partitioned in another way" in refusal.value.read()
    server.end()
    assert published() == list(range(server.sent))


@pytest.mark.parametrize("is_running", [True, False])
def test_an_output_that_is_removed_gives_what_it_holds(server, is_running):
    server.edit(roll="1h")
    server.start()
    server.send(10)
    wait_until(lambda: server.results() == 10)
    script = Path("lake.sql").read_text().replace("OUTPUT out TO 'lake'", "OUTPUT new TO 'new'")
    Path("lake.sql").write_text(script)
    if is_running:
        server.post("/reload")
    else:
        # Otherwise the results may come again after the change, to the new output.
        saved = server.status()["checkpoints"]["count"]
        wait_until(lambda: server.status()["checkpoints"]["count"] > saved + 1)
        server.end(signal.SIGKILL)
        server.start()
    wait_until(lambda: published() == list(range(10)))
