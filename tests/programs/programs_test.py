"""Whilst beside the real Prometheus, Alertmanager, exporters and SDKs, all on loopback."""

import json
import os
import shutil
import socket
import subprocess
import tempfile
import time
import unittest
import urllib.request
from pathlib import Path

BUILD = Path(__file__).resolve().parents[2] / "build"


def free_address():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        return f"127.0.0.1:{taken.getsockname()[1]}"


def get(address, path):
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with direct.open(f"http://{address}{path}", timeout=10) as reply:
        return reply.read().decode()


class Programs(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.http = free_address()

    def start(self, program, *arguments):
        path = shutil.which(program, path=f"{BUILD / 'bin'}:{os.environ['PATH']}")
        self.assertIsNotNone(path, f"{program} is missing; tools/test.sh installs it")
        log = self.enterContext((self.folder / f"{Path(program).name}.log").open("a"))
        process = subprocess.Popen([path, *arguments], cwd=self.folder, stdout=log, stderr=log)
        self.addCleanup(process.wait)
        self.addCleanup(process.kill)
        return process

    def until(self, condition):
        deadline = time.monotonic() + 90
        while time.monotonic() < deadline:
            try:
                if result := condition():
                    return result
            except OSError:
                pass
            time.sleep(0.1)
        logs = [log.read_text()[-2000:] for log in self.folder.glob("*.log")]
        return self.fail("\n".join(["it never came true", *logs]))

    def serve(self, script):
        (self.folder / "rules.sql").write_text(script)
        server = self.start(os.environ["WHILST"], "serve", "rules.sql", "--http", self.http)
        self.until(lambda: server.poll() is not None or get(self.http, "/healthz"))
        self.assertIsNone(server.poll(), (self.folder / "whilst.log").read_text())
        return server

    def rows(self):
        lines = (self.folder / "out.jsonl").read_text().split("\n")[:-1]
        return [json.loads(line) for line in lines]

    def assert_nothing_rejected(self):
        for counts in json.loads(get(self.http, "/status"))["inputs"].values():
            self.assertEqual([counts["late"], counts["adjusted"], counts["bad"]], [0, 0, 0])

    def node_exporter(self):
        address = free_address()
        flags = ["--collector.disable-defaults", "--collector.cpu", "--collector.meminfo"]
        process = self.start("prometheus-node-exporter", f"--web.listen-address={address}", *flags)
        self.until(lambda: get(address, "/metrics"))
        return address, process

    def scrape_config(self, target, **more):
        job = {"job_name": "node", "static_configs": [{"targets": [target]}]}
        config = {"global": {"scrape_interval": "1s"}, "scrape_configs": [job], **more}
        (self.folder / "prometheus.yml").write_text(json.dumps(config))

    def prometheus(self):
        address = free_address()
        self.start(
            "prometheus",
            "--config.file=prometheus.yml",
            "--storage.tsdb.path=data",
            f"--web.listen-address={address}",
        )
        return address


class Prometheus(Programs):
    SAMPLES = """
      CREATE OUTPUT out TO 'out.jsonl' WITH (shape = 'point', time_format = 'ms') AS
        SELECT name, job, value FROM m WHERE name IN ('up', 'node_memory_MemFree_bytes');
      CREATE OUTPUT series WITH (format = 'prometheus') AS
        SELECT job AS source, count(value) AS value FROM latest(m, series, within => 5m) GROUP BY job;
    """

    def values(self, name):
        return [row["value"] for row in self.rows() if row["name"] == name]

    def test_remote_write_gives_what_prometheus_has_across_a_kill(self):
        target, exporter = self.node_exporter()
        script = "CREATE INPUT m (job STRING) WITH (format = 'prometheus');" + self.SAMPLES
        server = self.serve(script)
        self.scrape_config(target, remote_write=[{"url": f"http://{self.http}/inputs/m"}])
        prometheus = self.prometheus()
        self.until(lambda: len(self.values("up")) >= 2)
        server.kill()
        server.wait()
        time.sleep(2)
        self.serve(script)
        exporter.kill()
        self.until(lambda: None in self.values("node_memory_MemFree_bytes"))

        query = "/api/v1/query?query=node_memory_MemFree_bytes[1h]"
        stored = json.loads(get(prometheus, query))["data"]["result"][0]["values"]
        taken = [row for row in self.rows() if row["name"] != "up" and row["value"] is not None]
        self.assertEqual(
            [(row["time"], row["value"]) for row in taken],
            [(round(at * 1000), float(value)) for at, value in stored],
        )
        self.assert_nothing_rejected()

    def test_vmagent_writes(self):
        self.serve("CREATE INPUT m (job STRING) WITH (format = 'prometheus');" + self.SAMPLES)
        self.scrape_config(self.node_exporter()[0])
        self.start(
            "vmagent",
            "-promscrape.config=prometheus.yml",
            f"-remoteWrite.url=http://{self.http}/inputs/m",
            f"-httpListenAddr={free_address()}",
        )
        self.until(lambda: 1 in self.values("up"))
        self.assertEqual(self.rows()[0]["job"], "node")
        self.assert_nothing_rejected()

    def test_a_scrape_has_every_series_and_prometheus_scrapes_the_gauges(self):
        target, exporter = self.node_exporter()
        self.serve(
            f"CREATE INPUT m (job STRING) FROM 'http://{target}/metrics' "
            "WITH (format = 'prometheus', every = 1s);" + self.SAMPLES
        )
        self.scrape_config(self.http)
        prometheus = self.prometheus()
        samples = [line for line in get(target, "/metrics").splitlines() if line[0] != "#"]
        query = "/api/v1/query?query=series"
        gauge = self.until(lambda: json.loads(get(prometheus, query))["data"]["result"])[0]
        self.assertEqual(float(gauge["value"][1]), len(samples) + 1)
        exporter.kill()
        self.until(lambda: 'series{source="m"} 1\n' in get(self.http, "/metrics"))
        self.assertEqual(self.values("up")[-1], 0)
        self.assert_nothing_rejected()


class Alertmanager(Programs):
    def alertmanager(self):
        address = free_address()
        config = {"route": {"receiver": "nobody"}, "receivers": [{"name": "nobody"}]}
        (self.folder / "alertmanager.yml").write_text(json.dumps(config))
        self.start(
            "prometheus-alertmanager",
            "--config.file=alertmanager.yml",
            f"--storage.path=data-{address}",
            f"--web.listen-address={address}",
            "--cluster.listen-address=",
        )
        return address

    def send(self, **record):
        request = urllib.request.Request(
            f"http://{self.http}/inputs/t", json.dumps(record).encode()
        )
        urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request).close()

    def test_an_alert_is_updated_outlasts_its_timeout_and_a_kill_and_is_resolved(self):
        managers = [self.alertmanager(), self.alertmanager()]
        script = f"""
          CREATE INPUT t (route STRING, ratio DOUBLE) WITH (time = arrival());
          CREATE OUTPUT errors TO 'http://{managers[0]}/api/v2/alerts, http://{managers[1]}'
            WITH (format = 'alertmanager', annotations = 'ratio', resend = 1s) AS
            SELECT * FROM latest(t, route, within => 1h) WHERE ratio > 0.1;"""

        def alerts():
            return [alert for each in managers for alert in json.loads(get(each, "/api/v2/alerts"))]

        def have(ratio):
            return [alert["annotations"] for alert in alerts()] == [{"ratio": ratio}] * 2

        server = self.serve(script)
        self.send(route="/a", ratio=0.5)
        self.until(lambda: have("0.5"))
        first = alerts()[0]
        self.assertEqual(first["labels"], {"alertname": "errors", "route": "/a"})
        self.send(route="/a", ratio=0.7)
        server.kill()
        server.wait()
        self.serve(script)
        time.sleep(5)
        self.until(lambda: have("0.7"))
        self.assertEqual({alert["startsAt"] for alert in alerts()}, {first["startsAt"]})
        self.send(route="/a", ratio=0)
        self.until(lambda: not alerts())


class Senders(Programs):
    def test_the_sdk_of_opentelemetry_sends_spans_logs_and_metrics(self):
        from opentelemetry.exporter.otlp.proto.http import Compression
        from opentelemetry.exporter.otlp.proto.http._log_exporter import OTLPLogExporter
        from opentelemetry.exporter.otlp.proto.http.metric_exporter import OTLPMetricExporter
        from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
        from opentelemetry.sdk._logs import LoggerProvider
        from opentelemetry.sdk._logs.export import BatchLogRecordProcessor
        from opentelemetry.sdk.metrics import MeterProvider
        from opentelemetry.sdk.metrics.export import PeriodicExportingMetricReader
        from opentelemetry.sdk.trace import TracerProvider
        from opentelemetry.sdk.trace.export import BatchSpanProcessor
        from opentelemetry.trace import StatusCode

        self.serve("""CREATE INPUT t WITH (format = 'otlp');
          CREATE OUTPUT out TO 'out.jsonl' WITH (shape = 'interval', time_format = 'ns') AS
            SELECT * FROM t;""")
        os.environ["OTEL_EXPORTER_OTLP_ENDPOINT"] = f"http://{self.http}/inputs/t"
        os.environ["OTEL_SERVICE_NAME"] = "api"
        os.environ["no_proxy"] = "127.0.0.1"
        traces, logs = TracerProvider(), LoggerProvider()
        traces.add_span_processor(
            BatchSpanProcessor(OTLPSpanExporter(compression=Compression.Gzip))
        )
        logs.add_log_record_processor(BatchLogRecordProcessor(OTLPLogExporter()))
        meters = MeterProvider([PeriodicExportingMetricReader(OTLPMetricExporter())])

        began = time.time_ns() - 7200 * 10**9
        attributes = {"n": 3, "ok": True, "tags": ["a", "é"], "share": 0.5}
        tracer = traces.get_tracer("test")
        with tracer.start_as_current_span("deploy", start_time=began) as deploy:
            with tracer.start_as_current_span("step", attributes=attributes) as step:
                step.set_status(StatusCode.ERROR, "boom")
                logs.get_logger("test").emit(body="hello", severity_text="WARN")
            traces.force_flush()
        meters.get_meter("test").create_counter("hits").add(2, {"route": "/"})
        meters.get_meter("test").create_histogram("took").record(7)
        for provider in (traces, logs, meters):
            provider.shutdown()

        rows = {row["name"]: row for row in self.rows()}
        self.assertEqual([rows["deploy"]["start"], rows["deploy"]["end"]], [began, deploy.end_time])
        self.assertEqual(rows["step"]["parent_id"], f"{deploy.context.span_id:016x}")
        self.assertEqual(rows["step"]["trace_id"], f"{deploy.context.trace_id:032x}")
        self.assertEqual([rows["step"]["status"], rows["step"]["message"]], ["error", "boom"])
        self.assertEqual(rows["step"]["attributes"], attributes)
        self.assertEqual([rows[None]["message"], rows[None]["severity"]], ["hello", "warn"])
        self.assertEqual(rows[None]["span_id"], rows["step"]["span_id"])
        self.assertEqual([rows["hits"]["value"], rows["hits"]["kind"]], [2, "counter"])
        self.assertEqual(rows["took_bucket"]["attributes"], {"le": "+Inf"})
        self.assertEqual([rows["took_bucket"]["value"], rows["took_sum"]["value"]], [1, 7])
        self.assertEqual({row["service"] for row in self.rows()}, {"api"})
        self.assert_nothing_rejected()

    def test_the_client_of_influxdb_writes(self):
        from influxdb_client import InfluxDBClient, Point
        from influxdb_client.client.write_api import SYNCHRONOUS

        self.serve("""CREATE INPUT t WITH (format = 'influx');
          CREATE OUTPUT out TO 'out.jsonl' WITH (shape = 'point', time_format = 's') AS
            SELECT measurement, tags, fields FROM t;""")
        record = {
            "measurement": "my cpu,1",
            "time": int(time.time()),
            "tags": {"a=b": "c d,e"},
            "fields": {"n": -3, "text": 'a "b" \\ c', "up": False, "x": 1.5},
        }
        url = f"http://{self.http}/inputs/t"
        with InfluxDBClient(url, token="none", org="none", enable_gzip=True) as client:
            point = Point.from_dict(record, write_precision="s")
            client.write_api(SYNCHRONOUS).write("none", record=point, write_precision="s")
        self.assertEqual(self.rows(), [record])

    def test_the_logs_of_nginx_and_prometheus_are_followed(self):
        site = free_address()
        temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
        (self.folder / "nginx.conf").write_text(
            "daemon off; master_process off; pid nginx.pid; events {} http { access_log access.txt;"
            + "".join(f"{name}_temp_path {name};" for name in temporary)
            + f"server {{ listen {site}; return 200 ok; }} }}"
        )
        nginx = str(BUILD / "unpacked/nginx/usr/sbin/nginx")
        self.start(nginx, "-p", str(self.folder), "-c", "nginx.conf", "-e", "stderr")
        self.scrape_config(site)
        self.prometheus()
        self.serve("""
          CREATE INPUT web FROM 'access.txt' WITH (format = 'nginx', follow = true);
          CREATE INPUT app FROM 'prometheus.log' WITH (format = 'logfmt', follow = true);
          CREATE OUTPUT out TO 'out.jsonl' WITH (shape = 'point') AS
            SELECT concat(method, ' ', path, ' ', query, ' ', status) AS text FROM web
            UNION ALL SELECT msg FROM app WHERE level = 'info';""")
        self.until(lambda: get(site, "/a?b=c"))
        wanted = {"GET /a b=c 200", "Server is ready to receive web requests."}
        self.until(lambda: wanted <= {row["text"] for row in self.rows()})
        self.assert_nothing_rejected()


if __name__ == "__main__":
    unittest.main()
