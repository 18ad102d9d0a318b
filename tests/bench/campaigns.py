"""Runs campaigns for the benchmarks, with the binary that `./stalemate bench` has built."""

import itertools
import json
import os
import signal
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

BINARY = os.environ["STALEMATE_BINARY"]


@dataclass
class Campaign:
    folder: Path
    process: subprocess.Popen[bytes]
    started: float  # When the search began, after set-up, on the clock of file times.

    def is_running(self) -> bool:
        return self.process.poll() is None

    def finding_folders(self) -> list[Path]:
        return sorted((file.parent for file in self.folder.glob("findings/[!.]*/finding.json")), key=os.path.getmtime)

    def summary(self) -> dict[str, Any]:
        return read_json(self.folder / "summary.json")


def read_json(file: Path) -> dict[str, Any]:
    content: dict[str, Any] = json.loads(file.read_text())
    return content


def interpolate(points: list[tuple[float, float]], x: float) -> float:
    for (start, low), (end, high) in itertools.pairwise([(0.0, 0.0), *points]):
        if start < x <= end:
            return low + (high - low) * (x - start) / (end - start)
    return points[-1][1]


def agreeing_cases(cases: list[Path], target: list[str]) -> set[Path]:
    if not cases:
        return set()
    command = [BINARY, "replay", "--json", "--jobs", "1", *target, *map(str, cases)]
    replay = subprocess.run(command, capture_output=True, text=True, check=False)
    if replay.returncode > 1:
        raise SystemExit(f"the replay failed:\n{replay.stderr}")
    results = json.loads(replay.stdout.splitlines()[-1])["results"]
    return {Path(result["file"]) for result in results if result["outcome"] == "as_expected"}


def await_search(process: subprocess.Popen[bytes], log: Path) -> None:
    """Returns once the campaign that writes to `log` has ended its set-up."""
    while b"Fuzzing PyTorch" not in log.read_bytes():
        if process.poll() is not None:
            raise SystemExit(f"the campaign did not start. {log} says:\n{log.read_text()}")
        time.sleep(0.1)


@contextmanager
def running_campaign(folder: Path, options: list[str]) -> Iterator[Campaign]:
    """Yields once the search has begun, and stops the campaign on the way out."""
    folder.mkdir(parents=True)
    log = folder / "log.txt"
    with log.open("wb") as output:
        process = subprocess.Popen([BINARY, "fuzz", "--out", str(folder), *options], stdout=output, stderr=output)
    try:
        await_search(process, log)
        yield Campaign(folder, process, time.time())
    finally:
        process.send_signal(signal.SIGTERM)
        process.wait()
