"""Rewrites the lists in docs/bugs.md from corpus/regressions/ and the judgements in bugs.toml.

With --check it writes nothing, and fails if the page is out of date.
"""

import argparse
import json
import re
import sys
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tomllib

ROOT = Path(__file__).resolve().parents[2]
CASES = "corpus/regressions"
PAGE = "docs/bugs.md"
JUDGEMENTS = "tests/manual/bugs.toml"
OPENING = "<!-- `./stalemate docs` writes this list of {}. -->\n"
CLOSING = "<!-- End of the list. -->\n"

# The versions on which the cases were measured, oldest first.
VERSIONS = ("2.10.0", "2.13.0", "2.14.1")
SEVERITIES = ("silent", "loud", "minor")
# As in docs/oracles.md. Every other kind is silent.
SEVERITY_OF_KIND = {"exception": "loud", "crash": "loud", "hang": "loud", "strides": "minor", "missed-error": "minor"}

Case = dict[str, Any]


class InputError(Exception):
    pass


@dataclass(frozen=True)
class Judgement:
    """What the cases of an issue cannot say. bugs.toml explains each field."""

    found: str = ""
    met_on_oldest: bool = False
    corner: bool = False
    not_counted: str = ""
    note: str = ""
    upstream_note: str = ""


@dataclass(frozen=True)
class Issue:
    title: str
    judgement: Judgement
    name: str = ""  # Of the case that stands for it, if one is stored.
    severity: str = ""  # On the newest version. Empty if it is fixed there.
    layer: str = ""
    stale: bool = False
    area: str = "tensor"
    shows_on: str = ""
    regression: bool = False
    upstream: str = ""
    searched: bool = True
    written: bool = False
    found: bool = True
    intended: bool = False


def kind_on(case: Case, version: str) -> str | None:
    """How the case is expected to diverge. The first range that covers the version applies."""

    def number(text: str) -> list[int]:
        return [int(part) for part in text.split(".")]

    for expected in case["expectations"]:
        if number(expected.get("since", version)) <= number(version) <= number(expected.get("until", version)):
            return str(expected["diverges"])
    return None


def needs(case: Case, key: str, value: str) -> bool:
    return any(need.get(key) == value for cause in case["issue"]["causes"] for need in cause["needs"])


def issue_of(forms: dict[str, Case], judgements: dict[str, Judgement]) -> Issue:
    judged = sorted(forms.keys() & judgements.keys())
    if len(judged) > 1:
        raise InputError(f"{JUDGEMENTS} names {' and '.join(judged)}, which are forms of one issue")
    name = judged[0] if judged else min(forms, key=lambda each: (len(each), each))
    judgement = judgements.get(name, Judgement())
    cases = [forms[name], *(case for each, case in forms.items() if each != name)]
    causes = [cause for case in cases for cause in case["issue"]["causes"]]
    severities = {SEVERITY_OF_KIND.get(kind, "silent") for case in cases if (kind := kind_on(case, VERSIONS[-1]))}
    versions = [version for version in VERSIONS if any(kind_on(case, version) for case in cases)]
    area, shows_on = "tensor", "all three" if len(versions) == len(VERSIONS) else ", ".join(versions)
    if all(needs(case, "name", "triton") for case in cases):
        area, shows_on = "triton", f"{VERSIONS[-1]}, interpreted"
    elif all(needs(case, "kind", "python") for case in cases):
        area = "python"
    return Issue(
        title=cases[0]["issue"]["title"],
        judgement=judgement,
        name=name,
        severity=min(severities, key=SEVERITIES.index, default=""),
        layer=causes[0]["layer"],
        stale=any(cause.get("stale") for cause in causes),
        area=area,
        shows_on=shows_on,
        regression=len(versions) < len(VERSIONS) and bool(severities),
        upstream=next((case["issue"]["upstream"] for case in cases if "upstream" in case["issue"]), ""),
        searched=bool(judged),
        written=cases[0].get("origin") == "written",
        found=bool(judgement.found) or any(case.get("origin") != "written" for case in cases),
        intended=any(case["issue"].get("intended") for case in cases),
    )


def judgement_of(name: str, fields: dict[str, Any]) -> Judgement:
    if unknown := sorted(fields.keys() - vars(Judgement()).keys()):
        raise InputError(f"{JUDGEMENTS} gives {name} the unknown key {unknown[0]}")
    if fields.get("found", "campaign") not in ("campaign", "conform"):
        raise InputError(f'{JUDGEMENTS} must give {name} found = "campaign" or "conform"')
    return Judgement(**fields)


def read_issues() -> list[Issue]:
    side = tomllib.loads((ROOT / JUDGEMENTS).read_text(encoding="utf-8"))
    judgements = {name: judgement_of(name, fields) for name, fields in side["cases"].items()}
    cases = {file.stem: json.loads(file.read_text(encoding="utf-8")) for file in sorted((ROOT / CASES).glob("*.json"))}
    if missing := sorted(judgements.keys() - cases.keys()):
        raise InputError(f"{JUDGEMENTS} names cases that are not in {CASES}: {', '.join(missing)}")
    forms: dict[str, dict[str, Case]] = defaultdict(dict)
    for name, case in cases.items():
        if not case.get("issue", {}).get("causes"):
            raise InputError(f"{CASES}/{name}.json has no issue with causes: promote it with --title")
        forms[case["issue"]["title"]][name] = case
    stored = [issue_of(each, judgements) for each in forms.values()]
    return stored + [
        Issue(**each | {"judgement": judgement_of(each["title"], each["judgement"])}) for each in side["unstored"]
    ]


def case_cell(issue: Issue) -> str:
    cell = f"[{issue.name}](../{CASES}/{issue.name}.json)" if issue.name else "none"
    if issue.judgement.found == "conform":
        cell += " ‡"
    elif issue.written and issue.found:
        cell += " †"
    return cell + (" §" if issue.judgement.met_on_oldest else "")


def title_cell(issue: Issue) -> str:
    # A title is plain text, whose underscores, stars and bars would be taken for Markdown.
    title = re.sub(r"[\w.]*_\w*", r"`\g<0>`", re.sub(r"[\\|*<]", r"\\\g<0>", issue.title))
    return f"{title}. {issue.judgement.note}" if issue.judgement.note else title


def upstream_cell(issue: Issue) -> str:
    if not issue.upstream:
        cell = "no upstream report found" if issue.searched else "not searched"
    elif "/pytorch/" not in issue.upstream:
        cell = f"[write-up elsewhere]({issue.upstream})"
    else:
        cell = f"[{'pull request' if '/pull/' in issue.upstream else 'report'}]({issue.upstream})"
    return f"{cell} {issue.judgement.upstream_note}".rstrip()


COLUMNS: dict[str, Callable[[Issue], str]] = {
    "Case": case_cell,
    "What goes wrong": title_cell,
    "Severity": lambda issue: issue.severity,
    "Stale": lambda issue: "yes" if issue.stale else "no",
    "Corner": lambda issue: "yes" if issue.judgement.corner else "no",
    "Layer": lambda issue: f"`{issue.layer}`",
    "Shows on": lambda issue: issue.shows_on + (" (regression)" if issue.regression else ""),
    "Why": lambda issue: issue.judgement.not_counted or "PyTorch documents or accepts it",
    "Upstream": upstream_cell,
}


def table(issues: list[Issue], columns: list[str]) -> str:
    rows = [[COLUMNS[column](issue) for column in columns] for issue in issues]
    lines = [f"| {' | '.join(row)} |\n" for row in [columns, *rows]]
    return "".join([lines[0], "|---" * len(columns) + "|\n", *lines[1:]])


def totals(bugs: list[Issue]) -> str:
    silent, loud, minor = (sum(bug.severity == each for bug in bugs) for each in SEVERITIES)
    tensor, python, triton = (sum(bug.area == each for bug in bugs) for each in ("tensor", "python", "triton"))
    corners = sum(bug.judgement.corner for bug in bugs)
    return (
        f"Campaigns and `conform` have found **{len(bugs)} distinct bugs** in PyTorch {VERSIONS[-1]} on the CPU, "
        f"unaided. That counts causes, and not their forms.\n\n"
        f"- **{silent} are silent**, {loud} are loud and {minor} are minor.\n"
        f"- **{sum(bug.stale for bug in bugs)} are stale**: they show after a change between calls.\n"
        f"- {sum(bug.regression for bug in bugs)} are regressions: an older version does not show them.\n"
        f"- **{corners} are corners** that ordinary code would not meet, and {len(bugs) - corners} are not.\n"
        f"- {tensor} are in [tensor programs](#tensor-programs), {python} in [general Python](#general-python) "
        f"and {triton} in [Triton kernels](#triton-kernels).\n"
        f"- {sum(not bug.upstream for bug in bugs)} have no known report.\n"
    )


def urgency(issue: Issue) -> tuple[int, bool, bool, bool, bool, str]:
    severity = SEVERITIES.index(issue.severity) if issue.severity else len(SEVERITIES)
    return severity, not issue.regression, issue.judgement.corner, issue.area == "python", not issue.stale, issue.name


def lists_of(issues: list[Issue]) -> dict[str, str]:
    groups: dict[str, list[Issue]] = defaultdict(list)
    for issue in sorted(issues, key=urgency):
        if issue.intended or issue.judgement.not_counted:
            groups["not counted"].append(issue)
        elif not issue.severity:
            groups["fixed"].append(issue)
        else:
            groups["bugs" if issue.found else "not found"].append(issue)
    bugs = groups["bugs"]
    facts = ["Case", "What goes wrong", "Severity", "Stale", "Corner", "Layer", "Shows on"]
    full = [*facts, "Upstream"]
    return {
        "totals": totals(bugs),
        "bugs to report": table([bug for bug in bugs if not bug.upstream][:20], facts),
        "bugs in tensor programs": table([bug for bug in bugs if bug.area == "tensor"], full),
        "bugs in general Python": table([bug for bug in bugs if bug.area == "python"], full),
        "bugs in Triton kernels": table([bug for bug in bugs if bug.area == "triton"], full),
        "bugs that were not found": table(groups["not found"], full),
        "fixed bugs": table(groups["fixed"], ["Case", "What goes wrong", "Stale", "Layer", "Shows on", "Upstream"]),
        "issues that are not counted": table(groups["not counted"], ["Case", "What goes wrong", "Why", "Upstream"]),
    }


def with_lists(page: str, lists: dict[str, str]) -> str:
    for name, text in lists.items():
        before, opening, rest = page.partition(OPENING.format(name))
        _, closing, after = rest.partition(CLOSING)
        if not closing:
            raise InputError(f"{PAGE} has no place for the list of {name}")
        page = f"{before}{opening}\n{text}\n{closing}{after}"
    return page


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true")
    check = parser.parse_args().check
    old = (ROOT / PAGE).read_text(encoding="utf-8")
    try:
        new = with_lists(old, lists_of(read_issues()))
    except InputError as error:
        print(error, file=sys.stderr)
        return 2
    except tomllib.TOMLDecodeError as error:
        print(f"{JUDGEMENTS}: {error}", file=sys.stderr)
        return 2
    if new == old:
        return 0
    if check:
        print(f"{PAGE} is out of date: run ./stalemate docs", file=sys.stderr)
        return 1
    (ROOT / PAGE).write_text(new, encoding="utf-8")
    return 0


if __name__ == "__main__":
    sys.exit(main())
