import os
import subprocess
import sys

import pytest

from fixbase.api.client.pyz.building import build


@pytest.fixture(scope="session")
def archive(tmp_path_factory):
    path = tmp_path_factory.mktemp("client") / "fixbase.pyz"
    path.write_bytes(build())
    return path


@pytest.fixture
def small(archive, tmp_path):
    """Runs fixbase.pyz where it can import nothing that is installed."""

    def run(*arguments, python=(sys.executable,), stdin=b"", stdout=subprocess.PIPE, **variables):
        environment = os.environ | {"FIXBASE_HOME": str(tmp_path / "home")} | variables
        command = [python[0], "-I", "-S", *python[1:], archive, *arguments]
        how = {"input": stdin, "stdout": stdout, "stderr": subprocess.PIPE, "timeout": 120}
        done = subprocess.run(command, env=environment, cwd=tmp_path, **how)
        return done.returncode, (done.stdout or b"").decode(), done.stderr.decode()

    return run
