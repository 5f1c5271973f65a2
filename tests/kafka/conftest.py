import json
import os
import subprocess
import time
import urllib.error
import urllib.request

import pytest
from broker import Broker, free_ports


@pytest.fixture(scope="session")
def broker(tmp_path_factory):
    broker = Broker(tmp_path_factory.mktemp("broker"))
    yield broker
    broker.kill()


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
