"""Lists which of the written known issues some campaigns found unaided.

With no folders, it first runs one campaign on each PyTorch version, side by side on a core each.
"""

import argparse
import tempfile
from contextlib import ExitStack
from pathlib import Path

from campaigns import read_json, running_campaign

REGRESSIONS = Path(__file__).parents[2] / "corpus" / "regressions"
VERSIONS = ("2.10.0", "2.14.1")


def run_campaigns(parent: Path, options: list[str]) -> list[Path]:
    with ExitStack() as stack:
        campaigns = [
            stack.enter_context(running_campaign(parent / version, ["--torch", version, "--jobs", "1", *options]))
            for version in VERSIONS
        ]
        for campaign in campaigns:
            campaign.process.wait()
    return [campaign.folder for campaign in campaigns]


def print_hits(folders: list[Path]) -> None:
    findings = [read_json(file) for folder in folders for file in sorted(folder.glob("findings/[!.]*/finding.json"))]
    cases = {file.stem: read_json(file) for file in sorted(REGRESSIONS.glob("*.json"))}
    issues = {name: case["issue"] for name, case in cases.items() if case.get("origin") == "written"}
    found = 0
    for name, issue in issues.items():
        sightings = [
            f"{finding['target']['torch_version']} at {finding['first_seen_s']:.0f} s"
            for finding in findings
            if (finding.get("known") or {}).get("title") == issue["title"]
        ]
        found += bool(sightings)
        print(f"{name:<32} {', '.join(sightings) or 'missed'}")
    print(f"{found} of {len(issues)} were found.")


def main() -> None:
    parser = argparse.ArgumentParser(prog="stalemate bench rediscovery", description=__doc__)
    parser.add_argument("folders", nargs="*", type=Path, help="campaigns that have been run, with no --seeds")
    parser.add_argument("--seed", default="1")
    parser.add_argument("--time", default="30m", help="for each campaign")
    parser.add_argument("--out", type=Path, help="keep the campaigns in this folder")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        search = ["--seed", options.seed, "--time", options.time]
        print_hits(options.folders or run_campaigns(options.out or Path(scratch), search))


if __name__ == "__main__":
    main()
