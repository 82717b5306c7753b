import io
import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from fixbase.api.chat import teams
from fixbase.api.chat.slack import blocks
from fixbase.api.client.printing import Layout, write
from fixbase.api.reply import render
from fixbase.api.reply.model import Reply
from fixbase.api.reply.printed import printed_reply
from tests.replies import ERROR, PORTAL, reply, result

PIECES = [
    *("\x1b[2J", "\x1b]52;c;aGk=\x07", "\x9b1m", "\x00", "\u202e", "&#x202e;", "&#10;", "\r", "\u2028"),
    *("\n", "\n\n", " ", "    ", "```", "````", "~~~", "`", "**", "_", "\\", "!", "- ", "1. ", "> ", "# ", "word", ":"),
    *("::error::x", "::stop-commands::x", "##[error]", "##vso[task.x]", "%0A", "/merge", "<b>", "&", "<", ">"),
    *("@channel", "@here", "@ines", "<!channel>", "<@U1>", "[a](javascript:x)", "![a](https://example.com/a.png)"),
]
nasty = st.lists(st.sampled_from(PIECES), max_size=14).map("".join)
quick = settings(derandomize=True, deadline=None, max_examples=150)


def hostile(text):
    fields = dict.fromkeys(["error", "title", "author", "id", "source", "cause", "problem", "owner", "banner"], text)
    results = result(f"{text} ", general=True, outdated=True, **fields), result(text, "related", text, title=text)
    return reply(*results, errors=[text, text + "!"], causes={"site:a/1": text})


class Terminal(io.StringIO):
    def isatty(self):
        return True


def test_it_leads_with_the_fix_and_credits_it():
    found = reply(
        result(licence="CC BY-SA 4.0", verified="nginx 1.27"),
        result("Reboot.", "related", id="site:2", title="Another port"),
        result("Pray.", "none", id="site:3", title="Far off"),
    )
    text = render(found, "text", portal_url=PORTAL)
    order = ["Known fix: A taken port", "line 10", ERROR, "free-port", "https://example.com/q/1", "by Ines"]
    order += ["CC BY-SA 4.0", "verified with nginx 1.27", f"{PORTAL}/records/site:a/1", "Another port"]
    assert sorted(order, key=text.index) == order
    assert not re.search("Reboot|Far off", text)


def test_each_failure_gets_its_own_answer():
    second = result("Run `grow`.", error="Disk full", id="site:2")
    found = reply(result(), second, errors=[ERROR, "Disk full", "Odd noise"])
    order = [ERROR, "free-port", "Disk full", "grow", "no known fix", "Odd noise"]
    assert sorted(order, key=render(found, "text").index) == order
    assert [line.split()[0] for line in render(found, "github").splitlines()] == ["::error", "::error", "::notice"]


def test_a_related_record_is_not_called_the_fix():
    found = reply(result(verdict="related"))
    text = render(found, "text")
    assert text.startswith("No exact match") and "the host is taken" in text
    assert "free-port" not in render(found, "github")


def test_a_record_with_no_solution_is_a_known_problem():
    assert render(reply(result(None)), "text").startswith("Known problem, no fix yet")


def test_with_nothing_known_it_links_to_the_form():
    text = render(reply(result(verdict="none")), "markdown", portal_url=PORTAL)
    assert f"[Write the fix]({PORTAL}/new?error=Error%3A+the+port+is+taken)" in text
    assert text.startswith("**No known fix.**") and "free-port" not in text


def test_a_destructive_command_is_named_before_the_fix_even_if_cut_off():
    text = render(reply(result("Some words. " * 200 + "\n\n    git reset --hard")), "text", max_length=600)
    assert text.index("destroy data: `git reset --hard`") < text.index("Some words")


def test_code_is_kept_as_written():
    code = 'npm i @scope/pkg && echo "<a> *b* $HOME"\n\tcat <<EOF\n```\n::1 localhost'
    tokens = MarkdownIt().parse(render(reply(result(f"````sh\n{code}\n````")), "markdown"))
    assert [token.content for token in tokens if token.info == "sh"] == [code + "\n"]


@pytest.mark.parametrize("form", ["markdown", "text", "github"])
def test_any_length_is_kept_and_no_command_is_halved(form):
    commands = "".join(f"tool step-{number} \\\n  --only /srv/app/{number}\n" for number in range(200))
    found = reply(result(f"Run these.\n\n```sh\n{commands}```"), result(id="site:2", verdict="related"))
    for length in [1, 12, *range(40, 1500, 73)]:
        text = render(found, form, max_length=length, portal_url=PORTAL)
        assert len(text) <= length and (text or length < 40)
        assert text.count("```") % 2 == 0
        assert re.findall(r"step-(\d+)", text) == re.findall(r"/srv/app/(\d+)", text)
        assert "step-0" not in text or ("by Ines" in text and "Cut short" in text)
    assert "step-9" in text


@quick
@given(nasty)
def test_no_text_reaches_a_terminal_or_a_runner_as_a_command(text):
    found, screen = hostile(text), Terminal()
    write(printed_reply(found, Layout(columns=80), None), screen)
    for shown in (render(found, "text"), render(found, "markdown"), re.sub(r"\x1b\[[\d;]*m", "", screen.getvalue())):
        assert not re.search("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202e\u2028]", shown)
        assert not re.search(r"(?m)^\s*::(error|stop-commands)::|##(vso)?\[", shown)
    lines = render(found, "github").splitlines()
    assert [re.match(r"::(\w+) title=[^:,]*::", line)[1] for line in lines] == ["error", "notice"]
    assert not re.search(r"##(vso)?\[", "".join(lines))


@quick
@given(nasty)
def test_no_text_becomes_markup_or_a_mention(text):
    markdown = render(hostile(text), "markdown", portal_url=PORTAL)
    page = MarkdownIt().render(markdown)
    prose = re.sub(r"(?s)<code.*?</code>|href=\"[^\"]*\"", "", page)
    assert not re.search(r"<b>|<img|<h\d|javascript:x\"|(?<![\w/])@\w", prose)
    assert not re.search(r"(?i)(?<![a-z0-9])@(channel|here)(?![a-z0-9/])", re.sub(r"\(https://\S*\)", "", markdown))
    assert not re.search(r"(?m)^/merge", re.sub(r"(?ms)^(`{3,})\w*\n.*?\n\1$", "", markdown))
    assert ">Open the record</a>" in prose  # so no block was left open


@settings(quick, max_examples=60)
@given(nasty, st.sampled_from([1, 400]))
def test_chat_messages_keep_within_their_limits(text, times):
    answer = Reply.of(hostile(text * times), PORTAL)
    message = blocks.message(answer)
    sections = [block["text"]["text"] for block in message["blocks"] if block["type"] == "section"]
    assert len(message["blocks"]) <= 50
    assert all(0 < len(section) <= 3000 and section.count("```") in (0, 2) for section in sections)
    assert not re.search("<(?!https://)", "".join([message["text"], *sections]))
    assert len(json.dumps(teams._message(answer))) < 28_000


@pytest.mark.parametrize("character", ["`", "[", "*", " ", ":", "@", "\x1b[", "\ud800", "\n", ">", "1"])
def test_a_megabyte_of_one_character_is_rendered(character):
    text = render(reply(result(character * 1_000_000)), "markdown", max_length=2000)
    assert text.startswith("**Known fix") and len(text.encode()) <= 8000


def test_code_is_highlighted_on_a_terminal_and_not_wrapped(monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.delenv("NO_COLOR", raising=False)
    line, screen = f"import {'a' * 200}", Terminal()
    write(printed_reply(reply(result(f"```python\n{line}\n```")), Layout(columns=80), None), screen)
    assert re.search(r"\x1b\[[\d;]+mimport\x1b", screen.getvalue())
    assert f"\n{line}\n" in re.sub(r"\x1b\[[\d;]*m", "", screen.getvalue())
