"""Kills fixbase with SIGKILL at seeded points, and checks that nothing is lost. Linux only.

    python -m bench.kill_points --points 200 --exports 4

After each kill the knowledge base must pass `check`, hold every write that was acknowledged, and on a rerun
end equal to one that was never interrupted. A point is a share of the CPU time that the work takes, so it can
fall inside SQLite or tantivy too. Each run is a fork of this process, which saves the imports.
"""

import argparse
import gzip
import hashlib
import importlib
import json
import os
import random
import shutil
import signal
import sys
import tempfile
import time
import traceback
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from fixbase.api.cli import app
from fixbase.api.common.runs import report_run
from fixbase.api.common.searching import SearchService
from fixbase.ingest import pipeline, sync
from fixbase.ingest.connectors import folder as folder_connector
from fixbase.ingest.packs.building import build
from fixbase.ingest.workers import preparing, processes
from fixbase.kb.activity.curation import RecordEdit
from fixbase.kb.activity.runs import Run
from fixbase.kb.embedding import embedder, model_cache
from fixbase.kb.knowledge_base import KnowledgeBase
from fixbase.kb.settings import DEFAULT_MODEL

SMALL_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
THREADS = 24
_PARTS = ["sprocket", "flange", "gasket", "piston", "valve", "rotor", "spindle", "bellows", "damper", "turbine"]
_FAULTS = ["seized", "leaking", "misaligned", "overheated", "corroded", "jammed", "fractured", "unbalanced"]
_EXPORT_STAGES = [model_cache.TOKENIZER, "float32.onnx", model_cache.GRAPH]
_FORMAT_0001 = Path(__file__).parents[1] / "tests/durability/stored/0001-curated.db.gz"
_YESTERDAY = datetime.now(UTC) - timedelta(days=1)

Work = Callable[[Path], None]


def error_of(number: int) -> str:
    part, fault = _PARTS[number % len(_PARTS)], _FAULTS[number // len(_PARTS) % len(_FAULTS)]
    unit = "".join("bcdfghjklm"[int(digit)] + "o" for digit in f"{number:03}")
    return f"{part.title()}Error: the {part} of unit {unit} is {fault}"


def thread_of(number: int, **changes: Any) -> dict[str, Any]:
    """A made-up thread that is a copy of no other."""
    return {
        "id": f"plant:{number}",
        "site": "plant",
        "title": error_of(number).partition(": ")[2],
        "body": f"The line stops and prints:\n\n```\n{error_of(number)}\n```",
        "format": "markdown",
        "kind": "qa",
        "answers": [{"id": "a", "body": f"Run `plant mend {number}` and start the line again.", "accepted": True}],
    } | changes


def write_threads(path: Path, threads: list[dict[str, Any]]) -> Path:
    path.write_text("".join(json.dumps(thread) + "\n" for thread in threads))
    return path


def contents(kb: KnowledgeBase) -> dict[str, Any]:
    """All that two equal knowledge bases have in common."""
    records = sorted(kb.records.export(), key=lambda record: (record["collection"], record["id"]))
    with kb._database.read() as session:
        vectors = session.connection().exec_driver_sql(
            "SELECT id, vectors FROM threads JOIN vectors USING (record_key)"
            " WHERE model_key = (SELECT model_key FROM state)"
        )
        digests = {name: hashlib.sha256(blob).hexdigest() for name, blob in vectors}
    return {
        "records": records,
        "vectors": digests,
        "history": [[change.record_id, change.action] for change in kb.curation.history(limit=1000)],
        "sources": [[source.name, source.cursor] for source in kb.sources.all()],
        "failures": [failure.model_dump(mode="json") for failure in kb.failures.listed()],
        "stats": kb.stats().model_dump(),
    }


def _command(*arguments: object) -> Work:
    def run(folder: Path) -> None:
        app([*map(str, arguments), "--kb", str(folder)], standalone_mode=False)

    return run


def _edit(folder: Path) -> None:
    """Edits and votes, each acknowledged in a file once its call has returned."""
    with KnowledgeBase.open(folder) as kb, folder.with_suffix(".done").open("a", buffering=1) as acknowledged:
        for number in range(THREADS // 2):
            record = kb.curation.edit(f"plant:{number}", RecordEdit(title=f"Edited {number}"), actor="bench")
            kb.feedback.vote(record.id, record.solutions[0].id, helped=True, voter="bench")
            print(number, file=acknowledged)
        kb.embed()


def _report_runs(folder: Path) -> None:
    """Two jobs fail, are retried and pass. Each failure is acknowledged as an edit is."""
    with KnowledgeBase.open(folder) as kb, folder.with_suffix(".runs").open("a", buffering=1) as acknowledged:
        for number in range(THREADS):
            has_passed, moment = number % 3 == 2, _YESTERDAY + timedelta(minutes=number)
            run = Run(
                project="plant",
                job=f"job{number // 3 % 2}",
                status="passed" if has_passed else "failed",
                commit=str(number // 2),
                finished_at=moment,
            )
            report_run(SearchService(kb), run, "done" if has_passed else error_of(number % 5), "default", None)
            if not has_passed:
                print(number, file=acknowledged)


def _upgrade(folder: Path) -> None:
    with KnowledgeBase.open(folder) as kb:
        pipeline.renormalise(kb)


def _check_survivors(folder: Path) -> None:
    _command("check")(folder)
    done, runs = folder.with_suffix(".done"), folder.with_suffix(".runs")
    with KnowledgeBase.open(folder) as kb:
        for number in done.read_text().split() if done.exists() else []:
            record = kb.get(f"plant:{number}")
            assert (record.title, record.solutions[0].helped) == (f"Edited {number}", 1), "an edit was lost"
        if runs.exists():
            assert sum(each.count for each in kb.failures.listed()) >= len(runs.read_text().split()), "a run was lost"


def _describe(folder: Path) -> None:
    with KnowledgeBase.open(folder) as kb:
        assert not kb.check()
        folder.with_suffix(".json").write_text(json.dumps(contents(kb), sort_keys=True))


def _start(work: Work, folder: Path, **environment: str) -> int:
    if child := os.fork():
        with suppress(OSError):
            os.setpgid(child, child)
        return child
    try:
        os.setpgid(0, 0)
        os.environ.update(environment)
        log = os.open(folder.with_suffix(".log"), os.O_WRONLY | os.O_CREAT | os.O_APPEND)
        os.dup2(log, 1)
        os.dup2(log, 2)
        work(folder)
        os._exit(0)
    except BaseException:
        traceback.print_exc()
        os._exit(1)


def _finish(work: Work, folder: Path, **environment: str) -> float:
    """Returns the seconds of CPU that it took."""
    _, status, usage = os.wait4(_start(work, folder, **environment), 0)
    if status:
        raise RuntimeError(folder.with_suffix(".log").read_text()[-3000:])
    return usage.ru_utime + usage.ru_stime


def _kill_when(child: int, is_due: Callable[[], bool]) -> bool:
    """False if it finished first."""
    while not is_due():
        if os.waitpid(child, os.WNOHANG)[0]:
            return False
        time.sleep(0.001)
    os.killpg(child, signal.SIGKILL)
    return os.WIFSIGNALED(os.waitpid(child, 0)[1])


def _cpu_seconds(pid: int) -> float:
    return time.clock_gettime((~pid << 3) | 2)  # what clock_getcpuclockid gives on Linux


class Trial:
    """One kind of work, from one starting state."""

    def __init__(self, name: str, start: Path, work: Work) -> None:
        self.name, self._start, self._work = name, start, work
        whole = self._copy()
        self._seconds = _finish(work, whole)
        _finish(_describe, whole)
        self._expected = whole.with_suffix(".json").read_text()

    def kill_at(self, share: float) -> None:
        folder = self._copy()
        child = _start(self._work, folder)
        if _kill_when(child, lambda: _cpu_seconds(child) >= share * self._seconds):
            self._recover(folder)
        else:
            self.kill_at(0.9 * share)

    def kill_in_export(self, stage: str) -> None:
        folder = self._copy()
        cache = folder.with_suffix(".cache")
        child = _start(self._work, folder, FIXBASE_CACHE=str(cache))
        if not _kill_when(child, lambda: any(cache.glob(f"*/*/.*.draft/{stage}"))):
            raise RuntimeError(f"The export ended before it wrote {stage}.")
        self._recover(folder, FIXBASE_CACHE=str(cache))

    def _recover(self, folder: Path, **environment: str) -> None:
        for work in (_check_survivors, self._work, _describe):
            _finish(work, folder, **environment)
        if folder.with_suffix(".json").read_text() != self._expected:
            raise RuntimeError("The rerun differs from a run that was never interrupted.")

    def _copy(self) -> Path:
        folder = Path(tempfile.mkdtemp(dir=self._start.parent)) / "kb"
        if self._start.exists():
            shutil.copytree(self._start, folder)
        return folder


def _write_pack(file: Path, numbers: range, fix: str) -> None:
    notes = Path(tempfile.mkdtemp(dir=file.parent))
    for number in numbers:
        (notes / f"{number}.md").write_text(f"# Unit {number}\n\n```\n{error_of(number)}\n```\n\n## Fix\n\n{fix}\n")
    build(notes, name="plant")[0].write(file)


def _trials(root: Path) -> list[Trial]:
    file = write_threads(root / "threads.jsonl", [thread_of(number) for number in range(THREADS)])
    _finish(_command("ingest", file), root / "filled")
    _finish(_command("ingest", file), root / "other-model", FIXBASE_MODEL=DEFAULT_MODEL)
    notes = root / "notes"
    notes.mkdir()
    for number in range(THREADS // 2):
        write_threads(notes / f"{number}.jsonl", [thread_of(number)])
    _finish(_command("source", "add", "folder", notes), root / "synced")
    _finish(_command("sync"), root / "synced")
    (notes / "0.jsonl").unlink()
    for number in range(THREADS // 4, THREADS):
        write_threads(notes / f"{number}.jsonl", [thread_of(number, title=f"Changed {number}")])
    _write_pack(root / "plant.pack", range(THREADS // 2), "Start the line again.")
    _finish(_command("source", "add", "pack", root / "plant.pack"), root / "packed")
    _finish(_command("sync"), root / "packed")
    _write_pack(root / "plant.pack", range(2, THREADS), "Oil it, and start the line again.")
    _finish(_command("backup", root / "backup.db"), root / "filled")
    (root / "released").mkdir()
    (root / "released/fixbase.db").write_bytes(gzip.decompress(_FORMAT_0001.read_bytes()))
    return [
        Trial("ingest", root / "new", _command("ingest", file)),
        Trial("sync", root / "synced", _command("sync")),
        Trial("edit", root / "filled", _edit),
        Trial("reindex", root / "other-model", _command("reindex", "--renormalise", "--model", SMALL_MODEL)),
        Trial("runs", root / "filled", _report_runs),
        Trial("pack", root / "packed", _command("sync")),
        Trial("upgrade", root / "released", _upgrade),
        Trial("restore", root / "synced", _command("restore", root / "backup.db", "--replace")),
    ]


def _warm_up_with_small_batches() -> None:
    """A few threads then span many transactions, and the points fall in work rather than in imports."""
    pipeline._BATCH_THREADS = sync._THREADS_A_COMMIT = folder_connector.FILES_A_CHECKPOINT = 5
    embedder._RECORDS_PER_LANE = 3
    processes._Worker.prepare = staticmethod(preparing.prepare)  # workers write nothing
    preparing.prepare([preparing.Job(json.dumps(thread_of(0)), "default")])
    for module in ("alembic.command", "onnxruntime", "tokenizers", "fixbase.api.opening"):
        importlib.import_module(module)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--points", type=int, default=200)
    parser.add_argument("--exports", type=int, default=4, help="how many of the points fall in a model export")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    os.environ.pop("FIXBASE_DATABASE_URL", None)
    os.environ["FIXBASE_MODEL"] = SMALL_MODEL
    _warm_up_with_small_batches()
    chance, survived, failures = random.Random(options.seed), Counter[str](), 0
    with tempfile.TemporaryDirectory() as root:
        trials = _trials(Path(root))
        for point in range(options.points):
            is_export = point >= options.points - options.exports
            trial = trials[0 if is_export else point % len(trials)]
            try:
                if is_export:
                    trial.kill_in_export(chance.choice(_EXPORT_STAGES))
                else:
                    trial.kill_at(chance.random())
                survived["export" if is_export else trial.name] += 1
            except RuntimeError as error:
                failures += 1
                print(f"Point {point}, in {trial.name}: {error}", file=sys.stderr, flush=True)
    print(json.dumps({"survived": survived, "failed": failures}))
    sys.exit(bool(failures))


if __name__ == "__main__":
    main()
