import html

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from selectolax.lexbor import LexborHTMLParser

from fixbase.ingest.normalise import to_markdown

RENDERER = MarkdownIt("commonmark", {"html": True}).enable(["table", "strikethrough"])
CODE = 'if a < b && c:\n\tprint("*x*")  \n\n\n    ```\n  <T> &amp; __init__'


def page(markdown):
    return LexborHTMLParser(RENDERER.render(markdown))


@pytest.mark.parametrize(
    ("source", "format"),
    [
        (f"<pre><code>{html.escape(CODE)}\n</code></pre>", "html"),
        (f"<ol><li>Run<pre>{html.escape(CODE)}</pre></li><li>Done</li></ol>", "html"),
        (f"<blockquote><pre>{html.escape(CODE)}</pre></blockquote>", "html"),
        (f"<p><b>See <code>{html.escape(CODE)}</code></b></p>", "html"),
        (f"h3. Steps\r\n{{code:python|title=a.py}}\r\n{CODE}\r\n{{code}}", "text"),
        (f"{{noformat}}{CODE}{{noformat}}", "jira"),
        (f"Run:\n\n````\n{CODE}\n````", "markdown"),
        (f"Run:\n\n````\n{CODE}", None),
    ],
)
def test_code_stays_byte_for_byte(source, format):
    markdown = to_markdown(source, format)
    assert CODE in markdown
    assert page(markdown).css_first("pre").text() == CODE + "\n"


@pytest.mark.parametrize("format", ["html", "text"])
@pytest.mark.parametrize(
    "prose",
    [
        "Use List<T> in __init__, or *args and **kwargs.",
        r"Open \\host\share\.config",
        "# no heading",
        "a[i](x) &copy; `odd",
    ],
)
def test_prose_survives_rendering(prose, format):
    source = f"<p>{html.escape(prose)}</p>" if format == "html" else prose
    assert page(to_markdown(source, format)).body.text().strip() == prose


def test_ordinary_prose_gets_no_escapes():
    prose = r"Set max_size to 2 * n (see #4) in C:\Temp, then run SELECT count(*) - it's [mostly] fine!"
    assert to_markdown(f"<p>{prose}</p>", "html") == prose


def test_markdown_keeps_generics_and_loses_comments():
    source = (
        "<!-- Describe\n\nthe bug -->\nA Vec<T> in __init__.py, `<b>` and __very bold__.\n\n```\n<!-- kept -->\n```"
    )
    assert to_markdown(source, "markdown") == (
        "A `Vec<T>` in `__init__.py`, `<b>` and __very bold__.\n\n```\n<!-- kept -->\n```"
    )


@pytest.mark.parametrize(
    ("source", "format"),
    [
        ('<a href="/a/1">one</a> <a href="javascript:alert(1)">two</a>', "html"),
        ("[one](/a/1) [two](javascript:alert(1))", "markdown"),
        ("[one|/a/1] [two|mailto:two@example.org]", "jira"),
    ],
)
def test_links_are_absolute_and_on_the_web(source, format):
    assert to_markdown(source, format, "https://example.org/q/7") == "[one](https://example.org/a/1) two"


def test_forum_furniture_goes():
    source = (
        '<p>See <a class="mention" href="/u/ana">@ana</a> <img class="emoji" src="/e.png" alt=":wave:"></p>'
        '<aside class="onebox"><header><a href="https://example.org/d">example.org</a></header>'
        '<h3><a href="https://example.org/d">Docs</a></h3><p>A long preview</p></aside>'
        '<div class="signature">My rig</div><script>track()</script>'
    )
    assert to_markdown(source, "html") == "See @ana\n\n[Docs](https://example.org/d)"


def test_lists_tables_and_broken_lines():
    source = "<ul><li>a<ul><li>b</li></ul></li></ul>"
    source += "<table><tr><th>k</th><th>v</th></tr><tr><td>x|y</td><td>1</td></tr></table>"
    shown = page(to_markdown(source + "<pre>one<br>two</pre>", "html"))
    assert shown.css_first("li li").text() == "b"
    assert [cell.text() for cell in shown.css("td")] == ["x|y", "1"]
    assert shown.css_first("pre").text() == "one\ntwo\n"


def test_wiki_markup():
    source = "h2. Steps\n# Open {{app.js}}\n# Ask [~kim] about *this*\n\n||a||b||\n|1|2|\n{quote}said{quote}"
    assert to_markdown(source, "text") == (
        "## Steps\n\n1. Open `app.js`\n1. Ask @kim about **this**\n\n| a | b |\n| --- | --- |\n| 1 | 2 |\n\n> said"
    )


def test_output_in_plain_text_is_fenced():
    output = 'Traceback (most recent call last):\n  File "a.py", line 1, in <module>\nKeyError: 3'
    assert to_markdown(f"I get this:\n{output}\nWhy does it do that?") == (
        f"I get this:\n\n```\n{output}\n```\n\nWhy does it do that?"
    )


def test_deep_nesting_keeps_the_text():
    assert to_markdown("<div>" * 20_000 + "bottom", "html") == "bottom"
    assert "bottom" in to_markdown("<blockquote><b>" * 1000 + "bottom", "html")
    assert to_markdown("<li><dd>" * 50_000 + "bottom", "html") == "bottom"


@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.text("ab <>&`~*_\\\n\t#[]()", min_size=1).filter(str.strip))
def test_any_code_survives(code):
    markdown = to_markdown(f"<pre><code>{html.escape(code)}</code></pre>", "html")
    assert page(markdown).css_first("pre").text() == code.strip("\n") + "\n"


def test_a_run_of_closing_tags_is_not_backtracked_over():
    markdown = to_markdown("Start " + "</p>" * 20_000 + " end</p></details>", "markdown")
    assert markdown.startswith("Start ")
    assert markdown.endswith(" end")
