"""Plain-text pages, copied or scraped from any forum. One segmenter reads all layouts."""

from collections.abc import Iterator

from fixbase.ingest.inputs import InputFile, ReadOptions
from fixbase.ingest.readers.text_page.page import segment, segments
from fixbase.ingest.readers.text_page.posts import Post
from fixbase.ingest.threads import Notice, Skipped, Thread
from fixbase.kb.exceptions import LimitError

__all__ = ["read", "recognises", "segment"]


def recognises(file: InputFile) -> bool:
    return "\0" not in file.head


def read(file: InputFile, options: ReadOptions) -> Iterator[Thread | Skipped | Notice]:
    text, comments = file.text(), list[Post]()
    try:
        threads = list(segments(text, comments))
    except LimitError as error:
        yield Skipped(file.place, str(error))
        return
    for thread in threads:
        thread.url = thread.url or file.url
        yield thread
    if comments:
        yield Notice(file.place, f"comments between the posts were left out ({len(comments):,})")
    if not threads:
        yield Skipped(file.place, "it holds no question, answer or error")
    elif not any(thread.answers or thread.kind == "qa" for thread in threads):
        yield Notice(file.place, "no answer could be told apart, so the text is searchable as a problem without a fix")
