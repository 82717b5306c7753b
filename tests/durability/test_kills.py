import json
import subprocess
import sys
from pathlib import Path

import pytest

from bench.kill_points import thread_of
from tests.durability.material import first_hit, opened
from tests.serving import serving


@pytest.mark.skipif(sys.platform != "linux", reason="it reads another process's CPU clock")
def test_a_kill_at_any_point_loses_nothing():
    command = [sys.executable, "-m", "bench.kill_points", "--points", "9", "--exports", "1"]
    done = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    kinds = ["ingest", "sync", "edit", "reindex", "runs", "pack", "upgrade", "restore", "export"]
    assert json.loads(done.stdout)["survived"] == dict.fromkeys(kinds, 1)


def test_a_write_that_a_server_acknowledged_survives_its_death(tmp_path):
    with serving(tmp_path) as server:
        assert server.client.post("/v1/records", json=thread_of(0)).is_success
        assert server.client.patch("/v1/records/plant:0", json={"title": "Acknowledged"}).is_success
        server.process.kill()
    with opened(tmp_path) as kb:
        assert (kb.get("plant:0").title, first_hit(kb, 0), kb.check()) == ("Acknowledged", "plant:0", [])
        with kb._database.read() as session:  # FULL is what carries a commit through a power cut too
            assert session.connection().exec_driver_sql("PRAGMA synchronous").scalar() == 2
