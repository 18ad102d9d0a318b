"""Mutation testing of PyTorch: how soon a default campaign reports faults that are drawn from the target's own tables.

Each seed plants ten faults in one campaign. A finding has caught a fault if it is called new, agrees without the
faults, and diverges with that one. Tune the search on seeds below 202, and report on others.
"""

import argparse
import itertools
import json
import random
import subprocess
import tempfile
import time
from collections import Counter
from pathlib import Path

from campaigns import BINARY, agreeing_cases, interpolate, read_json, running_campaign

PLANTING = (Path(__file__).with_name("mutation") / "planting.py").read_text()
KINDS = ["lowering"] * 3 + ["decomposition"] * 2 + ["backward", "kernel", "guard", "key", "builtin"]
# Each fault is planted in two of five replays, and no two faults in the same two.
REPLAYS_OF_FAULT = list(itertools.combinations(range(5), 2))


def import_options(file: Path, faults: list[str]) -> list[str]:
    file.write_text(f"{PLANTING}\n\nplant({faults!r})\n")
    return ["--import", str(file)]


def list_faults(target: list[str]) -> dict[str, str]:
    report = subprocess.run([BINARY, "doctor", *target], capture_output=True, text=True, check=True).stdout
    python = next(line.split(maxsplit=1)[1] for line in report.splitlines() if line.startswith("Interpreter"))
    with tempfile.NamedTemporaryFile("w", suffix=".py") as script:
        print(f"{PLANTING}\nprint_faults()", file=script, flush=True)
        faults: dict[str, str] = json.loads(subprocess.check_output([python, script.name]))
    return faults


def draw_faults(listed: dict[str, str], seed: int, left_out: Counter[str]) -> list[str]:
    rng = random.Random(seed)
    drawn: list[str] = []
    for kind in KINDS:
        places = {name.split("/")[1] for name in drawn}
        names = [name for name in listed if name.startswith(f"{kind}/") and name.split("/")[1] not in places]
        while reason := listed[name := rng.choice(names)]:
            left_out[reason] += 1
        drawn.append(name)
    return drawn


def new_findings(folder: Path, options: list[str], cpu_s: float) -> dict[Path, float]:
    """The case of each, with the CPU seconds until it was reported."""
    with running_campaign(folder, options) as campaign:
        while campaign.is_running() and campaign.summary()["cpu_s"] < cpu_s:
            time.sleep(1)
    timeline = [(sample["elapsed_s"], sample["cpu_s"]) for sample in campaign.summary()["timeline"]]
    findings = {each / "case.json": read_json(each / "finding.json") for each in campaign.finding_folders()}
    return {
        case: interpolate(timeline, case.stat().st_mtime - campaign.started)
        for case, finding in findings.items()
        if not finding.get("known") and finding.get("needs_imports") is not False
    }


def attribute(cases: list[Path], faults: list[str], folder: Path, target: list[str]) -> dict[str, list[Path]]:
    """The cases that each fault alone makes diverge."""

    def diverging(among: list[Path], planted: list[str]) -> set[Path]:
        return set(among) - agreeing_cases(among, [*target, *import_options(folder / "some_faults.py", planted)])

    replays_of = dict(zip(faults, map(set, REPLAYS_OF_FAULT), strict=False))
    shown = [diverging(cases, [each for each in faults if replay in replays_of[each]]) for replay in range(5)]
    seen_in = {case: {replay for replay in range(5) if case in shown[replay]} for case in cases}
    catches = {}
    for fault, replays in replays_of.items():
        # A case that shows in further replays has several faults to it, or none.
        doubtful = [case for case in cases if replays < seen_in[case]]
        own = diverging(doubtful, [fault])
        catches[fault] = [case for case in cases if replays == seen_in[case]] + list(own - diverging(list(own), []))
    return catches


def passes_conform(fault: str, folder: Path, target: list[str]) -> bool:
    """Whether the operator's own cells of `conform` exist and all pass. Some other program may still show the fault."""
    table, _, op = fault.split("/")[1].partition(":")
    if table not in ("lowering", "decomposition"):
        return False
    selection = ["--ops", op, "--knobs", "none", "--out", str(folder / "conform"), "--jobs", "1"]
    command = [BINARY, "conform", *target, *selection, *import_options(folder / "some_faults.py", [fault])]
    return subprocess.run(command, capture_output=True, check=False).returncode == 0


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="stalemate bench mutants", description=__doc__)
    parser.add_argument("--seeds", nargs="+", type=int, default=[202, 203, 204, 205], help="one campaign for each")
    parser.add_argument("--cpu", type=float, default=1800, help="the CPU seconds of each campaign")
    parser.add_argument("--torch", help="the PyTorch version")
    parser.add_argument("--jobs", help="busy cores (default: all)")
    parser.add_argument("--faults", nargs="+", help="plant these, at most ten, in place of drawn ones")
    parser.add_argument("--list", action="store_true", help="print the faults, and run nothing")
    parser.add_argument("--out", type=Path, help="keep the campaigns in this folder")
    options = parser.parse_args()
    if len(options.faults or ()) > len(REPLAYS_OF_FAULT):
        parser.error(f"one campaign takes at most {len(REPLAYS_OF_FAULT)} faults")
    return options


def measure(faults: list[str], folder: Path, seed: int, options: argparse.Namespace) -> dict[str, float | None]:
    """The CPU seconds until each fault was reported, or None. A miss that `conform` cannot show has no entry."""
    target = ["--torch", options.torch] if options.torch else []
    folder.mkdir(parents=True)
    search = ["--seed", str(seed), *(["--jobs", options.jobs] if options.jobs else [])]
    planted = import_options(folder / "faults.py", faults)
    reported = new_findings(folder / "campaign", [*target, *search, *planted], options.cpu)
    times: dict[str, float | None] = {}
    for fault, cases in attribute(list(reported), faults, folder, target).items():
        first = min(cases, key=reported.__getitem__, default=None)
        if first is None and passes_conform(fault, folder, target):
            print(f"{seed:>4} missed  {fault}  (conform passes too)", flush=True)
            continue
        times[fault] = reported[first] if first else None
        result = f"{reported[first]:5.0f}s" if first else "missed"
        signature = read_json(first.with_name("finding.json"))["signature"] if first else ""
        print(f"{seed:>4} {result}  {fault}  {signature}", flush=True)
    return times


def main() -> int:
    options = parse_options()
    listed = list_faults(["--torch", options.torch] if options.torch else [])
    left_out: Counter[str] = Counter()
    times: list[float | None] = []
    unshown = 0
    with tempfile.TemporaryDirectory() as scratch:
        for seed in options.seeds:
            faults = options.faults or draw_faults(listed, seed, left_out)
            if options.list:
                print(*(f"{seed:>4} {fault}" for fault in faults), sep="\n")
                continue
            measured = measure(faults, (options.out or Path(scratch)) / str(seed), seed, options)
            unshown += len(faults) - len(measured)
            times += measured.values()
    for reason, count in left_out.most_common():
        print(f"Left out, since {reason}: {count}")
    for limit in [each for each in (150, 300, 600, 1200) if each < options.cpu] + [options.cpu] if times else []:
        caught = sum(each is not None and each <= limit for each in times)
        print(f"Within {limit:.0f} CPU seconds: {caught} of {len(times) + unshown}")
    if unshown:
        print(f"Of the misses, {unshown} pass their operator's cells of conform, and may show in no program")
    return 0


if __name__ == "__main__":
    raise SystemExit(main())
