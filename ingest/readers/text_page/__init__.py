"""Plain-text pages, copied or scraped from any forum. One segmenter reads every layout; `words/` holds the languages."""

from collections.abc import Iterator

from fixbase.ingest.inputs import InputFile, ReadOptions
from fixbase.ingest.readers.text_page.page import segment
from fixbase.ingest.threads import Notice, Skipped, Thread

__all__ = ["read", "recognises", "segment"]

MOST_CHARACTERS = 2_000_000


def recognises(file: InputFile) -> bool:
    return "\0" not in file.head


def read(file: InputFile, options: ReadOptions) -> Iterator[Thread | Skipped | Notice]:
    text = file.text()
    if len(text) > MOST_CHARACTERS:
        yield Skipped(
            file.place, f"it has over {MOST_CHARACTERS:,} characters, too many for one page; split it into threads"
        )
    elif (thread := segment(text)) is None:
        yield Skipped(file.place, "it holds no question, answer or error")
    else:
        thread.url = thread.url or file.url
        yield thread
        if not thread.answers:
            yield Notice(
                file.place, "no answers could be told apart, so its text is searchable as a problem without a fix"
            )
