"""Checks the layout, style and types of the source. Run it as `./stalemate lint [FILE...]`."""

import argparse
import json
import os
import re
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
# A folder may include only itself and those before it.
LAYERS = ("corpus", "harness", "oracles", "reports", "fuzz", "tests")
PROJECT_INCLUDE = re.compile(rf'\s*#\s*include\s*(?:"|<(?=(?:{"|".join(LAYERS)})/))([^">]+)')
TOP_LEVEL_NAME = re.compile(r"^(?!namespace)[\w\[].*?(\w+)(?:[({;]| [={:])", re.MULTILINE)
# Each run of clang-tidy spends seconds on the libraries' headers, and less than one on a source of ours.
BATCH_SIZE = 8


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


def check_cpp_format(sources: Sources) -> list[str]:
    return complaints_of(["clang-format", "--dry-run", "--Werror"], sources.with_suffix(".cpp", ".hpp"))


def check_python_style(sources: Sources) -> list[str]:
    files = sources.with_suffix(".py")
    return complaints_of(["ruff", "check"], files) + complaints_of(["ruff", "format", "--diff"], files)


def check_python_types(sources: Sources) -> list[str]:
    """Each folder is checked whole and apart, because its files import each other and run without the rest."""
    folders = sorted({file.parent for file in sources.with_suffix(".py")})
    return [
        complaint
        for folder in folders
        for complaint in complaints_of(
            ["mypy"], sorted(file.relative_to(ROOT) for file in (ROOT / folder).glob("*.py"))
        )
    ]


def top_level_names(file: Path) -> set[str]:
    """A good guess at what a source defines, which is enough to keep most clashes out of a batch."""
    names = TOP_LEVEL_NAME.findall((ROOT / file).read_text(encoding="utf-8"))
    return {name for name in names if not name.isupper()}


def batches_of(files: Sequence[Path], flags: Mapping[Path, str]) -> list[list[Path]]:
    """Sources that can probably be read as one: they have the same flags, and no name in common."""
    names = {file: top_level_names(file) for file in files}
    batches: list[list[Path]] = []
    for file in files:
        for batch in batches:
            clashes = any(names[file] & names[other] for other in batch)
            if len(batch) < BATCH_SIZE and flags[batch[0]] == flags[file] and not clashes:
                batch.append(file)
                break
        else:
            batches.append([file])
    return batches


def tidy_batch(batch: Sequence[Path], build: Path) -> list[str]:
    """Sources that do not compile as one are checked one by one, so a clash between them is no complaint."""
    included = [f"--extra-arg=-include{ROOT / file}" for file in batch[1:]]
    complaints = complaints_of(["clang-tidy", "--quiet", "-p", build, *included], batch[:1])
    if included and any("clang-diagnostic-error" in complaint for complaint in complaints):
        return [complaint for file in batch for complaint in tidy_batch([file], build)]
    return complaints


def check_cpp_code(sources: Sources) -> list[str]:
    """A header is checked through the sources that include it."""
    commands = json.loads((sources.build / "compile_commands.json").read_text(encoding="utf-8"))
    flags = {Path(os.path.relpath(entry["file"], ROOT)): entry["command"].rsplit(" -o ", 1)[0] for entry in commands}
    files = sources.with_suffix(".cpp")
    # The largest go first, so that none is left running alone at the end.
    batches = sorted(batches_of([file for file in files if file in flags], flags), key=len, reverse=True)
    with ThreadPoolExecutor(sources.jobs) as pool:
        results = pool.map(lambda batch: tidy_batch(batch, sources.build), batches)
    unbuilt = [f"{file}: no target builds it" for file in files if file not in flags]
    return unbuilt + [complaint for complaints in results for complaint in complaints]


CHECKS: dict[str, Callable[[Sources], list[str]]] = {
    "layers": check_layers,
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
