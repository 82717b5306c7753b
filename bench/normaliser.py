"""Measures two choices in the normaliser: its own HTML converter against a library, and batches against a loop.

On 3,560 posts from Stack Overflow and two Discourse forums, beside html-to-markdown:

    converter                     ms a post   read differently once rendered   gain backslashes
    our own                       .06         15                               47
    library                       .11         11                               20
    library, escaping             .12         3                                1,545
    library, with our clean-up    .20         5                                67

Our 15 are mostly a typed "1." that becomes a list. The plain library turns `__init__.py` into "init.py", and the
backslashes of the escaping one show in JSON and MCP replies. The last reads as well as our own, but would slow the
normalising of a forum by about a third.
"""

import argparse
import gzip
import re
import time
from collections.abc import Callable
from functools import partial
from itertools import islice
from pathlib import Path

import html_to_markdown
from markdown_it import MarkdownIt
from selectolax.lexbor import LexborHTMLParser

from fixbase.ingest.normalise import from_html, markdown_writer, normalise, normalise_all
from fixbase.ingest.threads import Thread

_BASE = "https://example.org/"
_BATCH = 100
_RENDERER = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.normaliser", description=__doc__.partition("\n")[0])
    parser.add_argument("files", nargs="+", type=Path, help="threads, as .jsonl.gz")
    parser.add_argument("--threads", type=int, default=200, help="how many of each file")
    arguments = parser.parse_args()
    threads = []
    for path in arguments.files:
        with gzip.open(path) as lines:
            threads += map(Thread.model_validate_json, islice(lines, arguments.threads))
    posts = [post.body for thread in threads if thread.format == "html" for post in (thread, *thread.answers)]
    plain = _library(escape=False)
    converters = {
        "own": lambda post: from_html.html_to_markdown(post, _BASE),
        "library": plain,
        "library, escaping": _library(escape=True),
        "library, on a prepared page": lambda post: plain(_prepared(post)),
    }
    for name, convert in converters.items():
        _judge(name, convert, list(map(_without_previews, posts)))
    _time({name: partial(_each, convert) for name, convert in converters.items()}, posts, "post")
    _time({"in batches": normalise_all, "one by one": partial(_each, normalise)}, threads, "thread")


def _library(*, escape: bool) -> Callable[[str], str]:
    options = html_to_markdown.ConversionOptions(
        extract_metadata=False, escape_misc=escape, escape_asterisks=escape, escape_underscores=escape
    )
    return lambda post: html_to_markdown.convert(post, options).content or ""


def _without_previews(post: str) -> str:
    """Converters differ on these by design."""
    page = LexborHTMLParser(post)
    for node in page.css("aside, .lightbox-wrapper, img, a.anchor"):
        node.decompose()
    return page.body.html


def _prepared(post: str) -> str:
    """The least that must be done first: forum furniture dropped, links made absolute, words protected."""
    body = LexborHTMLParser(post).body
    for node in reversed(body.css("script, svg, nav, [hidden], .signature, .avatar, .anchor, .emoji, .quote .title")):
        node.decompose()
    for node in body.css("a[href]"):
        node.attrs["href"] = markdown_writer.web_url(node.attrs["href"], _BASE) or ""
    for node in list(body.traverse(include_text=True)):
        is_prose = node.tag == "-text" and node.parent.tag not in ("pre", "code")
        if is_prose and (text := markdown_writer.protect(node.text_content)) != node.text_content:
            node.replace_with(text)
    return body.html


def _judge(name: str, convert: Callable[[str], str], posts: list[str]) -> None:
    pairs = [(post, markdown_writer.rendered(convert(post))) for post in posts]
    changed = sum(_shown(post) != _shown(_RENDERER.render(made)) for post, made in pairs)
    escaped = sum(made.count("\\") > post.count("\\") for post, made in pairs)
    print(f"{name}: of {len(posts)} posts, {changed} read differently and {escaped} gain backslashes")


def _shown(html: str) -> str:
    """The characters that a reader sees, less those that may become a bullet or a mark."""
    return re.sub(r"[\s`^-]", "", LexborHTMLParser(html).body.text())


def _each(work: Callable, items: list) -> list:
    return list(map(work, items))


def _time(ways: dict[str, Callable[[list], object]], items: list, unit: str) -> None:
    """The ways take turns, so that a busy machine slows them alike."""
    seconds = dict.fromkeys(ways, 0.0)
    for way in ways.values():
        way(items[::10])
    for start in range(0, len(items), _BATCH):
        for name in sorted(ways, reverse=start // _BATCH % 2 == 1):
            started = time.process_time()
            ways[name](items[start : start + _BATCH])
            seconds[name] += time.process_time() - started
    for name, total in seconds.items():
        print(f"{name}: {total / len(items) * 1000:.2f} ms a {unit}")


if __name__ == "__main__":
    main()
