"""Timing a workload beside its peers: in turn, several times, after checking that the answers agree."""

import gc
import re
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

Runner = Callable[[], Any]


@dataclass
class Workload:
    name: str
    ours: Runner
    peers: dict[str, Runner]  # the fastest one is reported
    target: float | None  # the peer's time over ours
    floor: Runner | None = None  # just summing the same columns
    calls: int = 1  # for work too quick to time once


class Process(NamedTuple):
    """A whole process's answer and its peak memory."""

    answer: Any
    peak_mb: float


# A child's own peak: getrusage would count the memory of the parent that it was forked from.
_REPORT_PEAK = (
    "import atexit, sys; atexit.register(lambda: print(open('/proc/self/status').read(), file=sys.stderr))\n"
    if sys.platform == "linux"
    else ""
)


def _status_mb(status: str, field: str) -> float:
    found = re.search(rf"{field}:\s+(\d+)", status)
    return int(found[1]) / 1024 if found else float("nan")


def process(code: str, *arguments: object, answer: Callable[[str], Any]) -> Runner:
    def run() -> Process:
        command = [sys.executable, "-c", _REPORT_PEAK + code, *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, text=True, check=True)
        return Process(answer(done.stdout), _status_mb(done.stderr, "VmHWM"))

    return run


def _first_run(runner: Runner) -> tuple[Any, float]:
    """The answer, and how far the process's memory rose in MB (on Linux)."""
    if sys.platform != "linux":
        result = runner()
        return result if isinstance(result, Process) else (result, float("nan"))
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before = _status_mb(Path("/proc/self/status").read_text(), "VmRSS")
    result = runner()
    rise = _status_mb(Path("/proc/self/status").read_text(), "VmHWM") - before
    return result if isinstance(result, Process) else (result, max(rise, 0))


def _duration(seconds: float) -> str:
    return (
        f"{seconds:.2f} s"
        if seconds >= 1
        else f"{seconds * 1e3:.3g} ms"
        if seconds >= 1e-3
        else f"{seconds * 1e6:.3g} µs"
    )


HEADER = (
    "| Work | regfuncs | Peer | Peer's time | Ratio | Target | Just summing | Peak MB, ours / peer |\n"
    + "|---" * 8
    + "|"
)


def measure(work: Workload, rounds: int) -> str:
    """A row of the table, from the best of `rounds` for each."""
    work.ours()  # compiles, if it must
    runners = {"ours": work.ours, **work.peers}
    first = {name: _first_run(runner) for name, runner in runners.items()}
    for name in work.peers:
        np.testing.assert_allclose(first["ours"][0], first[name][0], rtol=1e-6, err_msg=f"{work.name}: {name}")
    runners |= {"floor": work.floor} if work.floor else {}
    best = dict.fromkeys(runners, float("inf"))
    for finished in range(rounds):
        for name, runner in runners.items():
            if finished > 1 and name in work.peers and best[name] > 3 * min(best[peer] for peer in work.peers):
                continue  # it will not be the fastest peer
            gc.collect()
            start = time.perf_counter()
            for _ in range(work.calls):
                runner()
            best[name] = min(best[name], (time.perf_counter() - start) / work.calls)
    peer = min(work.peers, key=lambda name: best[name])
    ratio = best[peer] / best["ours"]
    target = "" if work.target is None else f"{work.target:.2g}x" + (" (missed)" if ratio < work.target else "")
    floor = _duration(best["floor"]) if work.floor else ""
    times = f"{_duration(best['ours'])} | {peer} | {_duration(best[peer])} | {ratio:.2f}x"
    return f"| {work.name} | {times} | {target} | {floor} | {first['ours'][1]:.0f} / {first[peer][1]:.0f} |"


def count(number: int) -> str:
    return f"{number / 1e6:g}M" if number >= 1e6 else f"{number:,}"


def line_rows(rows: int) -> str:
    """A query for i, x and y: a line with noise, the same on every run."""
    return f"SELECT i, hash(-i) / 2e17 AS x, 2 * x + hash(i + 0.5) / 4e17 AS y FROM range({rows}) r(i)"
