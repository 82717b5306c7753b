import inspect
import io
import textwrap

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fixbase.ingest.inputs import InputFile, ReadOptions
from fixbase.ingest.readers.text_page import read, segment
from fixbase.ingest.threads import Notice, Skipped, Thread

QUESTION = "Import fails on the server\n\nWhen I run the job I get:\n\nImportError: no module named tin\n\nWhy?\n"


def results(text, url=None):
    return list(read(InputFile("page.txt", "page.txt", lambda: io.BytesIO(text.encode()), url=url), ReadOptions()))


def test_a_question_alone_is_kept_without_a_fix_and_with_a_notice():
    thread, notice = results(QUESTION, url="https://example.org/t/1")
    assert (thread.title, thread.answers, thread.id) == ("Import fails on the server", [], None)
    assert thread.url == "https://example.org/t/1"
    assert "```\nImportError: no module named tin\n```" in thread.body
    assert isinstance(notice, Notice)


@pytest.mark.parametrize(
    "text",
    [
        "",
        "apple\npear\nquince\nmedlar\n",
        "Sharing Licence\n\nYou may copy this work. You must keep this notice.\n\nIt comes without any warranty.\n",
        inspect.getsource(textwrap),
    ],
    ids=["empty", "word list", "licence", "source code"],
)
def test_text_without_a_problem_is_skipped(text):
    assert results(text) == [Skipped("page.txt", "it holds no question, answer or error")]


def test_an_overlong_file_is_skipped_with_the_limit():
    [skipped] = results(QUESTION * 6000)
    assert "20,000 lines" in skipped.reason


def test_each_question_of_a_list_keeps_its_own_answer():
    threads = results(
        "Printer help\n\nQ: Why is the page blank?\nA: The toner is empty, so replace it.\n\n"
        "Q: Why does it report a jam?\nA: Open the rear door and remove the sheet.\n"
    )
    assert [(thread.title, [answer.body for answer in thread.answers]) for thread in threads] == [
        ("Why is the page blank?", ["The toner is empty, so replace it."]),
        ("Why does it report a jam?", ["Open the rear door and remove the sheet."]),
    ]


@pytest.mark.parametrize(
    "code",
    [
        "def load(path):  \n\twith open(path) as file:\n\n\t\treturn file.read()",
        "2021-03-04  17\n2021-03-05  21\n2021-03-06  19",
        "<profile>\n  <id>home</id>\n</profile>",
    ],
    ids=["white space", "dates", "site words"],
)
def test_code_is_fenced_byte_for_byte(code):
    [answer] = segment(f"{QUESTION}\nAnswer 1\n\nYou need this:\n\n{code}\n\nThen it will work.").answers
    assert f"```\n{code}\n```" in answer.body


def test_a_writers_own_headings_start_no_post():
    [answer] = segment(f"{QUESTION}\nAnswer 1\n\nOption 1:\nInstall it with pip.\nOption 2:\nUse the image.").answers
    assert "Option 1:" in answer.body
    assert "Use the image." in answer.body


def test_credit_votes_and_the_askers_comment_are_kept():
    thread = segment(
        f"{QUESTION}Tags: python, cron\nasked May 2, 2021 at 9:14 by Ines Roth\n1 Answer\n12\n"
        "Install it for the user that runs the job.\nanswered May 2, 2021 at 9:40 by tern_7\n"
        "That was the cause, thank you. – Ines Roth May 2, 2021 at 10:02\n"
        "Source: https://example.org/q/7\nLicensed under CC BY-SA 4.0\n"
    )
    assert (thread.kind, thread.author, thread.tags) == ("qa", "Ines Roth", ["python", "cron"])
    assert (thread.url, thread.licence) == ("https://example.org/q/7", "CC BY-SA 4.0")
    answer, comment = thread.answers
    assert (answer.author, answer.score, answer.by_asker) == ("tern_7", 12, False)
    assert (comment.by_asker, comment.reply_to) == (True, answer.id)


PIECES = [
    *QUESTION.splitlines(),
    *["Answer 1", "Q: why is it so slow?", "A: use the other one", "Best answer", "2 Answers", "Related", "Reply", "7"],
    *["ann wrote:", "> quoted", ">", "```", "--", "____", "#1", "bob 2020-01-02", "3 Likes", "追问", "Code:", "Tags:"],
    *["Try it again now. – bob Jan 2, 2020", "[10:02] <bob> hello", "4 questions", "Sponsored", "\0", "\u200b", "²"],
]


@settings(derandomize=True, deadline=None, max_examples=400)
@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=12), max_size=16))
def test_any_text_gives_a_thread_or_none(rows):
    thread = segment("\n".join(rows))
    assert thread is None or (isinstance(thread, Thread) and all(answer.body.strip() for answer in thread.answers))


def test_a_changelog_is_skipped():
    entries = [f"tin 1.{n} (4 May 2021)\n\n  * Fix a crash on start.\n  * Error: no longer shown\n" for n in range(5)]
    assert results("\n".join(entries)) == [Skipped("page.txt", "it holds no question, answer or error")]


def test_an_empty_place_for_answers_needs_no_notice():
    [thread] = results(QUESTION + "\n\nAnswer 1\n\n等待大神答复\n")
    assert thread.title == "Import fails on the server"
