"""Each test fails while torch.compile disagrees with eager PyTorch on its program."""

import pathlib
import subprocess
import sys
import tempfile
import textwrap
import unittest


class CompileAgreesWithEager(unittest.TestCase):
    def assert_agrees(self, script: str) -> None:
        # A new process, because a script changes global state, needs empty caches and may crash.
        with tempfile.TemporaryDirectory() as folder:
            file = pathlib.Path(folder, "script.py")
            file.write_text(textwrap.dedent(script), encoding="utf-8")
            run = subprocess.run([sys.executable, file], capture_output=True, text=True, errors="replace")
        if run.returncode == 2:
            raise RuntimeError(f"{run.stdout}{run.stderr}the script could not test its program")
        if run.returncode != 0:
            self.fail(f"{run.stdout}{run.stderr}exit status {run.returncode}")

    # The tests go here.


if __name__ == "__main__":
    result = unittest.main(exit=False).result
    sys.exit(1 if result.failures else 2 if result.errors else 0)
