"""A log as people get it, through each interface."""

import io
import json
import zipfile

import pytest
from typer.testing import CliRunner

from fixbase import KnowledgeBase
from fixbase.api.cli import app
from fixbase.api.common.pastes import read_log
from fixbase.kb.exceptions import InputError, LimitError
from tests.examples import QUOTA, QUOTA_ERROR, fill
from tests.serving import client_for

PICTURE = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(range(256))
NOISE = "error: the cache is cold after 31ms"


def job(*lines):
    lines = ["##[group]Run ./ship", "##[endgroup]", *lines, "Cleaning up orphan processes"]
    return "\ufeff" + "".join(f"2031-03-04T05:06:07.1234567Z {line}\n" for line in lines)


FAILED = job(QUOTA_ERROR, "##[error]Process completed with exit code 1.")


def zipped(files):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return packed.getvalue()


RUN = zipped(
    {
        "0_lint.txt": job(NOISE, "linted", "all", "files"),
        "1_ship (a).txt": job("##[error]The operation was canceled."),
        "2_ship (b).txt": FAILED,
        "ship (b)/3_Run ship.txt": FAILED,
        "ship (b)/system.txt": "Waiting for a runner",
        "shot.png": PICTURE,
    }
)


def extract(tmp_path, log, *more):
    (tmp_path / "log").write_bytes(log)
    return CliRunner().invoke(app, ["extract", "--json", "--file", str(tmp_path / "log"), *map(str, more)])


def test_the_failed_job_of_a_zip_is_read_once_and_named(tmp_path):
    done = extract(tmp_path, RUN)
    assert done.stdout == extract(tmp_path, FAILED.encode()).stdout
    assert json.loads(done.stdout)["errors"][0]["text"] == QUOTA_ERROR
    assert "1 of the 3 logs in the zip: 2_ship (b).txt" in done.stderr


def test_a_job_with_only_its_steps_is_read_in_their_order():
    steps = {"logs/ship/10_End.txt": "ten", "logs/ship/2_Run.txt": "##[error]two", "logs/lint/1_Run.txt": "one"}
    assert read_log(zipped(steps)).text == "##[error]two\nten"


@pytest.mark.parametrize(
    ("log", "reason"),
    [
        (PICTURE, "picture"),
        (bytes(500), "binary"),
        (zipped({"shot.png": PICTURE}), "holds no log"),
        (zipped({"[Content_Types].xml": "<Types/>"}), "holds no log"),
        (RUN[:-30], "damaged"),
    ],
    ids=["picture", "zeros", "zipped picture", "document", "cut short"],
)
def test_what_is_no_log_is_refused_with_the_reason(log, reason):
    with pytest.raises(InputError, match=reason):
        read_log(log)


def test_a_zip_that_says_it_is_huge_is_not_unpacked():
    small = zipped({"a.txt": "a"})
    size = small.index(b"PK\x01\x02") + 24
    with pytest.raises(LimitError, match="too long"):
        read_log(small[:size] + (2**31).to_bytes(4, "little") + small[size + 4 :])


def test_a_stray_nul_leaves_a_log_text():
    assert read_log(b"error: no file a\0b here").text.startswith("error: no file")


@pytest.mark.parametrize("route", ["/v1/search", "/widget", "/"])
def test_the_server_reads_a_zip_and_keeps_nothing_of_a_picture(kb, route):
    client = client_for(fill(kb))

    def sent(log):
        return client.post(
            route, follow_redirects=True, **{"files": {"file": log}} if route == "/" else {"content": log}
        )

    answer = sent(RUN).raise_for_status().text
    assert QUOTA["title"] in answer and "1 of the 3 logs" in answer
    refused = sent(PICTURE)
    assert refused.is_client_error and "picture" in refused.text and "No known fix" not in refused.text
    assert kb.gaps.open() == []


def test_a_picture_that_was_sent_as_a_string_is_refused_too(kb):
    refused = client_for(kb).post("/v1/search", json={"query": PICTURE.decode(errors="replace")})
    assert refused.is_client_error and "picture" in refused.text
    assert kb.gaps.open() == []


def test_extract_takes_a_baseline(tmp_path):
    (tmp_path / "passed").write_bytes(zipped({"0_ship.txt": job(NOISE.replace("31", "7"))}))
    log = f"{NOISE}\nld: cannot find -lpear".encode()
    assert json.loads(extract(tmp_path, log).stdout)["errors"][0]["line"] == 1
    [error] = json.loads(extract(tmp_path, log, "--baseline", tmp_path / "passed").stdout)["errors"]
    assert error["line"] == 2 and error["fingerprint"].startswith("v1-")


def test_the_api_and_the_library_take_a_baseline(kb, tmp_path):
    log = f"{NOISE}\n{QUOTA_ERROR.removeprefix('fatal: ')}: cannot go on"
    client = client_for(kb)
    assert client.post("/v1/search", json={"query": log}).json()["errors"][0]["line"] == 1
    assert client.post("/v1/search", json={"query": log, "baseline": NOISE}).json()["errors"][0]["line"] == 2
    assert client.post("/v1/search", json={"query": log, "baseline": 7}).is_client_error
    with KnowledgeBase(tmp_path / "own") as library:
        assert [error.line for error in library.search(log, baseline=NOISE).errors] == [2]
