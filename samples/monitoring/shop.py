"""A simulated shop with one bad deployment. It also prints what Alertmanager sends it.

Usage: shop.py PORT OTLP_URL SECONDS
"""

import json
import secrets
import sys
import threading
import time
import urllib.request
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

DEPLOYMENT = range(15, 25)
OUTAGE = range(30, 45)

requests: Counter[int] = Counter({200: 0, 500: 0})
began = time.time()


def second() -> int:
    return int(time.time() - began)


class Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        self.send_response(503 if second() in OUTAGE else 200)
        self.end_headers()
        for code, count in requests.items():
            self.wfile.write(
                f'http_requests_total{{route="/pay",code="{code}"}} {count}\n'.encode()
            )

    def do_POST(self) -> None:
        for alert in json.loads(self.rfile.read(int(self.headers["Content-Length"])))["alerts"]:
            name = alert["labels"].pop("alertname")
            values = " ".join(
                f"{k}={v}" for k, v in (alert["labels"] | alert["annotations"]).items()
            )
            print(f"{second():3} s  pager: {alert['status']} {name} {values}", flush=True)
        self.send_response(200)
        self.end_headers()

    def log_message(self, *_: object) -> None:
        pass


def pairs(values: dict[str, str]) -> list[object]:
    return [{"key": key, "value": {"stringValue": value}} for key, value in values.items()]


def send_span(url: str, name: str, seconds: float, kind: int, **attributes: str) -> None:
    """It has just ended."""
    end = time.time_ns()
    span = {
        "traceId": secrets.token_hex(16),
        "spanId": secrets.token_hex(8),
        "name": name,
        "kind": kind,
        "startTimeUnixNano": str(end - int(seconds * 1e9)),
        "endTimeUnixNano": str(end),
        "attributes": pairs(attributes),
    }
    resource = {"attributes": pairs({"service.name": "shop"})}
    body = json.dumps(
        {"resourceSpans": [{"resource": resource, "scopeSpans": [{"spans": [span]}]}]}
    )
    request = urllib.request.Request(url, body.encode(), {"Content-Type": "application/json"})
    urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request).close()


def main() -> None:
    port, url, seconds = int(sys.argv[1]), sys.argv[2], int(sys.argv[3])
    server = ThreadingHTTPServer(("127.0.0.1", port), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    story = {
        0: "all is well",
        DEPLOYMENT.start: "v2 is being deployed, and requests are slow or fail",
        OUTAGE.start: "it cannot be scraped",
        OUTAGE.stop: "all is well again",
    }
    for now in range(seconds):
        if now in story:
            print(f"{now:3} s  shop: {story[now]}", flush=True)
        is_deploying = now in DEPLOYMENT
        requests.update({200: 70, 500: 30} if is_deploying else {200: 100})
        send_span(url, "GET /pay", 2.5 if is_deploying else 0.05, kind=2)
        if now == DEPLOYMENT.stop:
            send_span(url, "deploy", len(DEPLOYMENT), kind=1, version="v2")
        time.sleep(max(0, began + now + 1 - time.time()))


if __name__ == "__main__":
    main()
