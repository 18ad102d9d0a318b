"""Compares guided with blind search, on the compiler's lines covered and on the CPU taken to meet each planted fault.

Every campaign has all the faults of tests/bench/faults imported, and the same CPU for its search. It has met a fault
with the first of its divergent cases that diverges under that fault alone and agrees without it.
"""

import argparse
import json
import math
import statistics
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from campaigns import agreeing_cases, interpolate, read_json, running_campaign

Json = dict[str, Any]

FAULTS = sorted(Path(__file__).with_name("faults").glob("*.py"))
SEARCHES = ("guided", "blind")


def compiles_with(*words: str) -> Callable[[Json], bool]:
    def accept(case: Json) -> bool:
        backend = case.get("options", {}).get("backend", "inductor")
        return backend == "inductor" and any(word in json.dumps(case) for word in words)

    return accept


def changes_shapes(case: Json) -> bool:
    def shapes_in(node: Any) -> list[Any]:
        if isinstance(node, dict):
            return [node["shape"]] if "shape" in node else shapes_in(list(node.values()))
        return [shape for child in node for shape in shapes_in(child)] if isinstance(node, list) else []

    return len({str(shapes) for step in case["history"] if (shapes := shapes_in(step))}) > 1


# What a case needs in order to meet a fault. Only those are replayed under it, and all are under a fault with no entry.
NEEDS: dict[str, Callable[[Json], bool]] = {
    "backward_softplus": compiles_with("softplus"),
    "guard_global_tensors": lambda case: "shape" in json.dumps(case["program"].get("slots")),
    "guard_symbolic_shapes": changes_shapes,
    "kernel_round_ties": compiles_with('"round'),
    "kernel_vector_xor": compiles_with("xor"),
    "key_default_dtype": compiles_with("default_dtype"),
    "key_grad_mode": compiles_with("grad_mode", "inference_mode"),
    "lowering_cumprod": compiles_with("cumprod"),
}


@dataclass
class Sighting:
    campaign: Path
    cpu_s: float
    case: Path


def search_cpu_s(figures: Json) -> float:
    return float(figures["cpu_s"] - figures["triage_cpu_s"])


def run_campaign(folder: Path, options: list[str], cpu_s: float) -> None:
    """Copies each divergent case to met/, since the campaign keeps it only until triage has settled it."""
    imports = [word for fault in FAULTS for word in ("--import", str(fault))]
    with running_campaign(folder, [*options, *imports, "--time", "24h"]) as campaign:
        (folder / "met").mkdir()
        used_s = 0.0
        while campaign.is_running() and used_s < cpu_s:
            time.sleep(0.5)
            with suppress(FileNotFoundError):
                used_s = search_cpu_s(campaign.summary())
            for file in folder.glob("waiting/*.suspect"):
                with suppress(FileNotFoundError):
                    if not any(folder.glob(f"met/*-{file.stem}.json")):
                        (folder / "met" / f"{used_s:.1f}-{file.stem}.json").write_text(read_json(file)["case"])


def sightings_in(folder: Path) -> list[Sighting]:
    sightings = [Sighting(folder, float(file.name.split("-")[0]), file) for file in folder.glob("met/*.json")]
    return sorted(sightings, key=lambda sighting: sighting.cpu_s)


def cpu_to_meet(folders: list[Path]) -> dict[tuple[Path, Path], float]:
    """By campaign and fault. A replay takes seconds to start, so each serves all the campaigns."""
    sightings = [sighting for folder in folders for sighting in sightings_in(folder)]
    divergent: list[tuple[Path, Sighting]] = []
    for fault in FAULTS:
        needs = NEEDS.get(fault.stem)
        suspects = [sighting for sighting in sightings if needs is None or needs(read_json(sighting.case))]
        agreeing = agreeing_cases([sighting.case for sighting in suspects], ["--import", str(fault)])
        divergent += [(fault, sighting) for sighting in suspects if sighting.case not in agreeing]
    innocent = agreeing_cases(sorted({sighting.case for _, sighting in divergent}), [])
    return {
        (sighting.campaign, fault): sighting.cpu_s
        for fault, sighting in reversed(divergent)
        if sighting.case in innocent
    }


def lines_after(folder: Path, cpu_s: float) -> float:
    timeline = read_json(folder / "summary.json")["timeline"]
    return interpolate([(search_cpu_s(sample), sample["lines_covered"]) for sample in timeline], cpu_s)


def print_row(title: str, figures: list[float]) -> None:
    print(f"{title:<24}" + "".join(f"{figure:12.0f}" if figure < math.inf else f"{'-':>12}" for figure in figures))


def main() -> None:
    parser = argparse.ArgumentParser(prog="stalemate bench guidance", description=__doc__)
    parser.add_argument("out", type=Path, help="keeps the campaigns. One that is already there is not run again")
    parser.add_argument("--seeds", nargs="+", default=["1", "2", "3"], help="one campaign of each search for each")
    parser.add_argument("--cpu", type=float, default=180, help="CPU seconds for a campaign, with triage left out")
    parser.add_argument("--jobs", default="1", help="busy cores")
    options = parser.parse_args()

    folders = {(search, seed): options.out / f"{search}-{seed}" for seed in options.seeds for search in SEARCHES}
    for (search, seed), folder in folders.items():
        if not folder.exists():
            flags = ["--seed", seed, "--jobs", options.jobs, *["--blind"] * (search == "blind")]
            run_campaign(folder, flags, options.cpu)

    columns = [folders[search, seed] for search in SEARCHES for seed in options.seeds]
    print(f"{'':<24}" + "".join(f"{folder.name:>12}" for folder in columns))
    for cpu_s in (options.cpu / 3, options.cpu * 2 / 3, options.cpu):
        print_row(f"lines after {cpu_s:.0f} s", [lines_after(folder, cpu_s) for folder in columns])
    met = cpu_to_meet(columns)
    for fault in FAULTS:
        print_row(fault.stem, [met.get((folder, fault), math.inf) for folder in columns])
    guided, blind = (
        statistics.geometric_mean(lines_after(folders[search, seed], options.cpu) for seed in options.seeds)
        for search in SEARCHES
    )
    print(f"Guided search covers {guided / blind:.3f} times the lines of blind search.")


if __name__ == "__main__":
    main()
