"""Checks the layout, style and types of the source. Run it as `./stalemate lint [FILE...]`."""

import argparse
import json
import os
import re
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
# A folder may include only itself and those before it.
LAYERS = ("corpus", "harness", "oracles", "reports", "fuzz", "tests")
PROJECT_INCLUDE = re.compile(rf'\s*#\s*include\s*(?:"|<(?=(?:{"|".join(LAYERS)})/))([^">]+)')
NAMESPACE = re.compile(r"^namespace ([\w:]+)", re.MULTILINE)
TYPE_DEFINITION = re.compile(r"^(?:struct|class|enum class) (\w+) [{:]", re.MULTILINE)
UNITY_MEMBER = re.compile(r'^#include "(.*)"$', re.MULTILINE)


@dataclass(frozen=True)
class Sources:
    """The files to check, relative to the root, and how to check them."""

    files: Sequence[Path]
    build: Path
    jobs: int

    def with_suffix(self, *suffixes: str) -> list[Path]:
        return [file for file in self.files if file.suffix in suffixes]


def complaints_of(command: Sequence[str | Path], files: Sequence[Path]) -> list[str]:
    """What a tool says about these files if it fails, and nothing if it passes."""
    if not files:
        return []
    result = subprocess.run([*command, *files], cwd=ROOT, capture_output=True, text=True, check=False)
    if result.returncode == 0:
        return []
    return [(result.stdout + result.stderr).strip() or f"{command[0]} ended with status {result.returncode}"]


def layer_violations(file: Path) -> Iterator[str]:
    allowed = LAYERS[: LAYERS.index(file.parts[0]) + 1]
    for number, line in enumerate((ROOT / file).read_text(encoding="utf-8").splitlines(), start=1):
        include = PROJECT_INCLUDE.match(line)
        if include and Path(os.path.normpath(include[1])).parts[0] not in allowed:
            yield f"{file}:{number}: {include[1]} is not in {', '.join(allowed)}"


def check_layers(sources: Sources) -> list[str]:
    return [violation for file in sources.with_suffix(".cpp", ".hpp") for violation in layer_violations(file)]


def check_type_names(sources: Sources) -> list[str]:
    """Two headers that define one name break the one-definition rule, and no compiler or linker has to say so."""
    headers: dict[str, list[Path]] = {}
    for header in sorted(file.relative_to(ROOT) for layer in LAYERS for file in (ROOT / layer).rglob("*.hpp")):
        text = (ROOT / header).read_text(encoding="utf-8")
        for name in TYPE_DEFINITION.findall(text):
            headers.setdefault("::".join([*NAMESPACE.findall(text)[:1], name]), []).append(header)
    return [
        f"{name} is defined in {' and '.join(map(str, files))}"
        for name, files in headers.items()
        if len(files) > 1 and set(files) & set(sources.files)
    ]


def check_cpp_format(sources: Sources) -> list[str]:
    return complaints_of(["clang-format", "--dry-run", "--Werror"], sources.with_suffix(".cpp", ".hpp"))


def check_python_style(sources: Sources) -> list[str]:
    files = sources.with_suffix(".py")
    return complaints_of(["ruff", "check"], files) + complaints_of(["ruff", "format", "--diff"], files)


def check_python_types(sources: Sources) -> list[str]:
    """Each folder of source is checked whole and apart, because its files import each other and run alone."""
    folders = sorted({file.parent for file in sources.with_suffix(".py") if file.parts[0] != "tests"})
    return [
        complaint
        for folder in folders
        for complaint in complaints_of(
            ["mypy"], sorted(file.relative_to(ROOT) for file in (ROOT / folder).glob("*.py"))
        )
    ]


def sources_in(unit: Path) -> set[Path]:
    """What one run of the compiler reads: a source, or in a unity build all those of a folder."""
    members = UNITY_MEMBER.findall(unit.read_text(encoding="utf-8")) if unit.parent.name == "Unity" else [unit]
    return {Path(os.path.relpath(member, ROOT)) for member in members}


def check_cpp_code(sources: Sources) -> list[str]:
    """A header is checked through the sources that include it."""
    commands = json.loads((sources.build / "compile_commands.json").read_text(encoding="utf-8"))
    files = set(sources.with_suffix(".cpp"))
    built = (Path(entry["file"]) for entry in commands)
    units = {unit: members for unit in built if (members := sources_in(unit) & files)}
    # The largest go first, so that none is left running alone at the end.
    largest_first = sorted(units, key=lambda unit: len(units[unit]), reverse=True)
    command = ["clang-tidy", "--quiet", "--config-file=.clang-tidy", f"-p={sources.build}"]
    with ThreadPoolExecutor(sources.jobs) as pool:
        results = pool.map(lambda unit: complaints_of(command, [unit]), largest_first)
    unbuilt = [f"{file}: no target builds it" for file in sorted(files.difference(*units.values()))]
    return unbuilt + [complaint for complaints in results for complaint in complaints]


CHECKS: dict[str, Callable[[Sources], list[str]]] = {
    "layers": check_layers,
    "names": check_type_names,
    "clang-format": check_cpp_format,
    "ruff": check_python_style,
    "mypy": check_python_types,
    "clang-tidy": check_cpp_code,
}


def source_path(text: str) -> Path:
    path = Path(text).resolve()
    if not path.exists() or not any(path.is_relative_to(ROOT / layer) for layer in LAYERS):
        raise argparse.ArgumentTypeError(f"{text} is no file or folder within {', '.join(LAYERS)}")
    return path


def files_under(paths: Sequence[Path]) -> list[Path]:
    files = {file for path in paths for file in (path, *path.rglob("*")) if file.is_file()}
    return sorted(file.relative_to(ROOT) for file in files)


def main() -> int:
    parser = argparse.ArgumentParser(prog="stalemate lint", description=__doc__)
    parser.add_argument("paths", nargs="*", type=source_path, metavar="FILE", help="files or folders (default: all)")
    parser.add_argument("--only", action="append", choices=CHECKS, help="run just this check")
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--build", type=Path, required=True, help=argparse.SUPPRESS)
    options = parser.parse_args()
    sources = Sources(files_under(options.paths or [ROOT / layer for layer in LAYERS]), options.build, options.jobs)

    passed = True
    for name in options.only or CHECKS:
        started = time.monotonic()
        complaints = CHECKS[name](sources)
        for complaint in complaints:
            print(complaint)
        print(f"{name}: {'FAILED' if complaints else 'passed'} in {time.monotonic() - started:.0f} s", flush=True)
        passed = passed and not complaints
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
