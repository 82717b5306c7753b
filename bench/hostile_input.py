"""Times every way that text gets in or out on repetitive input, each case in a process capped in memory and time."""

import argparse
import html
import json
import multiprocessing
import resource
import signal
import tempfile
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from multiprocessing.connection import Connection
from pathlib import Path
from types import FrameType

from fixbase.api.portal.prose import Prose
from fixbase.api.reply import render
from fixbase.ingest.normalise import normalise, redact_thread
from fixbase.ingest.pipeline import ingest_threads
from fixbase.ingest.reading import InputFile, read_file
from fixbase.ingest.threads import Answer, Thread
from fixbase.kb.copies import copy_keys
from fixbase.kb.exceptions import LimitError
from fixbase.kb.knowledge_base import KnowledgeBase
from fixbase.kb.records import Solution
from fixbase.kb.redaction import redact
from fixbase.kb.search.profile import Profile
from fixbase.kb.search.reply import FoundError, Result, SearchReply, Why
from fixbase.kb.settings import NO_MODEL, Settings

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
_Stage = Callable[[str], object]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.hostile_input", description=__doc__)
    parser.add_argument("--size", type=int, default=1_000_000, help="in characters; the single line is ten times that")
    parser.add_argument("--seconds", type=float, default=20, help="the cap on one case's processor time")
    parser.add_argument("--megabytes", type=int, default=3000, help="the cap on one case's address space")
    parser.add_argument("--stages", nargs="+", default=[""], help="only those whose names start so")
    parser.add_argument("--units", nargs="+", help="what to repeat instead of the usual")
    parser.add_argument("--slowest", type=int, default=20)
    arguments = parser.parse_args()
    inputs = {repr(unit): (unit, arguments.size) for unit in arguments.units or _UNITS}
    inputs |= {} if arguments.units else {"single line": (_LINE, 10 * arguments.size)}
    timings = []
    with tempfile.TemporaryDirectory() as folder:
        for name, stage in _stages(Path(folder)).items():
            if not name.startswith(tuple(arguments.stages)):
                continue
            stage(_ERROR)  # imports and lazily built patterns are not what is timed
            for label, (unit, size) in inputs.items():
                case = partial(stage, unit * (size // len(unit)))
                timings.append((*_capped(case, arguments.seconds, arguments.megabytes), name, label))
    timings.sort(key=lambda row: (bool(row[1]), row[0]), reverse=True)
    for seconds, fault, name, label in timings[: arguments.slowest]:
        print(f"{seconds:6.2f} s  {name:<20}{label:<13}{fault}")
    faults = sum(bool(row[1]) for row in timings)
    print(f"{len(timings)} cases in {sum(row[0] for row in timings):.0f} s, {faults} stopped")
    raise SystemExit(bool(faults))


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
        _read_all(_FILES[suffix](_ERROR).replace("It fails", f"x{text[: len(text) // 4]}x"), suffix)


def _store(thread: Thread) -> None:
    record = normalise(redact_thread(thread))
    copy_keys(record)
    Profile.of(record)


def _read(suffix: str, text: str) -> None:
    _read_all(_FILES[suffix](text), suffix)


def _read_all(content: str, suffix: str) -> None:
    name = "Posts.xml" if suffix == "xml" else f"page.{suffix}"
    for _ in read_file(InputFile.from_bytes(content.encode(), name)):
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
