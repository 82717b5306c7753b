"""Builds the starter pack into the wheel. pyproject.toml holds everything else."""

import shutil
import subprocess
import sys
from pathlib import Path

from setuptools import setup
from setuptools.command.build_py import build_py

# Run among the built files, so that it imports them and no installed fixbase.
BUILD = "from fixbase.ingest.packs.bundled import BUILT, build_starter; build_starter().write(BUILT)"


class BuildWithStarterPack(build_py):
    def run(self) -> None:
        if self.editable_mode:  # its notes may change, so it is built into the cache on first use
            super().run()
            return
        shutil.rmtree(Path(self.build_lib, "fixbase"), ignore_errors=True)  # an earlier build may hold dropped notes
        super().run()
        subprocess.run([sys.executable, "-B", "-c", BUILD], cwd=self.build_lib, check=True)


setup(cmdclass={"build_py": BuildWithStarterPack})
