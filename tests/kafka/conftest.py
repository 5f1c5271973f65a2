import json
import os
import subprocess
import threading
import time
import urllib.error
import urllib.request
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from broker import Broker, free_ports


@pytest.fixture(scope="session")
def broker(tmp_path_factory):
    broker = Broker(tmp_path_factory.mktemp("broker"))
    yield broker
    broker.kill()


class Registry(BaseHTTPRequestHandler):
    """A stand-in with the two calls of Confluent's API that Whilst makes."""

    def reply(self, status, body):
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def do_GET(self):
        prefix, _, number = self.path.rpartition("/")
        if prefix != "/schemas/ids":
            self.reply(404, {"error_code": 404})
        elif 0 < int(number) <= len(self.server.schemas):
            self.reply(200, {"schema": json.dumps(self.server.schemas[int(number) - 1])})
        else:
            self.reply(404, {"error_code": 40403})

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.schemas.append(json.loads(body["schema"]))
        self.server.subject = self.path.split("/")[2]
        self.reply(200, {"id": len(self.server.schemas)})

    def log_message(self, *_):
        pass


@pytest.fixture
def registry():
    server = ThreadingHTTPServer(("127.0.0.1", 0), Registry)
    server.schemas = []
    server.options = f"format = 'avro', registry = 'http://127.0.0.1:{server.server_port}/'"
    threading.Thread(target=server.serve_forever, args=[0.01]).start()
    yield server
    server.shutdown()


class Whilst:
    """The program, in a folder of its own."""

    def __init__(self, folder):
        self.folder = folder
        self.server = None
        self.http = f"127.0.0.1:{free_ports(1)[0]}"

    def call(self, *arguments):
        command = [os.environ["WHILST"], *arguments]
        return subprocess.run(command, cwd=self.folder, capture_output=True, text=True, timeout=120)

    def run(self, query, *flags):
        done = self.call("run", "-q", query, "--time-format", "ms", *flags)
        assert done.returncode == 0, done.stderr
        return [json.loads(line) for line in done.stdout.splitlines()]

    def error(self, query, *flags):
        done = self.call("run", "-q", query, *flags)
        assert done.returncode in (1, 2), done.stdout + done.stderr
        return done.stderr

    def start(self, script, *flags):
        (self.folder / "rules.sql").write_text(script)
        command = [os.environ["WHILST"], "serve", "rules.sql", "--http", self.http, *flags]
        with (self.folder / "log").open("a") as log:
            self.server = subprocess.Popen(command, cwd=self.folder, stdout=log, stderr=log)

    def serve(self, script, *flags):
        self.start(script, *flags)
        self.until(self.status)

    def reload(self, script):
        (self.folder / "rules.sql").write_text(script)
        return self.get("/reload", b"")

    def stop(self):
        self.server.terminate()
        assert self.server.wait(30) == 0, self.log()

    def kill(self):
        self.server.kill()
        self.server.wait()

    def log(self):
        return (self.folder / "log").read_text()

    def get(self, path, body=None):
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            with direct.open(f"http://{self.http}{path}", body, timeout=30) as reply:
                return reply.read().decode()
        except urllib.error.HTTPError as refusal:
            return refusal.read().decode()

    def status(self):
        return json.loads(self.get("/status"))

    def troubles(self):
        return {problem["kind"] for problem in self.status()["problems"]}

    def rows(self, file="out.jsonl"):
        return [json.loads(line) for line in (self.folder / file).read_text().split("\n")[:-1]]

    def until(self, condition):
        deadline = time.monotonic() + 90
        while time.monotonic() < deadline and self.server.poll() is None:
            try:
                if result := condition():
                    return result
            except OSError:
                pass
            time.sleep(0.05)
        return pytest.fail("it never came true\n" + self.log())


@pytest.fixture
def whilst(tmp_path):
    program = Whilst(tmp_path)
    yield program
    if program.server:
        program.kill()
