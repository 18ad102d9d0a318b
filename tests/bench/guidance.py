"""Compares guided with blind search, on the compiler's lines covered and on the CPU taken to meet a fault.

It reads the folders that `bench faults --out` kept, one run with --blind and one without.
"""

import argparse
import statistics
from pathlib import Path
from typing import Any

from campaigns import interpolate, read_json

Summary = dict[str, Any]


def search_cpu_s(figures: dict[str, Any]) -> float:
    return float(figures["cpu_s"] - figures["triage_cpu_s"])


def lines_after(summary: Summary, cpu_s: float) -> float:
    return interpolate([(search_cpu_s(sample), sample["lines_covered"]) for sample in summary["timeline"]], cpu_s)


def cpu_to_meet_fault(folder: Path, summary: Summary) -> str:
    if not (folder / "catch.json").exists():
        return f"> {search_cpu_s(summary):.0f}s"
    points = [(sample["elapsed_s"], search_cpu_s(sample)) for sample in summary["timeline"]]
    return f"{interpolate(points, read_json(folder / 'catch.json')['seen_s']):.0f}s"


def main() -> None:
    parser = argparse.ArgumentParser(prog="stalemate bench guidance", description=__doc__)
    parser.add_argument("guided", type=Path)
    parser.add_argument("blind", type=Path)
    options = parser.parse_args()

    ratios = []
    print(
        f"{'fault and seed':<28} {'search CPU':>10} {'lines: guided':>13} {'blind':>6} {'met: guided':>12} {'blind':>7}"
    )
    for guided in sorted(options.guided.iterdir()):
        folders = (guided, options.blind / guided.name)
        if not all((folder / "summary.json").exists() for folder in folders):
            continue
        summaries = [read_json(folder / "summary.json") for folder in folders]
        cpu_s = min(map(search_cpu_s, summaries))
        lines = [lines_after(summary, cpu_s) for summary in summaries]
        met = [cpu_to_meet_fault(folder, summary) for folder, summary in zip(folders, summaries, strict=True)]
        ratios.append(lines[0] / lines[1])
        print(f"{guided.name:<28} {cpu_s:9.0f}s {lines[0]:13.0f} {lines[1]:6.0f} {met[0]:>12} {met[1]:>7}")
    if not ratios:
        raise SystemExit("the two folders have no campaign in common")
    print(f"Guided search covers {statistics.geometric_mean(ratios):.3f} times the lines of blind search.")


if __name__ == "__main__":
    main()
