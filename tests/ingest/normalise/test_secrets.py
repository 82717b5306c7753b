import pytest

from fixbase.ingest.normalise import normalise, redact_thread
from fixbase.ingest.threads import Answer, Thread
from fixbase.kb.records import SolutionTranslation, Translation

TAIL = "q8Zr2LmX0vTn4KdW7sYb1HcJ5uPe9AfG3oRi"
TOKEN = "ghp" + "_" + TAIL


@pytest.mark.parametrize(
    ("body", "format"),
    [
        (f"<pre>export T={TOKEN}\nnext line</pre>", "html"),
        (f"<p>ghp_<b>{TAIL[:9]}</b><wbr>{TAIL[9:]}</p>", "html"),
        (f"<p>ghp&#95;{TAIL}</p>", "html"),
        (f"<p>ghp_<!-- -->{TAIL}</p>", "html"),
        (f"<pre><span>&quot;password&quot;</span>: <span>&quot;{TAIL}&quot;</span></pre>", "html"),
        (f'<a href="https://example.org/?a=1&amp;access_token={TAIL}">link</a>', "html"),
        (f"<p>text<!-- {TOKEN} --></p>", "html"),
        (f"ghp\\_{TAIL}", "markdown"),
        (f"ghp&lowbar;{TAIL}", "markdown"),
        (f"{{code}}{TOKEN}{{code}}", "text"),
    ],
)
def test_no_secret_survives_markup(body, format):
    thread = redact_thread(Thread(id="test:1", title="t", body=body, format=format))
    assert TAIL[9:] not in thread.model_dump_json() + normalise(thread).model_dump_json()
    assert redact_thread(thread) == thread


def test_markup_around_a_secret_stays():
    body = f"<pre><code>a &lt; b\nT={TOKEN}</code></pre><p>Why?</p>"
    made = normalise(redact_thread(Thread(id="test:1", body=body, format="html")))
    assert made.problem == "```\na < b\nT=[REDACTED]\n```\n\nWhy?"


def test_every_field():
    url = f"https://bo:{TAIL}@example.org/"
    answer = Answer(body=TOKEN, url=url, author_url=url, translations=[SolutionTranslation(language="de", text=TOKEN)])
    translation = Translation(language="de", title=TOKEN, problem=TOKEN)
    thread = Thread(title=TOKEN, url=url, tags=[TOKEN], errors=[TOKEN], translations=[translation], answers=[answer])
    assert TAIL not in redact_thread(thread).model_dump_json()
    assert thread.title == TOKEN


def test_placeholders_are_left_alone():
    thread = Thread(body="<pre>password=&lt;your password&gt;</pre><p>token: <code>$TOKEN</code></p>", format="html")
    assert redact_thread(thread) == thread
