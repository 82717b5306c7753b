import gzip
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fixbase.kb.failures import errors_in_post, find_failures, names_no_cause
from fixbase.kb.text.cleaning import clean_paste

TRACEBACK = 'Traceback (most recent call last):\n  File "job.py", line 4, in <module>\n    run()\n'
TERRAFORM = """$ terraform plan
╷
│ Error: Invalid count argument
│
│   on queue.tf line 3, in resource "queue" "jobs":
│    3:   count = length(local.names)
│
│ The "count" value depends on attributes that cannot be
│ determined until apply.
╵
Releasing the lock."""
TERRAFORM_TEXT = (
    'Error: Invalid count argument\nThe "count" value depends on attributes that cannot be determined until apply.'
)


@pytest.mark.parametrize(
    ("paste", "text", "line"),
    [
        (TERRAFORM, TERRAFORM_TEXT, 3),
        (TERRAFORM.replace("│ ", "").replace("│", "").replace("╷", "").replace("╵", ""), TERRAFORM_TEXT, 3),
        (TRACEBACK + "shop.errors.OutOfStock: pears", "shop.errors.OutOfStock: pears", 4),
        (
            f"{TRACEBACK}KeyError: 'a'\n\nDuring handling of the above exception, another exception occurred:\n\n"
            f"{TRACEBACK}ValueError: no such shelf",
            "ValueError: no such shelf\nKeyError: 'a'",
            11,
        ),
        (
            'Exception in thread "main" java.lang.IllegalStateException: boot\n\tat shop.App.main(App.java:9)\n'
            "Caused by: java.io.IOException: read\n\tat shop.Db.open(Db.java:3)\n\t... 1 more\n"
            "Caused by: java.net.ConnectException: Connection refused\n\t... 2 more",
            "java.net.ConnectException: Connection refused\njava.io.IOException: read\n"
            'Exception in thread "main" java.lang.IllegalStateException: boot',
            6,
        ),
        (
            "a.c:1:5: warning: unused variable 'n'\na.c:4:3: error: 'y' undeclared\n    4 |   y = 1;\n      |   ^\n"
            "a.c:4:3: note: reported only once\na.c:9:1: error: expected ';'\nmake: *** [Makefile:2: a] Error 1",
            "a.c:4:3: error: 'y' undeclared\na.c:4:3: note: reported only once",
            2,
        ),
        (
            "____ test_total ____\n\n    def test_total():\n>       assert total() == 3\nE       assert 2 == 3\n\n"
            "test_cart.py:5: AssertionError\n==== 1 failed in 0.02s ====",
            "assert 2 == 3\n___ test_total ___",
            5,
        ),
        (
            "npm error code E404\nnpm error 404 Not Found - GET https://example.org/pear\n"
            "npm error A complete log of this run can be found in: /home/a/.npm/_logs/debug-0.log",
            "npm error code E404\n404 Not Found - GET https://example.org/pear",
            1,
        ),
        (
            '{"level":"info","msg":"error budget loaded"}\n{"level":"error","msg":"sync failed","error":"disk full"}',
            "error: sync failed: disk full",
            2,
        ),
        (" ".join((TRACEBACK + "KeyError: 'pear'").split()), "KeyError: 'pear'", 1),
        (json.dumps({"level": "error", "msg": "died", "exc_info": TRACEBACK + "KeyError: 7"}), "KeyError: 7", 1),
        ("$ ./train\nepoch 1\nKilled", "Killed", 3),
        (
            "$ cat notes\ncat: notes: Datei oder Verzeichnis nicht gefunden",
            "cat: notes: Datei oder Verzeichnis nicht gefunden",
            2,
        ),
        ("$ cd x\nbash: cd: x: 没有那个文件或目录", "bash: cd: x: 没有那个文件或目录", 2),
        ("$ git psuh\nfatal: no such verb\n$ git push\nfatal: no upstream branch", "fatal: no upstream branch", 4),
        ("error: mirror timed out, retrying\nfetched\nerror: checksum differs", "error: checksum differs", 3),
        (
            "$ git fetch\nHost key verification failed.\nfatal: Could not read from remote repository.",
            "Host key verification failed.",
            2,
        ),
        ("$ ./a.out\nfree(): invalid pointer", "free(): invalid pointer", 2),
        ('db | UNREACHABLE! => {\n    "msg": "no route"\n}', "db | UNREACHABLE! => no route", 1),
        ("$ git merge\nKONFLIKT (Inhalt): Merge-Konflikt in a.txt", "KONFLIKT (Inhalt): Merge-Konflikt in a.txt", 2),
        (
            "Error applying plan:\n\n1 error occurred:\n\n* a: 1 error(s) occurred:\n\n* shelf.a: quota is used up",
            "Error applying plan:\n* shelf.a: quota is used up",
            1,
        ),
        (
            "Error: Missing shelf\n\nA cupboard needs one shelf or more.",
            "Error: Missing shelf\nA cupboard needs one shelf or more.",
            1,
        ),
        ("error: bad magic\nfatal: the index is torn", "error: bad magic\nfatal: the index is torn", 1),
        (
            "gzip: stdin: odd bytes\ntar: Child returned status 1\ntar: Error is not recoverable",
            "gzip: stdin: odd bytes",
            1,
        ),
        (
            "fatal: no tag here\nloading the data\nepoch 1\nRuntimeError: the card is full",
            "RuntimeError: the card is full",
            4,
        ),
        ("pear: takes a name@version with 'pear get' only", "pear: takes a name@version with 'pear get' only", 1),
        ("Process completed with exit code 1.", "Process completed with exit code 1.", 1),
        ("tar: Error is not recoverable: exiting now", "tar: Error is not recoverable: exiting now", 1),
        ("Your shelf is version 2.6, but 2.7 was specified", "Your shelf is version 2.6, but 2.7 was specified", 1),
        (
            "ERROR: [1] checks failed\n[1]: the limit [64] is low",
            "ERROR: [1] checks failed\n[1]: the limit [64] is low",
            1,
        ),
        (
            "Warning: Added 'a' to the list of hosts.\ngit@a: Permission denied (key).",
            "git@a: Permission denied (key).",
            2,
        ),
        ("warning: option is ignored", "warning: option is ignored", 1),
        ("Hi all, I get this error:\nError: port is taken\nany idea?", "Error: port is taken", 2),
    ],
)
def test_the_whole_message_is_found(paste, text, line):
    first = find_failures(paste)[0]
    assert (first.text, first.line) == (text, line)


@pytest.mark.parametrize(
    "sentence",
    [
        "{}",
        "keep getting {} any clue?",
        "blocked by `{}` since yesterday",
        'our deploy says "{}", what should I do',
        "@ops it crashes with {} when I deploy",
        "{} - has anyone seen this?",
    ],
)
@pytest.mark.parametrize(
    "message", ["TypeError: x is not a function", "Cannot connect to the queue at tcp://q:5672", "ld: cannot find -lz"]
)
def test_chat_words_are_taken_off(sentence, message):
    assert [failure.text for failure in find_failures(sentence.format(message))] == [message]


@pytest.mark.parametrize(
    "prose",
    [
        "",
        "how do I handle errors in a bash script",
        "how to fix slow docker builds",
        "My container cannot reach the database after a restart.",
        "the build fails on arm laptops",
        "Der Dienst startet seit gestern nicht mehr.",
        "升级以后服务无法启动，好像是配置文件的位置变了。",
        "try:\n    run()\nexcept ValueError:\n    raise RuntimeError('cannot run')",
    ],
)
def test_prose_and_source_hold_no_failure(prose):
    assert find_failures(prose) == []


def test_context_has_the_command_and_the_source():
    context = find_failures(TERRAFORM)[0].context
    assert context.startswith("$ terraform plan")
    assert "count = length(local.names)" in context


def test_each_failure_is_reported_once_and_echoes_not_at_all():
    paste = "a.c:1:1: error: no type\nb.c:7:2: error: no type\nb.c:9:2: error: bad cast\nmake: *** [all] Error 2"
    assert [failure.line for failure in find_failures(paste)] == [1, 3]
    assert len(find_failures(paste, limit=1)) == 1


def test_distinct_failures_score_alike():
    first, second = find_failures("a.c:1:1: error: no type\nb.c:9:2: error: bad cast")
    assert second.score > 0.8 * first.score


@pytest.mark.parametrize(
    ("message", "names_none"),
    [
        ("Error: Process completed with exit code 1.", True),
        ("BUILD FAILED", True),
        ("Error applying plan:", True),
        ("Error: Command failed: make invalid-shelf", True),
        ("tar: Error is not recoverable: exiting now", True),
        ("Error applying plan:\n* shelf.a: quota is used up", False),
        ("Error: Command failed: git push\nfatal: no such remote", False),
        ("Host key verification failed.", False),
        ("Error: port is taken", False),
    ],
)
def test_a_message_that_names_no_cause_is_known(message, names_none):
    assert names_no_cause(message) == names_none


@pytest.mark.parametrize("size", [200, 25_000])
def test_the_cause_is_found_deep_in_a_ci_log(size):
    noise = [f"test handles_error_{n} ... ok" if n % 3 else f"compiling unit {n}" for n in range(size)]
    lines = [
        "##[group]Run ./prepare",
        "error: cache is cold",
        *noise,
        "##[group]Run ./migrate",
        'ERROR:  relation "carts" does not exist',
        "##[error]Process completed with exit code 1.",
        "##[group]Run ./upload",
        *noise,
    ]
    first = find_failures("\n".join(f"2031-03-04T05:06:07.1234567Z {line}" for line in lines))[0]
    assert (first.text, first.line) == ('ERROR:  relation "carts" does not exist', size + 4)
    assert 0.3 < first.score <= 1


def test_an_error_is_found_in_one_enormous_line():
    assert find_failures("step ok " * 100_000 + "OSError: disk is gone")[0].text == "OSError: disk is gone"


@pytest.mark.parametrize("padding", [0, 960, 3970])
def test_secrets_are_redacted_before_text_is_cut(padding):
    token = "gh" + "p_" + "a1B2" * 9
    failure = find_failures(f"$ deploy --token {token}\nerror: {'x' * padding} bad {token}")[0]
    assert "a1B2" not in failure.text + failure.context
    assert len(failure.text) <= 1000


PIECES = [*TERRAFORM.split("\n"), TRACEBACK, "Error: ", '{"level":"error",', '"msg":1}', "I get ", "\x1b[31m", "```"]


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.lists(st.sampled_from([*PIECES, *'\n\n\r\0\ud800İ`"> :', "\n" * 120]) | st.text(max_size=5)).map("".join))
def test_any_text_gives_well_formed_results(paste):
    assert clean_paste(paste).count("\n") == paste.count("\n")
    for failure in find_failures(paste):
        assert 1 <= failure.line <= paste.count("\n") + 1
        assert 0 <= failure.score <= 1
        assert 0 < len(failure.text) <= 1000
        assert len(failure.context) <= 1500
    assert all(0 < len(error) <= 1200 for error in errors_in_post(paste))


def test_the_first_failure_holds_the_key_line_of_real_tool_output(shared):
    with gzip.open(shared / "queries/dev.jsonl.gz", "rt", encoding="utf-8") as lines:
        queries = [query for query in map(json.loads, lines) if "key_line" in query]
    firsts = ["".join(failure.text for failure in find_failures(query["text"], 1)) for query in queries]
    held = ["".join(q["key_line"].split()) in "".join(text.split()) for q, text in zip(queries, firsts, strict=True)]
    assert sum(held) / len(held) >= 0.97


def test_distinct_failures_of_a_long_log_score_alike_and_the_first_leads():
    errors = ["cart.c:4:3: error: 'y' undeclared", "shelf.c:9:1: error: expected ';' before 'return'"]
    lines = ["$ make -k", *(f"cc -c unit{n}.c" for n in range(150)), *errors, 'The command "make -k" exited with 2.']
    first, second = find_failures("\n".join(lines))[:2]
    assert [first.text, second.text] == errors
    assert second.score >= 0.3 * first.score


def test_a_script_quoted_in_the_verdict_is_not_its_output():
    script = ['The command "if true; then', *["  run_the_next_stage now"] * 20, 'fi" exited with 1.']
    lines = ["$ if true; then", *(f"stage {n}" for n in range(150)), "Task never defined: lint", *script]
    assert find_failures("\n".join(lines))[0].text == "Task never defined: lint"


def test_a_long_gap_inside_a_message_is_not_backtracked_over():
    [failure] = find_failures("I get TypeError: x is not a function" + " " * 1100 + "z any ideas?")
    assert failure.text.startswith("TypeError: x is not a function")
    assert "ideas" not in failure.text
