"""Fuzzes fixbase's own parsers with atheris: `python -m bench.fuzz TARGET CORPUS_DIR [libFuzzer flags]`.

TARGET is paste, thread or file. For the last two, an input's first byte picks the format. `file` starts from a valid
sample of each, and changes the files inside a zip too. Each kind of fault is printed once, and the run goes on.
"""

import json
import logging
import random
import sys
import traceback
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import atheris

from bench.sample_files import samples, unzipped, zipped

with atheris.instrument_imports(include=["fixbase"]):
    from fixbase.ingest import readers
    from fixbase.ingest.files.walk import InputFile, read_file
    from fixbase.ingest.normalise import normalise, redact_thread
    from fixbase.ingest.threads import Answer, Thread
    from fixbase.kb.exceptions import FixbaseError
    from fixbase.kb.failures import errors_in_post, find_failures
    from fixbase.kb.index.indexed_record import IndexedRecord
    from fixbase.kb.search.query import queries_in
    from fixbase.kb.store.copies import copy_keys
    from fixbase.kb.text.masking import signature
    from fixbase.kb.text.redaction import redact

    readers.reader_for(InputFile.from_bytes(b"loads every reader", "page"))

_SAMPLES = samples()
_MEMBERS = {name: unzipped(_SAMPLES[name]) for name in ("table.xlsx", "slack.zip")}
# A file's name, and the member of it that the input stands for. A checksum would stop any change to the zip itself.
_SLOTS = [(name, "") for name in _SAMPLES]
_SLOTS += [(name, member) for name, members in _MEMBERS.items() for member in members if "theme" not in member]
_ODD_VALUES: list[Any] = [
    None,
    True,
    -1,
    10**30,
    1e999,
    "",
    " ",
    "\0",
    "\ud800",
    "²",
    "http://[",
    "9" * 5000,
    [],
    [[]],
    [{}],
    {},
]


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
    for query in queries_in(text):
        assert query.readings
        signature(query.text).encode()


def thread(data: bytes) -> None:
    body, *replies = data[1:].decode(errors="replace").split("\n\n\n")
    markup = ("html", "markdown", "text", "jira", None)[data[0] % 5 if data else 0]
    _store(Thread(id="a:1", title="A title", body=body, format=markup, answers=[Answer(body=each) for each in replies]))


def file(data: bytes) -> None:
    name, member = _SLOTS[data[0] % len(_SLOTS) if data else 0]
    content = zipped(_MEMBERS[name] | {member: data[1:]}) if member else data[1:]
    for item in read_file(InputFile.from_bytes(content, name)):
        if isinstance(item, Thread):
            _store(item)


def _write_seeds(corpus: Path) -> None:
    for number, (name, member) in enumerate(_SLOTS):
        (corpus / f"seed-{number}").write_bytes(
            bytes([number]) + (_MEMBERS[name][member] if member else _SAMPLES[name])
        )


def _mutated(data: bytes, most: int, seed: int) -> bytes:
    """Keeps the format. Changed bytes seldom leave JSON valid, so half the time one of its values is changed."""
    if seed % 2:
        with suppress(ValueError, RecursionError):
            return (data[:1] + json.dumps(_with_odd_value(json.loads(data[1:]), random.Random(seed))).encode())[:most]
    return data[:1] + bytes(atheris.Mutate(data[1:], most - 1))


def _with_odd_value(value: Any, chance: random.Random) -> Any:
    if not (value and isinstance(value, dict | list)) or chance.random() < 0.1:
        return chance.choice(_ODD_VALUES)
    key = chance.choice(list(value) if isinstance(value, dict) else range(len(value)))
    value[key] = _with_odd_value(value[key], chance)
    return value


def _store(source: Thread) -> None:
    record = normalise(redact_thread(source))
    record.model_dump_json()
    copy_keys(record)
    IndexedRecord.of(record).to_bytes()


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
    Path(sys.argv[1]).mkdir(parents=True, exist_ok=True)
    if target is file:
        _write_seeds(Path(sys.argv[1]))
    atheris.Setup(sys.argv, _reporting(target), custom_mutator=_mutated if target is file else None)
    atheris.Fuzz()
