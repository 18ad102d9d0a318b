"""Packs an installed Stalemate and the Python package as a wheel: make_wheel.py PREFIX DIR. Prints its path."""

import base64
import hashlib
import subprocess
import sys
import sysconfig
import zipfile
from collections.abc import Iterator
from pathlib import Path

PACKAGE = Path(__file__).parent / "stalemate"

METADATA = """\
Metadata-Version: 2.1
Name: stalemate
Version: {version}
Summary: A differential fuzzer and conformance tester for torch.compile
License: BSD-3-Clause
Requires-Python: >=3.10
Requires-Dist: cloudpickle>=2
"""
WHEEL = "Wheel-Version: 1.0\nGenerator: stalemate\nRoot-Is-Purelib: false\nTag: {tag}\n"
ENTRY_POINTS = "[console_scripts]\nstalemate = stalemate:_main\n"


def files_of(prefix: Path) -> Iterator[tuple[str, Path]]:
    """A wheel cannot hold a symbolic link, so a library goes in under the name of the link by which it is loaded."""
    linked = {file.resolve() for file in prefix.rglob("*") if file.is_symlink()}
    for file in sorted(prefix.rglob("*")):
        if file.is_file() and file not in linked:
            yield f"stalemate/_program/{file.relative_to(prefix)}", file
    for file in sorted(filter(Path.is_file, PACKAGE.iterdir())):
        yield f"stalemate/{file.name}", file


def record_line(name: str, data: bytes) -> str:
    digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()
    return f"{name},sha256={digest},{len(data)}\n"


def make_wheel(prefix: Path, folder: Path) -> Path:
    version = subprocess.check_output([prefix / "bin/stalemate", "--version"], text=True).split()[1]
    tag = "py3-none-" + sysconfig.get_platform().replace("-", "_")
    info = f"stalemate-{version}.dist-info"
    wheel = folder / f"stalemate-{version}-{tag}.whl"
    with zipfile.ZipFile(wheel, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
        for name, file in files_of(prefix):
            archive.write(file, name)
        archive.writestr(f"{info}/METADATA", METADATA.format(version=version))
        archive.writestr(f"{info}/WHEEL", WHEEL.format(tag=tag))
        archive.writestr(f"{info}/entry_points.txt", ENTRY_POINTS)
        record = "".join(record_line(name, archive.read(name)) for name in archive.namelist())
        archive.writestr(f"{info}/RECORD", f"{record}{info}/RECORD,,\n")
    return wheel


if __name__ == "__main__":
    print(make_wheel(Path(sys.argv[1]).resolve(), Path(sys.argv[2])))
