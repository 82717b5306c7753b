import os
import secrets
import signal
import socket
import subprocess
import sys
import tempfile
from contextlib import suppress

import pytest

from bench.kill_points import SMALL_MODEL, contents, thread_of, write_threads
from fixbase.ingest import pipeline
from fixbase.ingest.workers import ray_cluster
from fixbase.kb.embedding import embedder
from fixbase.kb.settings import Settings
from tests.durability.material import copy_of, fixbase, opened
from tests.serving import free_port

HEAD = """
import sys, ray
context = ray.init("local", num_cpus=2, include_dashboard=False, object_store_memory=10**8, _temp_dir=sys.argv[1])
print(context.address_info["gcs_address"], flush=True)
sys.stdin.read()
ray.shutdown()
"""


@pytest.fixture
def address(tmp_path, monkeypatch):
    """Of a real Ray on loopback."""
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")
    monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # on any system, this keeps it to loopback
    monkeypatch.setenv("RAY_AUTH_MODE", "token")
    monkeypatch.setenv("RAY_AUTH_TOKEN", secrets.token_hex(16))
    # Without this file, Ray asks the clouds' metadata services where it runs, even with usage stats off.
    (tmp_path / "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
    environment = os.environ | {"HOME": str(tmp_path), "FIXBASE_CACHE": str(Settings.load().cache)}
    pipe = subprocess.PIPE
    with tempfile.TemporaryDirectory() as folder:  # short enough for the paths of its sockets
        command = [sys.executable, "-c", HEAD, folder]
        with subprocess.Popen(command, env=environment, stdin=pipe, stdout=pipe, text=True, process_group=0) as head:
            try:
                yield head.stdout.readline().strip()
                head.communicate(timeout=120)
            finally:
                with suppress(ProcessLookupError):
                    os.killpg(head.pid, signal.SIGKILL)


def dying_once(task, flag):
    """The task, but the first worker to run it is killed in the middle."""

    def run(*arguments):
        with suppress(FileExistsError):
            open(flag, "x").close()
            os.kill(os.getpid(), signal.SIGKILL)
        from fixbase.ingest.workers import ray_cluster

        return getattr(ray_cluster, task)(*arguments)

    return run


def test_a_cluster_gives_the_records_of_a_local_run_though_workers_are_killed(address, tmp_path, monkeypatch):
    assert address.startswith("127.0.0.1:")
    threads = write_threads(tmp_path / "in.jsonl", [*map(thread_of, range(30)), copy_of(0, "mirror")])
    monkeypatch.setenv("FIXBASE_MODEL", SMALL_MODEL)
    assert fixbase("ingest", threads, "--kb", tmp_path / "local").status == 0
    with opened(tmp_path / "local", SMALL_MODEL) as local:
        expected = contents(local)
    monkeypatch.setattr(pipeline, "_BATCH_THREADS", 4)
    monkeypatch.setattr(embedder, "_RECORDS_PER_LANE", 8)
    for task in ("_prepare", "_encode"):
        monkeypatch.setattr(ray_cluster, task, dying_once(task, str(tmp_path / task)))

    done = fixbase("ingest", threads, "--ray", address, "--kb", tmp_path / "kb")

    assert (done.status, done.out.endswith("30 embedded.\n")) == (0, True), done.err
    assert (tmp_path / "_prepare").exists() and (tmp_path / "_encode").exists()
    with opened(tmp_path / "kb", SMALL_MODEL) as kb:
        assert (contents(kb), kb.check()) == (expected, [])

    monkeypatch.setattr(ray_cluster, "version", lambda _: "0.0.0")
    other = write_threads(tmp_path / "other.jsonl", [thread_of(40)])
    refused = fixbase("ingest", other, "--ray", address, "--kb", tmp_path / "kb")
    assert (refused.status, "may make other records" in refused.err) == (2, True), refused.err


@pytest.mark.parametrize(("wrong", "message"), [("127.0.0.1:{}", "No Ray cluster answers"), ("local", "HOST:PORT")])
def test_a_wrong_address_fails_at_once(tmp_path, wrong, message):
    done = fixbase("ingest", "--starter", "--ray", wrong.format(free_port()), "--kb", tmp_path / "kb")
    assert (done.status, message in done.err) == (2, True)
    assert not (tmp_path / "kb").exists()


def test_a_client_address_names_the_package_that_it_needs(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "grpc", None)
    with socket.create_server(("127.0.0.1", 0)) as head:
        done = fixbase("ingest", "--starter", "--ray", f"ray://127.0.0.1:{head.getsockname()[1]}", "--kb", tmp_path)
    assert (done.status, "ray[client]" in done.err) == (2, True), done.err
