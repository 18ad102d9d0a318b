"""Compares guided with blind search on the causes that default campaigns find for the same CPU, triage included.

Other options go to `fuzz`.
"""

import argparse
import time
from pathlib import Path

from campaigns import read_json, running_campaign

SEARCHES = {"guided": [], "blind": ["--blind"]}


def count_causes(folder: Path, options: list[str], cpu_s: float) -> int:
    with running_campaign(folder, options) as campaign:
        while campaign.is_running() and campaign.summary()["cpu_s"] < cpu_s:
            time.sleep(0.5)
    # A divergence that the end of the campaign left unreduced has no cause yet.
    findings = [read_json(each / "finding.json") for each in campaign.finding_folders()]
    causes = [finding for finding in findings if finding["minimal"]]
    known = sum(bool(finding.get("known")) for finding in causes)
    summary = campaign.summary()
    figures = {key: round(summary[key]) for key in ("cpu_s", "triage_cpu_s", "cases", "divergences", "untriaged")}
    print(f"{folder.name}: {len(causes)} causes, {known} of them known; {figures}", flush=True)
    return len(causes)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, required=True, help="a new folder for the campaigns")
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3])
    parser.add_argument("--cpu-minutes", type=float, default=10)
    arguments, for_fuzz = parser.parse_known_args()

    totals = dict.fromkeys(SEARCHES, 0)
    for seed in arguments.seeds:
        for search, options in SEARCHES.items():
            folder = arguments.out / f"{search}-{seed}"
            words = ["--seed", str(seed), *options, *for_fuzz]
            totals[search] += count_causes(folder, words, arguments.cpu_minutes * 60)
    print(f"guided {totals['guided']}, blind {totals['blind']}: {totals['guided'] / totals['blind']:.2f} times as many")


if __name__ == "__main__":
    main()
