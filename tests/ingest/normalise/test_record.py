import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fixbase.ingest.normalise import normalise, redact_thread
from fixbase.ingest.threads import Answer, Thread
from fixbase.kb.store.copies import copy_keys

ERROR = "TypeError: __init__() missing 1 required positional argument: 'name'"
CODE = "```\nmake deploy\n```"
ENGLISH = ["I run this on my server:", "Why does it stop at once?"]
CHINESE = ["我在服务器上运行这个：", "为什么它立即停止？"]


def record(**fields):
    return normalise(Thread(**{"id": "test:1", "format": "markdown"} | fields))


@pytest.mark.parametrize(
    "title", ["[SOLVED] Disk is full", "Disk is full (solved)", "Solved: Disk is full", "Disk is full [duplicate]"]
)
def test_title_loses_its_status(title):
    assert record(title=title).title == "Disk is full"


@pytest.mark.parametrize("title", ["[ERROR] Disk is full", "Fixed width font (Linux)", "Closed socket raises"])
def test_title_keeps_its_words(title):
    assert record(title=title).title == title


def test_error_in_prose_is_kept_as_printed_and_titles_an_untitled_thread():
    made = record(body=f"<p>It stops with</p><blockquote>{ERROR}</blockquote>", format="html")
    assert made.errors == [ERROR]
    assert made.title == ERROR
    assert "`__init__()`" in made.problem


def test_errors_of_the_source_and_of_answers():
    made = record(
        title="x", errors=["E42 jam"], kind="qa", answers=[Answer(body=f"You may then see:\n\n```\n{ERROR}\n```")]
    )
    assert (made.errors, made.quoted_errors) == (["E42 jam"], [ERROR])


def test_credit_and_links():
    answer = Answer(body="Restart it.", author="bo", author_url="/u/bo", url="javascript:alert(1)")
    made = record(title="x", url="https://example.org/t/1", site="example.org", licence="CC0", answers=[answer])
    solution = made.solutions[0]
    assert (solution.author, solution.author_url) == ("bo", "https://example.org/u/bo")
    assert (solution.url, solution.licence, made.source) == ("https://example.org/t/1", "CC0", "example.org")
    assert record(title="x", url="file:///etc/hosts").url is None


def test_solution_ids_are_unique_and_survive_new_answers():
    answers = [Answer(body="Restart it."), Answer(id="1", body="Upgrade it."), Answer(id="1", body="Remove it.")]
    before = {s.text: s.id for s in record(title="x", answers=answers).solutions}
    after = {s.text: s.id for s in record(title="x", answers=[Answer(body="Move it."), *answers]).solutions}
    assert len(set(before.values())) == 3
    assert before.items() < after.items()


def test_repeated_answer_appears_once():
    made = record(title="x", answers=[Answer(body="Restart it.", score=3), Answer(body="Restart  it.", accepted=True)])
    assert [(s.accepted, s.score) for s in made.solutions] == [(True, 3)]


@pytest.mark.parametrize(
    "parts",
    [
        [ENGLISH[0], f"({CHINESE[0]})", CODE, ENGLISH[1], f"({CHINESE[1]})"],
        [ENGLISH[0], CHINESE[0], CODE, ENGLISH[1], CHINESE[1]],
        [f"{ENGLISH[0]} {CHINESE[0]}", CODE, ENGLISH[1] + CHINESE[1]],
        [CHINESE[0], CODE, CHINESE[1], "英文:", ENGLISH[0], CODE, ENGLISH[1]],
        [ENGLISH[0], CODE, ENGLISH[1], CHINESE[0], CODE, CHINESE[1]],
    ],
)
def test_translation_is_kept_apart(parts):
    body = "\n\n".join(parts)
    made = record(
        title="make - 部署立即停止(Deploy stops at once)", body=body, answers=[Answer(body=body, accepted=True)]
    )
    original, translated = (f"{first}\n\n{CODE}\n\n{second}" for first, second in (ENGLISH, CHINESE))
    assert (made.language, made.title, made.problem) == ("en", "Deploy stops at once", original)
    assert [(t.language, t.title, t.problem) for t in made.translations] == [("zh", "部署立即停止", translated)]
    assert (made.solutions[0].text, made.solutions[0].translations[0].text) == (original, translated)


def test_translation_in_the_same_script():
    french = ["Je lance ceci sur mon serveur et il ne répond pas.", "Pourquoi est-ce que le déploiement s'arrête ?"]
    english = ["I run this on my server and it does not answer.", "Why does the deployment stop when I do that?"]
    made = record(title="make", body="\n\n".join([english[0], french[0], english[1], french[1]]))
    assert made.problem == "\n\n".join(english)
    assert [(t.language, t.problem) for t in made.translations] == [("fr", "\n\n".join(french))]


def test_an_english_message_is_not_an_original():
    body = "升级以后服务起不来了，日志里是：\n\nThe address is already in use by another process.\n\n请问怎么处理？"
    made = record(title="服务起不来", body=body, lang="en")
    assert (made.language, made.problem, made.translations) == ("zh", body, [])


PIECES = [
    "<p>",
    "</p>",
    "<pre>",
    "<li>",
    "<a href='",
    "```",
    "\n",
    "\n\n",
    "> ",
    "{code}",
    "{quote}",
    "|",
    "*",
    "(",
    ")",
]
PIECES += [
    "EDIT:",
    "Thanks",
    "Hi",
    "-- ",
    "I solved it",
    "中文。",
    "é",
    "\x00",
    "\ufdd0",
    " ",
    "    ",
    "wrote:",
    "[",
    "](",
]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=14).map("".join)


@settings(derandomize=True, deadline=None, max_examples=400)
@given(TEXTS, st.lists(TEXTS, max_size=3), st.sampled_from(["html", "markdown", "text", "jira", None]), st.booleans())
def test_any_thread_gives_a_storable_record(body, answers, format, by_asker):
    replies = [Answer(body=text, by_asker=by_asker) for text in answers]
    thread = Thread(id="test:1", title="t", format=format, answers=replies).model_copy(update={"body": body + "\ud800"})
    made = normalise(redact_thread(thread))
    stored = made.model_dump_json()
    assert "\\u0000" not in stored
    assert "\ufdd0" not in stored
    assert all(solution.text.strip() for solution in made.solutions)
    assert copy_keys(made) == copy_keys(normalise(redact_thread(thread)))


@pytest.mark.parametrize(
    ("language", "body"),
    [
        ("cs", "Po aktualizaci se služba nespustí a nevím proč, v logu nic není."),
        ("nl", "Het is niet mogelijk om de dienst te starten, wat is de oorzaak?"),
        ("uk", "Після оновлення сервіс не запускається, і я не знаю чому."),
        ("en", "Data source connection issue"),
    ],
)
def test_language_is_told_from_the_text(language, body):
    assert record(body=body).language == language


def test_a_file_name_is_no_host_for_relative_links():
    assert record(body="See [the list](/hosts).", site="faq.md").problem == "See the list."
    assert "https://forum.example.de/hosts" in record(body="See [the list](/hosts).", site="forum.example.de").problem


ACCOUNT = "We moved the service to a new host last week, and kept its settings and its data as they were. " * 3


@pytest.mark.parametrize(
    ("title", "body", "errors"),
    [
        ("Apply fails", "I get an error when I apply:\n\n```yaml\nkind: Secret\ntype: Opaque\n```", []),
        ("Apply fails", "I got an error:\n\n![my screen](https://example.org/1.png)", []),
        ("Sharing", "Sharing a board is not supported when one of its charts takes a parameter.", []),
        ("Cannot rename a board in the list", ACCOUNT, []),
        ("KeyError: 'board'", ACCOUNT, ["KeyError: 'board'"]),
        ("Cannot open display", "What now?", ["Cannot open display"]),
        (
            "Login",
            "It gives this error:\n\nThe account could not be found in any of the configured directories",
            ["The account could not be found in any of the configured directories"],
        ),
    ],
)
def test_errors_hold_only_messages(title, body, errors):
    assert record(title=title, body=body).errors == errors
