"""Reads a unified diff, and finds its hunks in a file."""

import re
from dataclasses import dataclass, field


@dataclass
class Hunk:
    start: int  # The line at which it says that it begins.
    lines: list[str] = field(default_factory=list)  # Each with its mark: "+", "-" or a space.

    def changed_lines(self, text: list[str], applied: bool) -> set[int]:
        """The numbers of its lines in a file that has it applied, or has not. Empty if it does not fit.

        Where it only takes lines out of that side, the two lines around the gap stand for them.
        """
        own = "+" if applied else "-"
        side = [line[1:].rstrip() for line in self.lines if line[0] in (own, " ")]
        file = [line.rstrip() for line in text]
        places = [at for at in range(len(file)) if file[at : at + len(side)] == side]
        if not places:
            return set()
        number = min(places, key=lambda at: abs(at + 1 - self.start)) + 1
        changed: set[int] = set()
        for run in re.findall(r" |[+-]+", "".join(line[0] for line in self.lines)):
            count = run.count(own) + run.count(" ")
            if run != " ":
                changed.update(range(number, number + count) or (number - 1, number))
            number += count
        return changed


def hunks_by_file(patch: str) -> dict[str, list[Hunk]]:
    """By the path after the change, as the patch writes it. Files that it deletes are left out."""
    with open(patch, encoding="utf-8-sig", errors="replace") as file:
        lines = iter(file.read().split("\n"))
    changes: dict[str, list[Hunk]] = {}
    hunks: list[Hunk] = []
    for line in lines:
        if line.startswith("+++ "):
            hunks = changes.setdefault(line[4:].partition("\t")[0].strip('" '), [])
        elif header := re.match(r"@@ -\d+(?:,(\d+))? \+(\d+)(?:,(\d+))? @@", line):
            hunks.append(Hunk(int(header[2])))
            before, after = int(header[1] or 1), int(header[3] or 1)
            while (before > 0 or after > 0) and (body := next(lines, None)) is not None:
                body = body or " "  # Editors and mail trim the mark of an empty line.
                if body[0] in "+- ":
                    hunks[-1].lines.append(body)
                    before, after = before - (body[0] != "+"), after - (body[0] != "-")
    return {path: own for path, own in changes.items() if own and path != "/dev/null"}
