"""Runs Nexmark's queries in Whilst and in Flink SQL, by turns on the same files.

nexmark.py FLINK_HOME EVENTS EVENTS_A_SECOND
"""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PROGRAMS = ROOT / "build/bin"
RUNS = 3
RUNNING = {4, 9, 15, 16, 17, 18, 19}
WINDOWED = {5, 8, 11, 12}
NOT_IN_FLINK = {6}


def in_whilst(number: int, folder: Path) -> tuple[float, float]:
    """The seconds of processor time, and the MiB of memory."""
    query = f"IMPORT 'queries.sql'; SELECT * FROM q{number}"
    shape = "edge" if number in RUNNING else "interval" if number in WINDOWED else "point"
    place = ["--format", "csv", "-o", os.devnull]
    if number == 10:
        place = ["--with", "result.partition_by=day, minute", "-o", "whilst-q10/"]
    command = [str(PROGRAMS / "whilst"), "run", "--threads", "1", "-q", query, "--shape", shape]
    with subprocess.Popen([*command, *place], cwd=folder, stderr=subprocess.PIPE) as run:
        _, status, usage = os.wait4(run.pid, 0)
        if status != 0:
            sys.exit(run.communicate()[1].decode())
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


class Flink:
    """One JVM for all the queries, so that it stays warm."""

    def __init__(self, home: str, classes: Path) -> None:
        sources = ROOT / "tools/bench/flink"
        path = f"{home}/lib/*:{classes}"
        subprocess.run(
            ["javac", "-cp", path, "-d", classes, sources / "NexmarkBench.java"], check=True
        )
        self.process = subprocess.Popen(
            [
                "java",
                "-Xmx12g",
                "-XX:+UseParallelGC",
                "-cp",
                path,
                "NexmarkBench",
                sources / "nexmark.sql",
            ],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def seconds(self, number: int, folder: Path) -> float:
        assert self.process.stdout
        print(f"q{number} {folder}", file=self.process.stdin, flush=True)
        return float(self.process.stdout.readline().removeprefix("seconds"))


def compare(flink: Flink, data: Path, sample: Path, events: int) -> None:
    print("| Query | Whilst | Its MiB | Flink | Times Flink's speed |\n|---|---|---|---|---|")
    ratios = []
    for number in range(23):
        seconds, memory = statistics.median_low(in_whilst(number, data) for _ in range(RUNS))
        theirs = " | "
        if number not in NOT_IN_FLINK:
            flink.seconds(number, sample)
            ratios.append(flink.seconds(number, data) / seconds)
            theirs = f"{events / seconds / ratios[-1] / 1000:,.0f} | {ratios[-1]:.1f}"
        print(
            f"| q{number} | {events / seconds / 1000:,.0f} | {memory:,.0f} | {theirs} |", flush=True
        )
    print(f"| geometric mean | | | | {statistics.geometric_mean(ratios):.1f} |")


def main() -> None:
    home, events, rate = sys.argv[1], int(sys.argv[2]), sys.argv[3]
    with tempfile.TemporaryDirectory() as temporary:
        data, sample = Path(temporary, "data"), Path(temporary, "sample")
        for folder, count in ((data, events), (sample, events // 20)):
            subprocess.run([PROGRAMS / "nexmark_generate", folder, str(count), rate], check=True)
        shutil.copy(ROOT / "samples/nexmark/queries.sql", data)
        flink = Flink(home, Path(temporary, "classes"))
        with flink.process:
            compare(flink, data, sample, events)


if __name__ == "__main__":
    main()
