"""Runs a long campaign, kills it at random moments, and checks what it leaves and how much it holds.

Other options go to `stalemate fuzz`. It exits 1 if a process outlives a kill, a finding is damaged, or memory or disk
grows in the second half. The cache folder is the usual one, so other runs on the machine show in its size.
"""

import argparse
import csv
import json
import os
import random
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from campaigns import BINARY, await_search, read_json

FINDING_FILES = {"case.json", "finding.json", "issue.md", "repro.py"}
MARKER = "STALEMATE_ENDURANCE"  # Every process of the campaign inherits it, whichever session it moves to.
MB = 1 << 20

SAMPLE_EVERY_S = 5
GRACE_S = 5  # For the keeper to end the worker and remove its folder.
LEVEL = 0.10  # The most that the last quarter's mean may exceed the third's.


@dataclass
class Sample:
    campaign_s: float
    run: int
    memory: float  # Proportional set size, so that pages which forks share count once. All in MB.
    own_memory: float
    campaign_folder: float
    temporary_folder: float
    caches: float

    @property
    def disk(self) -> float:
        return self.campaign_folder + self.temporary_folder + self.caches


def seconds_in(text: str) -> float:
    if not re.fullmatch(r"(\d+(\.\d+)?[dhms])+", text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a time such as 90s or 1h")
    units = {"d": 86400, "h": 3600, "m": 60, "s": 1}
    return sum(float(amount) * units[unit] for amount, unit in re.findall(r"([\d.]+)([dhms])", text))


def cache_folder() -> Path:
    usual = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "stalemate"
    return Path(os.environ.get("STALEMATE_CACHE") or usual)


def disk_use(*folders: Path) -> float:
    blocks = 0
    for folder in folders:
        for parent, _, names in os.walk(folder):
            for name in [*names, "."]:
                with suppress(OSError):
                    blocks += os.lstat(os.path.join(parent, name)).st_blocks
    return blocks * 512 / MB


def memory_of(pid: int) -> float:
    with suppress(OSError):
        if match := re.search(r"^Pss:\s*(\d+) kB", Path(f"/proc/{pid}/smaps_rollup").read_text(), re.MULTILINE):
            return int(match[1]) / 1024
    return 0


class Endurance:
    def __init__(self, out: Path, options: list[str]) -> None:
        self.out, self.folder, self.temporary = out, out / "campaign", out / "tmp"
        self.options = options
        self.samples: list[Sample] = []
        self.findings: dict[str, dict[str, bytes]] = {}
        self.failures: list[str] = []
        self.campaign_s = 0.0
        self.temporary.mkdir(parents=True)

    def processes(self) -> Iterator[int]:
        marker = os.fsencode(f"{MARKER}={self.out}")
        for entry in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                if marker in (entry / "environ").read_bytes().split(b"\0"):
                    yield int(entry.name)

    def start(self, run: int, limit: list[str]) -> subprocess.Popen[bytes]:
        """Returns once the search has begun."""
        log = self.out / f"run-{run}.log"
        environment = {**os.environ, MARKER: str(self.out), "TMPDIR": str(self.temporary)}
        command = [BINARY, "fuzz", "--out", str(self.folder), *self.options, *limit]
        with log.open("wb") as output:
            process = subprocess.Popen(command, stdout=output, stderr=output, env=environment)
        await_search(process, log)
        return process

    def run(self, run: int, until_s: float, kill: bool) -> None:
        launched = time.monotonic()
        process = self.start(run, [] if kill else ["--time", f"{max(until_s - self.campaign_s, 1):.1f}s"])
        set_up_s = time.monotonic() - launched
        origin = time.monotonic() - self.campaign_s
        try:
            while process.poll() is None and (left_s := until_s - self.campaign_s) > 0:
                self.sample(run, process.pid)
                self.check_findings()
                with suppress(subprocess.TimeoutExpired):
                    process.wait(min(left_s, SAMPLE_EVERY_S))
                self.campaign_s = time.monotonic() - origin
            if process.poll() is not None if kill else process.wait() != 0:
                self.failures.append(f"run {run} ended by itself, with status {process.returncode}")
        finally:
            process.kill()
            process.wait()
        gone_s = self.check_nothing_is_left(run)
        self.check_findings()
        print(
            f"Run {run}: set-up {set_up_s:.1f} s, {'killed' if kill else 'ended'} at {self.campaign_s:.0f} s, "
            f"cleared up after {gone_s:.1f} s, {len(self.findings)} findings",
            flush=True,
        )

    def sample(self, run: int, pid: int) -> None:
        caches = disk_use(cache_folder() / "warm", cache_folder() / "reproducers")
        memory = sum(map(memory_of, self.processes()))
        folders = disk_use(self.folder), disk_use(self.temporary)
        self.samples.append(Sample(round(self.campaign_s, 1), run, memory, memory_of(pid), *folders, caches))

    def check_nothing_is_left(self, run: int) -> float:
        ended = time.monotonic()
        while (survivors := list(self.processes())) and time.monotonic() - ended < GRACE_S:
            time.sleep(0.05)
        if survivors:
            self.failures.append(f"processes {survivors} outlived run {run}")
        if litter := sorted(path.name for path in self.temporary.iterdir()):
            self.failures.append(f"run {run} left {litter} in the temporary folder")
        return time.monotonic() - ended

    def check_findings(self) -> None:
        now = {
            folder.name: {file.name: file.read_bytes() for file in folder.iterdir()}
            for folder in self.folder.glob("findings/*")
        }
        self.failures += [
            f"{name} was changed or lost" for name, files in self.findings.items() if now.get(name) != files
        ]
        for name in now.keys() - self.findings.keys():
            if now[name].keys() != FINDING_FILES or not all(now[name].values()):
                self.failures.append(f"{name} is incomplete")
            else:
                json.loads(now[name]["case.json"])
                json.loads(now[name]["finding.json"])
        self.findings = now


def mean_of(samples: list[Sample], figure: str, start_s: float, end_s: float) -> float:
    values = [getattr(sample, figure) for sample in samples if start_s <= sample.campaign_s < end_s]
    return statistics.fmean(values) if values else float("nan")


def report(endurance: Endurance, total_s: float) -> None:
    samples = endurance.samples
    print(f"\n{'Mean MB in quarter':<20}{1:>8}{2:>8}{3:>8}{4:>8}{'peak':>8}")
    for figure in ("memory", "own_memory", "disk", "campaign_folder", "temporary_folder", "caches"):
        means = [mean_of(samples, figure, total_s * index / 4, total_s * (index + 1) / 4) for index in range(4)]
        peak = max(getattr(sample, figure) for sample in samples)
        row = f"{figure.replace('_', ' '):<20}" + "".join(f"{value:8.1f}" for value in [*means, peak])
        if figure in ("memory", "disk"):
            growth = means[3] / means[2] - 1
            row += f"  {growth:+.1%} in the second half: {'level' if growth <= LEVEL else 'NOT LEVEL'}"
            if not growth <= LEVEL:
                endurance.failures.append(f"{figure} is not level")
        print(row)

    # A kill resets memory, so a leak shows only within one run.
    run = statistics.mode(sample.run for sample in samples)
    longest = [sample for sample in samples if sample.run == run]
    start_s, length_s = longest[0].campaign_s, longest[-1].campaign_s - longest[0].campaign_s
    print(f"\nThe longest run lasted {length_s:.0f} s. From its third quarter to its last:")
    for figure in ("memory", "own_memory"):
        third, last = (
            mean_of(longest, figure, start_s + length_s * at, start_s + length_s * (at + 0.25)) for at in (0.5, 0.75)
        )
        print(f"  {figure.replace('_', ' ')} went from {third:.1f} to {last:.1f} MB")

    summary = read_json(endurance.folder / "summary.json")
    print(f"\n{summary['cases']} cases, {summary['corpus']} in the corpus, {summary['waiting']} waiting for triage")
    if summary["findings"] != len(endurance.findings):
        endurance.failures.append(f"the summary counts {summary['findings']} findings of {len(endurance.findings)}")
    if drafts := list(endurance.folder.rglob(".draft-*")):
        endurance.failures.append(f"drafts are left: {drafts}")


def main() -> int:
    parser = argparse.ArgumentParser(prog="stalemate bench endurance", description=__doc__, allow_abbrev=False)
    parser.add_argument("--time", type=seconds_in, default=3600, help="campaign time in all, without set-up (1h)")
    parser.add_argument("--kills", type=int, default=5)
    parser.add_argument("--out", type=Path, help="a new folder for the campaign, its logs and samples.csv")
    arguments, options = parser.parse_known_args()
    out = (arguments.out or Path(tempfile.mkdtemp(prefix="endurance-"))).resolve()
    if out.exists() and any(out.iterdir()):
        parser.error(f"{out} is not empty")

    endurance = Endurance(out, options)
    moments = sorted(random.uniform(0, arguments.time) for _ in range(arguments.kills))
    print(f"In {out}, with kills at {', '.join(f'{moment:.0f}' for moment in moments)} s", flush=True)
    for run, moment in enumerate([*moments, arguments.time]):
        endurance.run(run, moment, kill=run < len(moments))

    with (out / "samples.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, asdict(endurance.samples[0]).keys())
        writer.writeheader()
        writer.writerows(map(asdict, endurance.samples))
    report(endurance, arguments.time)
    print(
        "\n".join(f"FAILED: {failure}" for failure in endurance.failures)
        or f"All {len(endurance.findings)} findings are intact"
    )
    return 1 if endurance.failures else 0


if __name__ == "__main__":
    sys.exit(main())
