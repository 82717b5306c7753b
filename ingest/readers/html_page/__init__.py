"""Saved web pages. Known forum software is read exactly, any other by its schema.org data and its layout."""

import re
from collections.abc import Iterator

from fixbase.ingest.inputs import InputFile, ReadOptions
from fixbase.ingest.readers.html_page import forum
from fixbase.ingest.readers.html_page.page import HtmlPage, select, text_of
from fixbase.ingest.readers.service_json import Item, site_of
from fixbase.ingest.readers.text_page import segment
from fixbase.ingest.services.discourse import saved_page as discourse
from fixbase.ingest.services.github import saved_page as github
from fixbase.ingest.services.stackexchange import saved_page as stackexchange
from fixbase.ingest.threads import Notice, Skipped, Thread

_PAGE_TAG = re.compile(r"<(?:!doctype html|html|head|body)[\s>]", re.IGNORECASE)
_BLOCKS = "p, div, li, tr, br, pre, blockquote, h1, h2, h3, h4, h5, h6, dt, dd, article, section"


def recognises(file: InputFile) -> bool:
    # A text page that quotes HTML does not start with a tag.
    starts_with_tag = file.head.lstrip().startswith("<")
    is_named = file.name.lower().endswith((".html", ".htm", ".xhtml"))
    return (starts_with_tag and is_named) or ((starts_with_tag or is_named) and bool(_PAGE_TAG.search(file.head)))


def read(file: InputFile, options: ReadOptions) -> Iterator[Item]:
    page = HtmlPage(file.text(), file.place, file.url)
    for site in (stackexchange, discourse, github, forum):
        if items := site.read(page):
            yield from items
            return
    if thread := _read_as_text(page):
        yield thread
        yield Notice(file.place, "no posts stand out in this page's markup, so it was read as plain text")
    else:
        remedy = "if the site draws its posts with scripts, save the page from a browser once it has loaded"
        yield Skipped(file.place, f"no question or discussion was found in this page; {remedy}")


def _read_as_text(page: HtmlPage) -> Thread | None:
    title = forum.title_of(page)
    is_shown = any(text_of(heading) == title for heading in select(page.root, "h1, h2"))
    page.tree.strip_tags(["head", "script", "style", "template", "svg", "nav", "footer", "select", "button"])
    for block in select(page.root, _BLOCKS):
        block.insert_before("\n")
        block.insert_after("\n")
    text = page.root.text()
    # What stands above the page's own heading is its menu.
    thread = segment(text[max(text.find(f"\n{title}\n"), 0) :] if title and is_shown else text)
    if thread and page.url:
        return thread.model_copy(update={"id": page.thread_id, "url": page.url, "site": site_of(page.url)})
    return thread
