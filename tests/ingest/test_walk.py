import bz2
import gzip
import io
import json
import lzma
import re
import tarfile
import threading
import zipfile
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import py7zr
import pytest

from fixbase.ingest import inputs, limits, readers
from fixbase.ingest.files import archives
from fixbase.ingest.files.walk import InputFile, ReadOptions, read_file, read_paths, with_final_id
from fixbase.ingest.threads import Notice, Skipped, Thread
from fixbase.kb.exceptions import InputError

NOTE = b"## Error\n```\nfatal: no such remote\n```\n## Fix\nAdd the remote.\n"


def lines(*threads):
    return "".join(json.dumps(thread) + "\n" for thread in threads).encode()


ONE = lines({"id": 1, "title": "Disk full"})


def read(data, name="input"):
    return list(read_file(InputFile.from_bytes(data, name)))


def ids(*paths):
    return [item.id for item in read_paths(paths)]


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return buffer.getvalue()


def tarred(members, mode="w"):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode=mode) as archive:
        for name, data in members.items():
            member = tarfile.TarInfo(name)
            if isinstance(data, str):
                member.type, member.linkname, data = tarfile.SYMTYPE, data, b""
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return buffer.getvalue()


def seven_zipped(members, password=None):
    buffer = io.BytesIO()
    filters = None if password else [{"id": py7zr.FILTER_LZMA2, "preset": 0}]
    with py7zr.SevenZipFile(buffer, "w", filters=filters, password=password) as archive:
        for name, data in members.items():
            archive.writestr(data, name)
    return buffer.getvalue()


PACKERS = [zipped, tarred, partial(tarred, mode="w:gz"), seven_zipped]


@pytest.mark.parametrize("compress", [gzip.compress, bz2.compress, lzma.compress])
def test_compression_is_told_by_content(compress):
    assert [thread.title for thread in read(compress(ONE))] == ["Disk full"]


@pytest.mark.parametrize("pack", PACKERS)
def test_archives_nest_and_their_clutter_is_ignored(pack):
    data = pack({"a/t.jsonl.gz": gzip.compress(ONE), "in.zip": zipped({"remote.md": NOTE}), "__MACOSX/._t": b"\0\1"})
    assert sorted(thread.title for thread in read(data)) == ["Disk full", "remote"]


def test_a_missing_path_is_refused_before_anything_is_read(tmp_path):
    with pytest.raises(InputError, match="no file or folder"):
        read_paths([str(tmp_path), str(tmp_path / "absent")])


def test_a_folder_says_why_each_file_was_left_out(tmp_path):
    top = tmp_path / "top"
    top.mkdir()
    for name, data in {
        "a.png": b"\x89PNG\r\n\x1a\n\0\0",
        "b.txt": b" \n",
        "c.json": b'{"name": "x"}',
        "d": ONE,
    }.items():
        (top / name).write_bytes(data)
    (tmp_path / "outside.md").write_bytes(NOTE)
    (top / "link.md").symlink_to(tmp_path / "outside.md")
    (top / "loop").symlink_to(top)
    *skipped, thread = read_paths([str(top)])
    assert [item.reason[:13] for item in skipped] == ["a link that l", "a binary file", "it is empty", "JSON with no "]
    assert not any(item.failed for item in skipped)
    assert thread.site == "d"


def test_the_good_part_of_a_truncated_gzip_goes_in():
    data = gzip.compress(lines(*({"title": f"Error {number**3}"} for number in range(500))))
    *threads, last = read(data[: len(data) // 2], "t.jsonl.gz")
    assert 100 < len(threads) < 500
    assert all(isinstance(thread, Thread) for thread in threads)
    assert last.failed
    assert "cut short" in last.reason


@pytest.mark.parametrize("pack", [zipped, seven_zipped])
def test_a_truncated_archive_is_reported(pack):
    (skipped,) = read(pack({"t.jsonl": ONE})[:-30])
    assert skipped.failed
    assert "cut short" in skipped.reason


def test_an_archive_with_a_password_is_reported():
    assert "password" in read(seven_zipped({"t.jsonl": ONE}, password="example"))[0].reason


@pytest.mark.parametrize("pack", [zipped, tarred])
@pytest.mark.parametrize("name", ["../up.jsonl", "/root.jsonl", "a/../../up.jsonl", "..\\up.jsonl", "C:\\up.jsonl"])
def test_a_path_that_leaves_an_archive_is_refused(pack, name):
    refused, thread = read(pack({name: ONE, "good.jsonl": ONE}))
    assert refused.failed
    assert "leaves the archive" in refused.reason
    assert thread.site == "good.jsonl"


def test_a_link_in_an_archive_is_not_followed(tmp_path):
    (tmp_path / "private.md").write_bytes(NOTE)
    (skipped,) = read(tarred({"note.md": str(tmp_path / "private.md")}))
    assert "never followed" in skipped.reason


@pytest.mark.parametrize("pack", [zipped, partial(tarred, mode="w:gz"), seven_zipped, lambda m: bz2.compress(m["t"])])
def test_an_archive_bomb_is_refused(pack, monkeypatch):
    monkeypatch.setattr(limits, "FREE_EXPANSION_BYTES", 100_000)
    (refused,) = read(pack({"t": ONE + b" " * 2_000_000}))
    assert "archive bomb" in refused.reason


def test_nesting_is_limited():
    data = ONE
    for _ in range(limits.MAX_NESTING):
        data = zipped({"inner": data})
    assert read(data)[0].title == "Disk full"
    assert "layers deep" in read(gzip.compress(data))[0].reason


def test_a_file_that_is_opened_twice_pays_once():
    allowance = limits.Allowance(len(ONE))
    file = archives.decompressed(InputFile.from_bytes(gzip.compress(ONE), "t.gz"), allowance)
    assert file.data() == file.data() == ONE


def test_an_overlong_line_costs_only_itself(monkeypatch):
    monkeypatch.setattr(inputs, "MAX_LINE_BYTES", 300_000)
    first, skipped, last = read(ONE + lines({"title": "x" * 700_000}, {"title": "Last"}), "t.jsonl")
    assert (first.title, skipped.place, last.title) == ("Disk full", "t.jsonl, line 2", "Last")


def test_a_document_over_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(inputs, "MAX_DOCUMENT_BYTES", 20)
    assert "limit" in read(NOTE, "note.md")[0].reason


def test_endless_bad_lines_end_the_file():
    items = read(ONE + b"x\n" * 5000, "t.jsonl")
    assert len(items) == limits.MAX_FAILURES_IN_A_ROW + 2
    assert "in a row" in items[-1].reason


def test_files_that_count_from_one_do_not_meet(tmp_path):
    for folder in "ab":
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "my faq.jsonl").write_bytes(ONE)
    first, second = ids(tmp_path)
    assert first != second
    assert re.fullmatch(r"my-faq\.jsonl-[0-9a-f]+:1", first)


def test_an_id_survives_edits_and_other_ways_to_name_the_file(tmp_path, monkeypatch):
    path = tmp_path / "t.jsonl"
    path.write_bytes(lines({"id": 1, "title": "A"}, {"title": "同名", "body": "x"}, {"title": "同名", "body": "y"}))
    before = ids(path)
    path.write_bytes(lines({"id": 1, "title": "B"}, {"title": "同名", "body": "z"}, {"title": "同名", "body": "y"}))
    monkeypatch.chdir(tmp_path)
    assert ids("t.jsonl") == ids(".") == before
    assert len(set(before)) == 3


def test_stdin_ids_depend_on_the_text(monkeypatch):
    def piped(data):
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(data)))
        return ids("-")

    assert piped(ONE) == piped(gzip.compress(ONE)) != piped(lines({"id": 1, "title": "Port taken"}))


@pytest.mark.parametrize(
    ("fields", "pattern"),
    [
        ({"id": "so:1", "site": "elsewhere"}, "so:1"),
        ({"id": 7, "site": "forum.example"}, "forum.example:7"),
        ({"id": 7}, "api:7"),
        ({"url": "https://www.forum.example/t/7?utm_source=x"}, "forum.example:t/7"),
        ({"id": "/home/someone/a b.md"}, "api:a-b-md-[0-9a-f]+"),
        ({"id": "../x"}, "api:x-[0-9a-f]+"),
        ({}, "api:[a-z2-7]{12}"),
        ({"url": "https://forum.example/2024/03/why-the-disk-is-always-full"}, "forum.example:[a-z2-7]{12}"),
    ],
)
def test_final_ids(fields, pattern):
    thread = with_final_id(Thread(title="Disk full", **fields), "api")
    assert re.fullmatch(pattern, thread.id)
    assert thread.site
    assert with_final_id(thread, "other") == thread


def test_a_caller_can_fix_the_prefix():
    (note,) = read_file(InputFile.from_bytes(NOTE, "remote.md", id_prefix="starter:git/remote"))
    (row,) = read_file(InputFile.from_bytes(ONE, "t.jsonl", id_prefix="wiki:ops/t.jsonl"))
    assert (note.id, row.id) == ("starter:git/remote", "wiki:ops/t.jsonl/1")


def test_tags_and_scores_slice_any_input():
    data = lines({"title": "A", "tags": "Git", "score": 5}, {"title": "B", "tags": "git"}, {"title": "C", "score": 9})
    thread, notice = read_file(InputFile.from_bytes(data, "t.jsonl"), ReadOptions(tags=("git",), min_score=1))
    assert thread.title == "A"
    assert notice == Notice("t.jsonl", "left out 2 without the tag git and a score of at least 1")


def test_a_url_is_read_and_its_password_never_shown(tmp_path):
    (tmp_path / "remote.md").write_bytes(NOTE)
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        host = f"127.0.0.1:{server.server_port}"
        thread, missing = read_paths([f"http://me:example@{host}/remote.md", f"http://me:example@{host}/absent"])
        server.shutdown()
    assert thread.url == f"http://{host}/remote.md"
    assert (missing.place, missing.failed, "404" in missing.reason) == (f"http://{host}/absent", True, True)


def test_another_package_can_add_a_reader(tmp_path, monkeypatch):
    (tmp_path / "oops_reader.py").write_text(
        "from fixbase.ingest.threads import Thread\n"
        "def recognises(file): return file.suffix == '.oops'\n"
        "def read(file, options):\n"
        "    yield Thread(title=file.text())\n"
        "    raise KeyError('field')\n"
    )
    info = tmp_path / "oops-1.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Name: oops\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[fixbase.readers]\noops = oops_reader\nbroken = no_such_module\n")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(readers, "_third_party", readers._third_party.__wrapped__)
    thread, failure = read(b"Hello", "a.oops")
    assert (thread.title, thread.site, failure.failed) == ("Hello", "a.oops", True)


@pytest.mark.parametrize(
    ("path", "count"),
    [
        ("stackexchange-dump/french-meta", 274),
        ("stackexchange-dump/beer.stackexchange.com.7z", 1029),
        ("sede-csv", 179),
        ("slack", 2),  # the opening message of a third was deleted
        ("mbox", 4),
    ],
)
def test_real_exports(shared, path, count):
    items = list(read_paths([str(shared / "formats/real" / path)]))
    assert len({item.id for item in items if isinstance(item, Thread)}) == count
    assert not [item for item in items if isinstance(item, Skipped) and item.failed]
