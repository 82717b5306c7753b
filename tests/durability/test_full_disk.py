import json
import os
import resource
import subprocess
from contextlib import contextmanager

import pytest

from bench.kill_points import error_of, thread_of, write_threads
from fixbase.ingest.workers.preparing import Job, prepare
from tests.durability.material import first_hit, fixbase, opened, put


@contextmanager
def file_size_limit(size):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@pytest.fixture(params=["small disk", "file size limit"])
def disk(request, tmp_path):
    """A folder, and a context in which it has only so many bytes of room."""
    folder = tmp_path / "disk"
    folder.mkdir()
    if request.param == "file size limit":
        yield folder, file_size_limit
        return
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=16m", "tmpfs", folder], capture_output=True).returncode:
        pytest.skip("mounting is not allowed here")

    @contextmanager
    def filled(room):
        status = os.statvfs(folder)
        (folder / "filler").write_bytes(bytes(status.f_bavail * status.f_frsize - room))
        try:
            yield
        finally:
            (folder / "filler").unlink()

    try:
        yield folder, filled
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)


@pytest.mark.parametrize("room", [0, 65536])
def test_a_full_disk_gives_a_clear_error_and_no_damage(disk, tmp_path, room):
    folder, only = disk
    ingest = ["ingest", write_threads(tmp_path / "in.jsonl", list(map(thread_of, range(80)))), "--no-embed"]
    with opened(folder) as kb:
        put(kb, 0)
    with only(room):
        refusals = [fixbase(*command, "--kb", folder) for command in (ingest, ["backup", folder / "backup.db"])]
    for refusal in refusals:
        assert (refusal.status, "space" in refusal.err, "unexpected" in refusal.err) == (2, True, False), refusal.err
    assert not list(folder.glob("backup*"))
    with opened(folder) as kb:
        assert (first_hit(kb, 0), kb.check()) == ("plant:0", [])
        assert fixbase(*ingest, "--kb", folder).status == 0
        assert (kb.stats().records, first_hit(kb, 79), kb.check()) == (80, "plant:79", [])


def test_searches_go_on_while_the_index_cannot_be_written(disk):
    folder, only = disk
    with opened(folder) as kb:
        put(kb, 0)
        kb.threads.put(prepare([Job(json.dumps(thread_of(1)), "default")]), "default")
        with only(0):
            assert first_hit(kb, 0) == "plant:0"
        assert (first_hit(kb, 1), kb.check()) == ("plant:1", [])


def test_a_search_that_cannot_be_counted_is_still_a_success(tmp_path):
    with opened(tmp_path) as kb:
        put(kb, 0)
        with file_size_limit(0):
            done = fixbase("search", error_of(0), "--kb", tmp_path)
        assert (done.status, "plant mend 0" in done.out, kb.gaps.days()[-1].searches) == (0, True, 0), done.err
