#!/usr/bin/env python3
"""Measures a server of two workers on loopback against its targets, and exits with 1 on a miss.

It needs Linux, a quiet machine and `cargo build --release --bins --examples`. docs/loadtest.md has the method.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

Report = dict[str, Any]
WORKERS = "2"
SATURATING = "64"


class Bench:
    """A server with two tenants and the default limits."""

    def __init__(self, binaries: Path, folder: Path, reports: Path) -> None:
        self.binaries, self.folder, self.reports = binaries, folder, reports
        self.env = {name: value for name, value in os.environ.items() if not name.startswith("FBS_")}
        self.missed = False
        tokens = {name: self.run("token", "create", name, "--tokens", "tokens") for name in ["adder", "sorter"]}
        serve = ["serve", "--listen", "127.0.0.1:0", "--store", "store", "--tokens", "tokens", "--log", "error"]
        self.server = self.start(*serve, "--workers", WORKERS, "--json")
        assert self.server.stdout
        self.env |= {"FBS_SERVER": json.loads(self.server.stdout.readline())["url"], "FBS_TOKEN": tokens["adder"]}
        self.sorter = ["--token", tokens["sorter"], "--keys", "keys"]

    def start(self, *arguments: str) -> subprocess.Popen[str]:
        command = [str(self.binaries / "fbs"), *arguments]
        return subprocess.Popen(command, cwd=self.folder, env=self.env, stdout=subprocess.PIPE, text=True)

    def run(self, *arguments: str) -> str:
        process = self.start(*arguments)
        output = process.communicate()[0]
        if process.returncode:
            sys.exit(f"fbs {arguments[0]} failed")
        return output.strip()

    def load(self, name: str, seconds: float, *flags: str) -> tuple[Report, list[float]]:
        """The report of a load test of `u8` additions, and the server's resident MB in each second of it."""
        page = str(self.reports / f"{name}.html")
        test = self.start("loadtest", "--duration", str(seconds), "--json", "--html", page, *flags)
        memory = []
        while True:
            try:
                output = test.communicate(timeout=1)[0]
                break
            except subprocess.TimeoutExpired:
                pages = int(Path(f"/proc/{self.server.pid}/statm").read_text().split()[1])
                memory.append(pages * os.sysconf("SC_PAGE_SIZE") / 1e6)
        report: Report = json.loads(output)
        (self.reports / f"{name}.json").write_text(json.dumps(report | {"server_mb": memory}))
        if report["wrong"] or report["failed"]:
            self.judge(f"{name}: {report['problems']}", False)
        return report, memory[-int(report["elapsed_s"]) :]

    def core_alone(self, group: int, seconds: int) -> float:
        command = [str(self.binaries / "examples/core_alone"), WORKERS, str(group), str(seconds)]
        return float(subprocess.check_output(command))

    def judge(self, text: str, is_met: bool) -> None:
        print("met   " if is_met else "MISSED", text, flush=True)
        self.missed |= not is_met


def throughput(bench: Bench, options: argparse.Namespace) -> None:
    group = max([8, 16, 32], key=lambda group: bench.core_alone(group, 3))
    rounds = []
    for _ in range(5):
        core = bench.core_alone(group, options.seconds)
        served = bench.load("saturation", options.seconds, "--concurrency", SATURATING)[0]["throughput"]
        print(f"       fbs-core {core:.1f}/s in groups of {group}, gRPC {served:.1f}/s", flush=True)
        rounds.append(served / core)
    ratio = statistics.median(rounds)
    bench.judge(f"throughput at saturation: {ratio:.1%} of fbs-core alone (at least 90 %)", ratio >= 0.9)


def overload(bench: Bench, options: argparse.Namespace) -> None:
    capacity = bench.load("capacity", options.seconds, "--concurrency", SATURATING)[0]["throughput"]
    before = bench.load("before", options.seconds)[0]
    report, memory = bench.load("overload", options.overload_seconds, "--rate", f"{4 * capacity:.1f}")
    after = bench.load("after", options.seconds)[0]
    # A shared machine's speed drifts, so the yardstick is taken on both sides.
    later = bench.load("capacity-after", options.seconds, "--concurrency", SATURATING)[0]["throughput"]
    print(f"       capacity {capacity:.1f}/s before and {later:.1f}/s after", flush=True)
    yardstick = (capacity + later) / 2

    goodput, refusal = report["throughput"], report["rejected_latency"]["p99_ms"]
    counts = ", ".join(f"{report[name]} {name}" for name in ["sent", "ok", "rejected", "failed", "wrong"])
    bench.judge(f"four times {capacity:.1f}/s for {options.overload_seconds} s: {counts}", report["wrong"] == 0)
    bench.judge(f"goodput: {goodput:.1f}/s, {goodput / yardstick:.1%} (at least 90 %)", goodput >= 0.9 * yardstick)
    bench.judge(f"refusals: {refusal} ms at p99 (under 50)", refusal is not None and refusal < 50)
    fifth = len(memory) // 5
    peaks = [max(memory[index * fifth :][:fifth]) for index in range(5)]
    peak_list = ", ".join(f"{peak:.0f}" for peak in peaks)
    is_flat = peaks[4] <= 1.05 * peaks[1]
    bench.judge(f"memory in each fifth: {peak_list} MB (the last within 5 % of the second)", is_flat)
    latencies = f"p50 {before['p50_ms']:.1f} ms before and {after['p50_ms']:.1f} ms after (within 25 %)"
    bench.judge(f"latency alone: {latencies}", after["p50_ms"] <= 1.25 * before["p50_ms"])


def fairness(bench: Bench, options: argparse.Namespace) -> None:
    # A fixed rate meets the sort's batches at every phase; one job at a time would fall into step with them.
    flags = ["--rate", "7"]
    alone = bench.load("alone", 2 * options.seconds, *flags)[0]
    bench.run("key", "upload", *bench.sorter)
    sort = bench.start("sort", "--type", "u16", ",".join(map(str, range(1024))), *bench.sorter)
    try:
        time.sleep(3)
        beside = bench.load("beside", 2 * options.seconds, *flags)[0]
        is_sorting = sort.poll() is None
    finally:
        sort.terminate()
        sort.wait()
    if not is_sorting or beside["rejected"]:
        return bench.judge("an add beside a sort: one of the two was refused", False)
    ratio = beside["p99_ms"] / alone["p99_ms"]
    latencies = f"p99 {beside['p99_ms']:.0f} ms against {alone['p99_ms']:.0f} ms alone"
    bench.judge(f"an add beside a sort: {latencies}, {ratio:.2f} times (at most 4)", ratio <= 4)


def main() -> int:
    checks = {check.__name__: check for check in [throughput, fairness, overload]}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", action="append", choices=checks)
    parser.add_argument("--binaries", type=Path, default=Path(__file__).parent.parent / "target/release")
    parser.add_argument("--reports", type=Path, help="a folder that keeps each test's page and JSON")
    parser.add_argument("--seconds", type=int, default=20, help="of each short test")
    parser.add_argument("--overload-seconds", type=int, default=600)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        reports = (options.reports or Path(folder)).resolve()
        reports.mkdir(parents=True, exist_ok=True)
        bench = Bench(options.binaries.resolve(), Path(folder), reports)
        try:
            for name in options.only or checks:
                checks[name](bench, options)
        finally:
            bench.server.terminate()
            bench.server.wait()
    return int(bench.missed)


if __name__ == "__main__":
    sys.exit(main())
