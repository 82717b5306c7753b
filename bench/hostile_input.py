"""Times every way that text gets in or out on hostile input, each case in a process capped in memory and time."""

import argparse
import html
import json
import multiprocessing
import resource
import signal
import tempfile
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from multiprocessing.connection import Connection
from pathlib import Path
from types import FrameType

from bench.hostile_files import SHAPES, Shape
from bench.sample_files import samples
from fixbase.api.portal.prose import Prose
from fixbase.api.reply import render
from fixbase.ingest.files.walk import InputFile, read_file
from fixbase.ingest.normalise import normalise, redact_thread
from fixbase.ingest.pipeline import ingest_threads
from fixbase.ingest.threads import Answer, Thread
from fixbase.kb.exceptions import LimitError
from fixbase.kb.index.indexed_record import IndexedRecord
from fixbase.kb.knowledge_base import KnowledgeBase
from fixbase.kb.records import Solution
from fixbase.kb.results import FoundError, Result, SearchReply, Why
from fixbase.kb.settings import NO_MODEL, Settings
from fixbase.kb.store.copies import copy_keys
from fixbase.kb.text.redaction import redact

_ERROR = "Error: connect ECONNREFUSED 127.0.0.1:5432"
_UNITS = [" ", "\n", "`", '"', "<", "[", ">", "*", "a", "1", "a/", 'key="', "\x1b", "错", "a\n", "a\n\n"]
_LINE = "the worker failed to open /srv/app/cache.db with error 13, and then it tried again. "
_MAIL = "From a@example.com Mon Jan  1 00:00:00 2024\nFrom: a@example.com\nSubject: It fails\n\n"
_FILES: dict[str, Callable[[str], str]] = {
    "txt": lambda text: f"It fails\n{_ERROR}\n{text}x",
    "html": lambda text: f"<html><body><h1>It fails</h1><p>{text}</p></body></html>",
    "md": lambda text: f"# It fails\n## Problem\n{text}x\n## Solution\nRestart it.\n",
    "csv": lambda text: f"problem,solution\n{text}",
    "jsonl": lambda text: f'{{"title": "It fails"}}\n{text}',
    "json": lambda text: json.dumps([{"title": "It fails", "body": text}], ensure_ascii=False),
    "mbox": lambda text: f"{_MAIL}{text}x",
    "xml": lambda text: f'<posts>\n<row Id="1" PostTypeId="1" Title="It fails" Body="{html.escape(text)}" />\n</posts>',
}
_WORTH_COMPARING = 0.1  # seconds
_Stage = Callable[[str], object]
_Case = Callable[[int], Callable[[], object]]  # builds its input at a size, which is not timed


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.hostile_input", description=__doc__)
    parser.add_argument("--size", type=int, default=1_000_000, help="in characters; the single line is ten times that")
    parser.add_argument("--seconds", type=float, default=20, help="the cap on one case's processor time")
    parser.add_argument("--megabytes", type=int, default=3000, help="the cap on one case's address space")
    parser.add_argument("--stages", nargs="+", default=[""], help="only those whose names start so")
    parser.add_argument("--units", nargs="+", help="what to repeat instead of the usual")
    parser.add_argument("--inputs", nargs="+", default=[""], help="only those whose names start so")
    parser.add_argument("--slowest", type=int, default=20)
    arguments = parser.parse_args()
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for stage, label, case in _cases(Path(folder), arguments.units, tuple(arguments.stages)):
            if label.startswith(tuple(arguments.inputs)):
                seconds, fault = _capped(case(arguments.size), arguments.seconds, arguments.megabytes)
                growth = ""
                if seconds > _WORTH_COMPARING and not fault:
                    quarter, _ = _capped(case(arguments.size // 4), arguments.seconds, arguments.megabytes)
                    growth = f"x{seconds / quarter:.1f}"
                rows.append((bool(fault), seconds, f"{seconds:6.2f} s {growth:<7}{stage:<22}{label:<27}{fault}"))
    print("Processor time, and its growth from a quarter of the size (x4 is linear)")
    print(*(line for _, _, line in sorted(rows, reverse=True)[: arguments.slowest]), sep="\n")
    faults = sum(row[0] for row in rows)
    print(f"{len(rows)} cases in {sum(row[1] for row in rows):.0f} s, {faults} stopped")
    raise SystemExit(bool(faults))


def _cases(folder: Path, units: list[str] | None, stages: tuple[str, ...]) -> Iterator[tuple[str, str, _Case]]:
    """Each stage is run once first: imports and lazily built patterns are not what is timed."""
    for name, stage in _stages(folder).items():
        if name.startswith(stages):
            stage(_ERROR)
            for unit in units or _UNITS:
                yield name, repr(unit), partial(_on_text, stage, unit, 1)
            if not units:
                yield name, "single line", partial(_on_text, stage, _LINE, 10)
    files = [name for name in SHAPES if f"file {name}".startswith(stages) and not units]
    for name, content in samples().items() if files else ():
        _read_all(content, name)
    for name in files:
        for label, shape in SHAPES[name].items():
            yield f"file {name}", label, partial(_on_file, name, shape)


def _on_text(stage: _Stage, unit: str, times: int, size: int) -> Callable[[], object]:
    return partial(stage, unit * (times * size // len(unit)))


def _on_file(name: str, shape: Shape, size: int) -> Callable[[], object]:
    return partial(_read_all, shape(size), name)


def _stages(folder: Path) -> dict[str, _Stage]:
    return {
        "search": partial(_search, folder),
        "redact": redact,
        **{f"normalise {markup}": partial(_normalise, markup) for markup in ("html", "markdown", "text", "jira")},
        "fields": _fields,
        "headings": _headings,
        **{f"read {suffix}": partial(_read, suffix) for suffix in _FILES},
        "reply": _reply,
        "portal": _portal,
    }


def _search(folder: Path, text: str) -> None:
    is_new = not any(folder.iterdir())
    with KnowledgeBase.open(folder, settings=Settings.load(model=NO_MODEL, database_url=None)) as kb:
        if is_new:
            ingest_threads(kb, [Thread(id="bench:1", title="It fails", body=_ERROR)])
        kb.search(text)
        kb.search(f"{_ERROR} {text}x")


def _normalise(markup: str, text: str) -> None:
    half = len(text) // 2
    answers = [Answer(body=f"{text[half:]}x")]
    _store(Thread(id="bench:1", title="It fails", body=f"{_ERROR} {text[:half]}x", format=markup, answers=answers))


def _fields(text: str) -> None:
    names = ("title", "site", "author", "licence", "created", "lang")
    part = f"x{text[: len(text) // 8]}x"
    _store(Thread(id="bench:1", url=f"https://example.com/{part}", errors=[part], **dict.fromkeys(names, part)))


def _headings(text: str) -> None:
    """The files above, with the text in the place of their title."""
    for suffix in ("txt", "html", "md", "mbox"):
        _read_all(_FILES[suffix](_ERROR).replace("It fails", f"x{text[: len(text) // 4]}x").encode(), f"page.{suffix}")


def _store(thread: Thread) -> None:
    record = normalise(redact_thread(thread))
    copy_keys(record)
    IndexedRecord.of(record)


def _read(suffix: str, text: str) -> None:
    _read_all(_FILES[suffix](text).encode(), "Posts.xml" if suffix == "xml" else f"page.{suffix}")


def _read_all(content: bytes, name: str) -> None:
    for _ in read_file(InputFile.from_bytes(content, name)):
        pass


def _reply(text: str) -> None:
    error, solutions = text[:4000], [Solution(text=f"{text}x")]
    result = Result(
        id="bench:1", title=text, solutions=solutions, confidence=1, verdict="match", matched_error=error, why=Why()
    )
    reply = SearchReply(verdict="match", errors=[FoundError(text=error, line=1)], results=[result])
    render(reply, "markdown", max_length=4000)
    render(reply, "text")
    render(reply, "github")


def _portal(text: str) -> None:
    """A long text is shown unparsed, so the longest that is parsed is tried too."""
    Prose()(text)
    Prose()(text[:40_000])


def _capped(case: Callable[[], object], seconds: float, megabytes: int) -> tuple[float, str]:
    """The processor time, and what stopped the case, if anything did."""
    receiver, sender = multiprocessing.Pipe(duplex=False)
    child = multiprocessing.get_context("fork").Process(target=_run, args=(case, seconds, megabytes, sender))
    child.start()
    sender.close()
    child.join()
    return (seconds, f"ended with status {child.exitcode}") if child.exitcode else receiver.recv()


def _run(case: Callable[[], object], seconds: float, megabytes: int, sender: Connection) -> None:
    resource.setrlimit(resource.RLIMIT_AS, (megabytes << 20, megabytes << 20))
    resource.setrlimit(resource.RLIMIT_CPU, (int(seconds) + 2,) * 2)  # for native code, which no handler interrupts
    signal.signal(signal.SIGPROF, _out_of_time)
    started, fault = time.thread_time(), ""
    signal.setitimer(signal.ITIMER_PROF, seconds)
    try:
        with suppress(LimitError):
            case()
    except BaseException as error:
        ours = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename != __file__]
        places = [f"{Path(frame.filename).name}:{frame.lineno}" for frame in ours[-4:]]
        fault = f"{type(error).__name__} at {' > '.join(places)}"
    signal.setitimer(signal.ITIMER_PROF, 0)
    sender.send((time.thread_time() - started, fault))


class OutOfTime(BaseException):
    """Not an Exception, which reading would turn into a skipped file."""


def _out_of_time(number: int, frame: FrameType | None) -> None:
    raise OutOfTime


if __name__ == "__main__":
    main()
