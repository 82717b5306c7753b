import pytest

from fixbase.ingest.pipeline import ingest_threads
from fixbase.ingest.threads import Thread
from fixbase.kb.activity.curation import RecordEdit
from fixbase.kb.exceptions import InputError, LimitError
from fixbase.kb.filters import Filters
from fixbase.kb.knowledge_base import MAX_QUERY_CHARACTERS

PORT = "Error: listen EADDRINUSE: address already in use 10.1.2.3:8080"
ORACLE = "Caused by: java.sql.SQLSyntaxErrorException: ORA-00942: table or view does not exist"
LOCK = "fatal: the ledger lock is held by another writer"


def first(kb, text, **filters):
    return kb.search(text, filters=Filters(**filters)).results[0]


@pytest.mark.parametrize(
    ("paste", "expected"),
    [
        (PORT, "port"),
        (f"any idea? `{ORACLE}`", "oracle"),
        ("File \"C:\\scan\\main.py\", line 90, in <module>\nModuleNotFoundError: No module named 'cv2'", "cv2"),
        ("tar: /mnt/vol7/site.tar: Cannot write: No space left on device", "disk"),
    ],
)
@pytest.mark.parametrize("size", ["four_records", "known", "words_only"])
def test_the_same_error_from_another_machine_is_a_match(request, size, paste, expected):
    reply = request.getfixturevalue(size).search(paste)
    assert (reply.verdict, reply.results[0].id) == ("match", f"t:{expected}")


@pytest.mark.parametrize(
    "sibling",
    [
        "ModuleNotFoundError: No module named 'yaml'",
        "Error: listen EACCES: permission denied 127.0.0.1:80",
        "java.sql.SQLSyntaxErrorException: ORA-00904: invalid identifier",
        "tar: backup.tar: Cannot open: Permission denied",
    ],
)
@pytest.mark.parametrize("size", ["four_records", "known", "words_only"])
def test_a_sibling_is_not_a_match(request, size, sibling):
    assert request.getfixturevalue(size).search(sibling).verdict != "match"


def test_a_sibling_is_related_and_says_what_differs(four_records):
    reply = four_records.search("ModuleNotFoundError: No module named 'yaml'")
    why = reply.results[0].why
    assert reply.verdict == "related"
    assert (why.only_in_query, why.only_in_record) == (["yaml"], ["cv2"])
    assert "ModuleNotFoundError" in why.shared


@pytest.mark.parametrize("text", ["panic: the flux capacitor is not calibrated", "how do I water a cactus"])
def test_something_unknown_gives_none_with_the_nearest_records(four_records, text):
    reply = four_records.search(text)
    assert reply.verdict == "none"
    assert reply.results


@pytest.mark.parametrize(
    ("paste", "expected"),
    [
        ('Error: Unsupported block type\nBlocks of type "rule" are not expected here.', "block"),
        ('Error: Unsupported argument\nAn argument named "tags" is not expected here.', "argument"),
        ("api-2 exited with code 137", "oom"),
        ("api-2 exited with code 139", "segv"),
        ("2025/01/02 10:11:12 [error] 7#7: client intended to send too large body: 123456 bytes", "quoted"),
        ("PoolTimeoutError", "zh"),
        ("数据库连不上", "zh"),
        ("our backups fail because the disk has filled up", "disk"),
        ("Резервное копирование падает, потому что на диске закончилось место", "disk"),
        ("tar: sicherung.tar: Schreiben nicht möglich: Auf dem Gerät ist kein Speicherplatz mehr verfügbar", "disk"),
        ("tar: a.tar: 書き込み不能: デバイスに空き領域がありません", "disk"),
        ("bash: ./deploy.sh: Permission denied", "de"),
    ],
)
def test_the_deciding_words_pick_the_record(known, paste, expected):
    assert first(known, paste).id == f"t:{expected}"


def test_among_equal_matches_the_solved_and_well_voted_come_first(known):
    assert [result.id for result in known.search(LOCK).results[:3]] == ["t:voted", "t:solved", "t:unsolved"]


def test_the_failure_is_found_in_a_long_log(known):
    noise = [f"2025-03-01T10:00:00.000Z Fetching package number {number}" for number in range(3000)]
    log = "\n".join([*noise, f"2025-03-01T10:00:01.000Z {PORT}", "##[error]Process completed with exit code 1."])
    reply = known.search(log)
    assert (reply.verdict, reply.results[0].id, reply.errors[0].line) == ("match", "t:port", 3001)


def test_each_of_several_failures_gets_its_answer(known):
    reply = known.search(f"$ npm start\n{PORT}\n\n$ ./report\n{ORACLE}\n", limit=2)
    answered = {result.id: result.matched_error for result in reply.results}
    assert answered.keys() == {"t:port", "t:oracle"}
    assert "EADDRINUSE" in answered["t:port"]
    assert set(answered.values()) <= {error.text for error in reply.errors}


def test_a_person_can_pick_the_failure(known):
    paste = f"{PORT}\n\n{ORACLE}\n"
    assert [known.search(paste, line=line).results[0].id for line in (1, 3)] == ["t:port", "t:oracle"]
    with pytest.raises(InputError, match="Line 2"):
        known.search(paste, line=2)


@pytest.mark.parametrize(
    ("filters", "expected"),
    [
        ({"tags": ["Java", "oracle"]}, {"t:oracle"}),
        ({"source": "wiki"}, {"t:cv2", "t:oracle"}),
        ({"language": "zh-CN"}, {"t:zh"}),
        ({"tags": ["absent"]}, set()),
        ({"collections": []}, set()),
    ],
)
def test_filters(known, filters, expected):
    assert {result.id for result in known.search(LOCK, filters=Filters(**filters)).results} == expected


def test_solved_only(known):
    assert "t:unsolved" not in [result.id for result in known.search(LOCK, 20, Filters(solved=True)).results]


def test_a_search_by_words_alone_says_so(words_only, known):
    assert "words alone" in words_only.search(PORT).notice
    assert known.search(PORT).notice is None


def confirm(kb, record_id, error, *voters):
    for voter in voters:
        kb.feedback.vote(record_id, kb.get(record_id).solutions[0].id, helped=True, voter=voter, error=error)


def test_one_vote_puts_an_unrelated_record_first_and_three_make_it_a_match(words_only):
    error, again = "fatal: cannot flush the journal at /var/a/j.db:12", "fatal: cannot flush the journal at /srv/j.db:9"
    assert words_only.search(again).verdict == "none"
    for voters, verdict in [("a", "related"), ("bc", "match")]:
        confirm(words_only, "t:disk", error, *voters)
        reply = words_only.search(again)
        assert (reply.verdict, reply.results[0].id) == (verdict, "t:disk")


def test_no_votes_make_a_match_of_a_line_that_names_no_cause(words_only):
    error = "Error: Process completed with exit code 1."
    confirm(words_only, "t:oom", error, *"abcdefgh")
    assert words_only.search(error).verdict == "related"


def test_a_pin_breaks_a_tie_and_an_outdated_record_is_no_match(words_only):
    words_only.curation.edit("t:solved", RecordEdit(pinned=True), actor="a")
    words_only.curation.edit("t:port", RecordEdit(outdated=True), actor="a")
    assert first(words_only, LOCK).id == "t:solved"
    assert words_only.search(PORT).verdict == "related"


@pytest.mark.parametrize(
    "text", ["", " \n", "\0\0", "\ud800 error: \udfff", "???", "x" * 1_000_000, "Error: " + "a/" * 500_000]
)
def test_strange_queries_are_answered(known, text):
    reply = known.search(text)
    assert reply.verdict != "match"
    assert reply.model_dump_json()


def test_a_secret_in_a_paste_is_not_echoed(known):
    token = "ghp_" + "a1B2" * 9
    for paste in (f"fatal: authentication failed for token {token}", f"why is my lock {token} held"):
        assert token.lower() not in known.search(paste).model_dump_json().lower()


def test_limits(known):
    with pytest.raises(LimitError):
        known.search("x" * (MAX_QUERY_CHARACTERS + 1))
    with pytest.raises(InputError):
        known.search(PORT, limit=0)


def test_an_empty_knowledge_base_still_finds_the_failure(kb):
    reply = kb.search(PORT)
    assert (reply.verdict, reply.results, reply.errors[0].text) == ("none", [], PORT)
    assert "empty" in reply.notice


@pytest.mark.parametrize(
    ("paste", "entry"),
    [
        ("fatal: refusing to merge unrelated histories", "git/unrelated-histories"),
        ("ModuleNotFoundError: No module named 'requests'", "python/no-module-named"),
        ("bash: terraform: command not found", "shell/command-not-found"),
        ("zsh: command not found: kubectl", "shell/command-not-found"),
        ("bash: python: command not found", "python/python-command-not-found"),
        ("bash: ./release.sh: Permission denied", "shell/script-not-executable"),
        ("Segmentation fault (core dumped)", "c/segmentation-fault"),
    ],
)
def test_a_general_entry_answers_any_name_and_a_particular_one_only_its_own(starter, paste, entry):
    reply = starter.search(paste)
    assert (reply.verdict, reply.results[0].id) == ("match", f"starter:{entry}")


def test_a_name_elsewhere_in_the_paste_does_not_stand_for_the_one_in_the_message(kb):
    entry = "(.text+0x17): undefined reference to `main'"
    ingest_threads(kb, [Thread(id="t:main", title="The linker finds no main", errors=[entry], answers=["Add one."])])
    assert kb.search(entry.replace("0x17", "0x2b")).verdict == "match"
    assert kb.search("ld: a.o: in function `main':\na.c:(.text+0x5): undefined reference to `crc32'").verdict != "match"


def test_a_generic_trailer_is_no_match_for_another_cause(kb):
    cause, trailer = "gzip: stdin: not in gzip format", "tar: Error is not recoverable: exiting now"
    ingest_threads(kb, [Thread(id="t:gzip", title="Not gzip", errors=[cause, trailer], answers=["Drop the -z."])])
    assert kb.search(f"{cause}\n{trailer}").verdict == "match"
    assert kb.search(f"tar: a.tgz: Cannot open: No such file or directory\n{trailer}").verdict != "match"
    assert kb.search(trailer).verdict == "related"


@pytest.mark.parametrize(("stock_names", "is_match"), [([], False), (["orders"], True)])
def test_a_stock_name_stands_for_any_name_only_in_the_records_that_declare_it(kb, stock_names, is_match):
    error = 'kafka: Topic "orders" not present in metadata after 60000 ms'
    title = "The orders topic is missing from the metadata"
    ingest_threads(kb, [Thread(id="t:1", title=title, errors=[error], answers=["Create it."], stock_names=stock_names)])
    assert (kb.search(error.replace("orders", "users")).verdict == "match") == is_match
