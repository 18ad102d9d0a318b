"""Compares guided with blind search on the lines of PyTorch's compiler that they cover for the same CPU.

For the time that each takes to catch a planted fault, run `bench faults` with and without --blind.
"""

import argparse
import itertools
import statistics
import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from campaigns import running_campaign

MODES = {"guided": [], "blind": ["--blind"]}


def search_cpu_s(figures: dict[str, Any]) -> float:
    return float(figures["cpu_s"] - figures["triage_cpu_s"])


def lines_after(summary: dict[str, Any], cpu_s: float) -> float:
    points: list[tuple[float, float]] = [(0, 0)]
    points += [(search_cpu_s(sample), sample["lines_covered"]) for sample in summary["timeline"]]
    for (start, lines), (end, later_lines) in itertools.pairwise(points):
        if start < cpu_s <= end:
            return lines + (later_lines - lines) * (cpu_s - start) / (end - start)
    return points[-1][1]


def run_pair(folder: Path, options: list[str]) -> dict[str, dict[str, Any]]:
    """Runs both at once, on a core each, so that they meet the same machine."""
    with ExitStack() as stack:
        campaigns = {
            mode: stack.enter_context(running_campaign(folder / mode, ["--jobs", "1", *options, *flags]))
            for mode, flags in MODES.items()
        }
        for campaign in campaigns.values():
            campaign.process.wait()
    return {mode: campaign.summary() for mode, campaign in campaigns.items()}


def main() -> None:
    parser = argparse.ArgumentParser(prog="stalemate bench guidance", description=__doc__)
    parser.add_argument("--seeds", nargs="+", default=["1", "2", "3"])
    parser.add_argument("--time", default="5m", help="for each campaign")
    options = parser.parse_args()

    ratios = []
    print(f"{'seed':>4} {'search CPU':>10} {'guided':>8} {'blind':>8}")
    with tempfile.TemporaryDirectory() as scratch:
        for seed in options.seeds:
            summaries = run_pair(Path(scratch) / seed, ["--seed", seed, "--time", options.time])
            cpu_s = min(search_cpu_s(summary) for summary in summaries.values())
            guided, blind = (lines_after(summaries[mode], cpu_s) for mode in MODES)
            ratios.append(guided / blind)
            print(f"{seed:>4} {cpu_s:9.0f}s {guided:8.0f} {blind:8.0f}", flush=True)
    print(f"Guided search covers {statistics.mean(ratios):.3f} times the lines of blind search.")


if __name__ == "__main__":
    main()
