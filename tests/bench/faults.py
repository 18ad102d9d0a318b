"""Measures how long `stalemate fuzz` takes to report each planted fault.

Each finding that is no known issue is replayed without the fault, and one that then agrees has caught it.
The replays run beside the campaign and take some of its CPU, so the times err on the long side.
"""

import argparse
import json
import tempfile
import time
from dataclasses import asdict, dataclass
from pathlib import Path

from campaigns import Campaign, agreeing_cases, interpolate, read_json, running_campaign

# Each round of replays starts PyTorch anew, which costs several seconds.
REPLAY_EVERY_S = 30


@dataclass
class Catch:
    seen_s: float
    reported_s: float
    cpu_s: float  # Until it was reported. Unlike the times, it holds on a busy machine too.
    layer: str
    signature: str


def agree_without_fault(folders: list[Path], target: list[str]) -> list[Path]:
    agreeing = agreeing_cases([folder / "case.json" for folder in folders], target)
    return [folder for folder in folders if folder / "case.json" in agreeing]


def await_catch(campaign: Campaign, target: list[str]) -> Catch | None:
    checked: set[Path] = set()
    replayed = 0.0
    while True:
        running = campaign.is_running()
        unchecked = (folder for folder in campaign.finding_folders() if folder not in checked)
        fresh = [folder for folder in unchecked if not read_json(folder / "finding.json").get("known")]
        if fresh and (not running or time.time() - replayed >= REPLAY_EVERY_S):
            checked.update(fresh)
            caught = agree_without_fault(fresh, target)
            replayed = time.time()
            if caught:
                file = caught[0] / "finding.json"
                finding = read_json(file)
                reported_s = file.stat().st_mtime - campaign.started
                timeline = [(sample["elapsed_s"], sample["cpu_s"]) for sample in campaign.summary()["timeline"]]
                cpu_s = interpolate(timeline, reported_s)
                return Catch(finding["first_seen_s"], reported_s, cpu_s, finding["layer"], finding["signature"])
        if not running:
            return None
        time.sleep(1)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="stalemate bench faults", description=__doc__)
    parser.add_argument("faults", nargs="*", type=Path, help="files that plant a fault (default: tests/bench/faults)")
    parser.add_argument("--seeds", nargs="+", help="one campaign for each (default: a fault's place in the list)")
    parser.add_argument("--time", default="5m", help="the most that a campaign may take")
    parser.add_argument("--torch", help="the PyTorch version")
    parser.add_argument("--jobs", help="busy cores (default: all)")
    parser.add_argument("--blind", action="store_true", help="generate without guidance")
    parser.add_argument("--out", type=Path, help="keep the campaigns in this folder")
    return parser.parse_args()


def main() -> int:
    options = parse_options()
    faults = options.faults or sorted(Path(__file__).with_name("faults").glob("*.py"))
    target = ["--torch", options.torch] if options.torch else []
    search = ["--time", options.time, *(["--jobs", options.jobs] if options.jobs else []), *["--blind"] * options.blind]
    missed = 0
    print(f"{'fault':<26} {'seed':>4} {'seen':>6} {'reported':>8} {'CPU':>6}  {'layer':<18} finding")
    with tempfile.TemporaryDirectory() as scratch:
        for number, fault in enumerate(faults, start=1):
            for seed in options.seeds or [str(number)]:
                folder = (options.out or Path(scratch)) / f"{fault.stem}-{seed}"
                with running_campaign(folder, [*target, *search, "--seed", seed, "--import", str(fault)]) as campaign:
                    catch = await_catch(campaign, target)
                missed += catch is None
                result = "missed"
                if catch:
                    (folder / "catch.json").write_text(json.dumps(asdict(catch)))
                    times = f"{catch.seen_s:5.0f}s {catch.reported_s:7.0f}s {catch.cpu_s:5.0f}s"
                    result = f"{times}  {catch.layer:<18} {catch.signature}"
                print(f"{fault.stem:<26} {seed:>4} {result}", flush=True)
    return 1 if missed else 0


if __name__ == "__main__":
    raise SystemExit(main())
