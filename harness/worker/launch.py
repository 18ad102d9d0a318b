"""The script that the pool starts. It moves to the session's folder, and runs the worker's package from there."""

import os
import runpy
import sys

if __name__ == "__main__":
    folder, package = os.path.split(os.path.dirname(__file__))
    os.chdir(folder)
    sys.path[0] = folder
    runpy.run_module(package, run_name="__main__")
