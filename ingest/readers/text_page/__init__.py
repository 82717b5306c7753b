"""Plain-text pages, copied or scraped from any forum. One segmenter reads all layouts."""

from collections.abc import Iterator

from fixbase.ingest.inputs import InputFile, ReadOptions
from fixbase.ingest.readers.text_page.page import segment, segments
from fixbase.ingest.threads import Notice, Skipped, Thread

__all__ = ["read", "recognises", "segment"]

_MOST_CHARACTERS = 1_000_000
_MOST_LINES = 20_000


def recognises(file: InputFile) -> bool:
    return "\0" not in file.head


def read(file: InputFile, options: ReadOptions) -> Iterator[Thread | Skipped | Notice]:
    text = file.text()
    if len(text) > _MOST_CHARACTERS or text.count("\n") > _MOST_LINES:
        limit = f"{_MOST_LINES:,} lines or {_MOST_CHARACTERS:,} characters"
        yield Skipped(file.place, f"a text page may have up to {limit}; save each thread as a file of its own")
        return
    threads = list(segments(text))
    for thread in threads:
        thread.url = thread.url or file.url
        yield thread
    if not threads:
        yield Skipped(file.place, "it holds no question, answer or error")
    elif not any(thread.answers or thread.kind == "qa" for thread in threads):
        yield Notice(file.place, "no answer could be told apart, so the text is searchable as a problem without a fix")
