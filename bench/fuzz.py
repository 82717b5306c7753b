"""Fuzzes fixbase's own parsers with atheris: `python -m bench.fuzz TARGET [CORPUS_DIR] [libFuzzer flags]`.

TARGET is paste, thread or file. For the last two, an input's first byte picks the format. Each kind of fault is printed
once, with its input, and the run goes on.
"""

import logging
import sys
import traceback
from collections.abc import Callable

import atheris

with atheris.instrument_imports(include=["fixbase"]):
    from fixbase.ingest import readers
    from fixbase.ingest.normalise import normalise, redact_thread
    from fixbase.ingest.reading import InputFile, read_file
    from fixbase.ingest.threads import Answer, Thread
    from fixbase.kb.copies import copy_keys
    from fixbase.kb.exceptions import FixbaseError
    from fixbase.kb.failures import errors_in_post, find_failures
    from fixbase.kb.redaction import redact
    from fixbase.kb.search.masking import signature
    from fixbase.kb.search.profile import Profile
    from fixbase.kb.search.questions import questions_in

    readers.reader_for(InputFile.from_bytes(b"loads every reader", "page"))

_NAMES = ["a.txt", "a.html", "a.json", "a.jsonl", "a.md", "a.csv", "a.mbox", "Posts.xml"]


class _Reraise(logging.Handler):
    """Reading turns a reader's crash into a skipped file and logs it. Here it must surface."""

    def emit(self, record: logging.LogRecord) -> None:
        if record.exc_info and record.exc_info[1]:
            raise record.exc_info[1]


def paste(data: bytes) -> None:
    text = data.decode(errors="surrogateescape")
    assert all(1 <= failure.line <= text.count("\n") + 1 for failure in find_failures(text))
    assert redact(text).count("\n") == text.count("\n")
    errors_in_post(text)
    for question in questions_in(text):
        assert question.readings
        signature(question.text).encode()


def thread(data: bytes) -> None:
    body, *replies = data[1:].decode(errors="replace").split("\n\n\n")
    markup = ("html", "markdown", "text", "jira", None)[data[0] % 5 if data else 0]
    _store(Thread(id="a:1", title="A title", body=body, format=markup, answers=[Answer(body=each) for each in replies]))


def file(data: bytes) -> None:
    for item in read_file(InputFile.from_bytes(data[1:], _NAMES[data[0] % len(_NAMES) if data else 0])):
        if isinstance(item, Thread):
            _store(item)


def _store(source: Thread) -> None:
    record = normalise(redact_thread(source))
    record.model_dump_json()
    copy_keys(record)
    Profile.of(record).to_bytes()


def _reporting(target: Callable[[bytes], None]) -> Callable[[bytes], None]:
    seen = set()

    def run(data: bytes) -> None:
        try:
            target(data)
        except FixbaseError:
            pass  # the user gets a sentence for these
        except Exception as error:
            frame = traceback.extract_tb(error.__traceback__)[-1]
            if (kind := (type(error), frame.filename, frame.lineno)) not in seen:
                seen.add(kind)
                print(f"FAULT {data!r}\n{traceback.format_exc(-4)}", flush=True)

    return run


if __name__ == "__main__":
    logging.getLogger("fixbase").setLevel(logging.DEBUG)
    logging.getLogger("fixbase").addHandler(_Reraise())
    target = {"paste": paste, "thread": thread, "file": file}[sys.argv.pop(1)]
    atheris.Setup(sys.argv, _reporting(target))
    atheris.Fuzz()
