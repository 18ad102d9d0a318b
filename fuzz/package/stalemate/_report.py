"""What `check` returns."""

from dataclasses import dataclass, fields
from typing import Any


class CheckError(Exception):
    """The model could not be checked. The message says why."""


@dataclass(frozen=True)
class Finding:
    """A text is empty where the search gave no answer."""

    signature: str
    severity: str
    module: str
    other_modules: list[str]
    line: str
    ops: list[str]
    culprit: str
    workaround: str
    search_note: str
    known: str
    folder: str


class Report:
    def __init__(self, text: str, details: dict[str, Any], passed: bool) -> None:
        self.text = text
        self.details = details
        self._passed = passed
        self.findings = [
            Finding(**{field.name: each[field.name] for field in fields(Finding)})
            for each in details["found"]
            if each["severity"] != "minor"
        ]

    @property
    def ok(self) -> bool:
        """Whether the command would exit with 0. If not, the verdict is printed, since pytest cuts a repr short."""
        if not self._passed:
            print(self.text)
        return self._passed

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        return self.text
