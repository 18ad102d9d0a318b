"""Measures time and memory at the usual size of a case, of a corpus and of the known issues, and at ten times that."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from campaigns import BINARY

# In proportion, ten times the input costs at most ten times as much. The rest is room for noise.
MOST_GROWTH = 15
KNOWN_ISSUES = Path(__file__).parents[2] / "corpus" / "regressions"
NO_PYTHON = ["--python", "/nonexistent"]  # The run then ends once its cases are read.


@dataclass(frozen=True)
class Cost:
    cpu_s: float  # With children.
    peak_mib: float  # Of the largest process.


def case_of(operators: int, calls: int, salt: int = 0) -> dict[str, Any]:
    names = ["x0", *(f"v{index}" for index in range(operators))]
    body = [
        {"results": [names[index + 1]], "op": ("neg", "abs")[index % 2], "operands": [{"ref": names[index]}]}
        for index in range(operators)
    ]
    return {
        "format": 2,
        "program": {"main": {"name": "f", "parameters": ["x0"], "body": body, "results": [names[-1]]}},
        "options": {"backend": "eager"},
        "history": [
            {"call": {"arguments": [{"tensor": {"shape": [8, 8], "values": [salt + call - k for k in range(16)]}}]}}
            for call in range(calls)
        ],
    }


def cost_of(arguments: list[str], status: int = 0) -> Cost:
    command = [BINARY, *arguments, "--jobs", "1"]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, ending, usage = os.wait4(process.pid, 0)
    if os.waitstatus_to_exitcode(ending) != status:
        raise SystemExit(f"{' '.join(command)} ended with status {os.waitstatus_to_exitcode(ending)}")
    return Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def measure(cases: list[dict[str, Any]], options: list[str], status: int) -> Cost:
    with tempfile.TemporaryDirectory() as folder:
        for index, case in enumerate(cases):
            Path(folder, f"{index}.json").write_text(json.dumps(case))
        cases.clear()  # A child's peak starts at the size of this process.
        return cost_of(["replay", folder, *options], status)


def measure_campaign(corpus: int, copies_of_known_issues: int) -> Cost:
    with tempfile.TemporaryDirectory() as folder:
        campaign = ["fuzz", "--backend", "eager", "--seed", "1", "--out", f"{folder}/out"]
        cost_of([*campaign, "--cases", "1"])
        for index in range(corpus):
            Path(folder, "out", "corpus", f"{index:016x}.json").write_text(json.dumps(case_of(30, 10, index)))
        for copy in range(copies_of_known_issues):
            shutil.copytree(KNOWN_ISSUES, f"{folder}/known/{copy}")
        return cost_of([*campaign, "--cases", "40", "--known", f"{folder}/known"])


MEASUREMENTS: dict[str, Callable[[int], Cost]] = {
    "Replay a case of 30 operators and 10 calls": lambda times: measure([case_of(30 * times, 10 * times)], [], 0),
    "Replay 20 such cases": lambda times: measure([case_of(30, 10, salt) for salt in range(20 * times)], [], 0),
    "Read 500 such cases": lambda times: measure([case_of(30, 10)] * 500 * times, NO_PYTHON, 3),
    "Resume on a corpus of 1,000, with the known issues once more": lambda times: measure_campaign(1000 * times, times),
}


def main() -> int:
    proportional = True
    for name, cost_at in MEASUREMENTS.items():
        usual, tenfold = cost_at(1), cost_at(10)
        print(
            f"{name}: {usual.cpu_s:.2f} CPU s and {usual.peak_mib:.0f} MiB; "
            f"ten times that: {tenfold.cpu_s:.2f} CPU s and {tenfold.peak_mib:.0f} MiB",
            flush=True,
        )
        proportional &= max(tenfold.cpu_s / usual.cpu_s, tenfold.peak_mib / usual.peak_mib) <= MOST_GROWTH
    return 0 if proportional else 1


if __name__ == "__main__":
    sys.exit(main())
