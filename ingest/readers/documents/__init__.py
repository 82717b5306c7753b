"""Pages in reStructuredText, AsciiDoc, Word and PDF. Each is turned into Markdown and read as a note."""

from collections.abc import Iterator
from importlib import import_module

from fixbase.ingest.inputs import InputFile, ReadOptions
from fixbase.ingest.threads import ReadItem

# Each module has `convert(file)`, which gives the Markdown and the fields that front matter would hold.
_MODULES = {".rst": "rst", ".rest": "rst", ".adoc": "asciidoc", ".asciidoc": "asciidoc"}


def recognises(file: InputFile) -> bool:
    return _module(file) is not None


def read(file: InputFile, options: ReadOptions) -> Iterator[ReadItem]:
    from fixbase.ingest.readers.notes import addressed, page_threads

    markdown, matter = import_module(f"{__name__}.{_module(file)}").convert(file)
    yield from page_threads(markdown, matter, addressed(file, options))


def _module(file: InputFile) -> str | None:
    if file.start.startswith(b"%PDF-"):
        return "pdf"
    if file.start.startswith(b"PK\x03\x04"):
        return "word" if file.suffix == ".docx" or b"word/document.xml" in file.start else None
    return None if b"\0\0\0" in file.start else _MODULES.get(file.suffix)
