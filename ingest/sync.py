"""Adds, syncs and removes sources."""

import os
import re
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from typing import Any, Literal

from pydantic import ValidationError

from fixbase.ingest.connectors.contract import Connector, Event, Removed, Run, Target
from fixbase.ingest.connectors.http import STOPPED, Paused, checked_address
from fixbase.ingest.connectors.registry import connector_for
from fixbase.ingest.ids import with_final_id
from fixbase.ingest.pipeline import Checkpoint, IngestReport, ingest_threads
from fixbase.ingest.removals import Removals
from fixbase.ingest.threads import ReadItem, Thread, explain
from fixbase.kb.admin.sources import SkippedItem, Source, as_flags
from fixbase.kb.exceptions import FixbaseError, InputError, NotFoundError, SyncError
from fixbase.kb.knowledge_base import KnowledgeBase
from fixbase.kb.progress import logger
from fixbase.kb.records import DEFAULT_COLLECTION
from fixbase.kb.text.redaction import redact

MIN_INTERVAL_SECONDS = 60
_THREADS_A_COMMIT = 25
_SECONDS_A_COMMIT = 2.0


@dataclass
class SyncResult:
    """`paused`: stopped at a quota or on request, with its progress kept. `busy`: another process is syncing it."""

    name: str
    outcome: Literal["done", "paused", "failed", "busy"] = "done"
    message: str | None = None
    report: IngestReport = field(default_factory=IngestReport)
    removed: int = 0
    places_read: set[str | None] = field(default_factory=set)  # the addresses and paths of the threads

    @property
    def counts(self) -> dict[str, int]:
        stored = self.report.model_dump(include={"added", "updated", "merged", "unchanged", "skipped"})
        return stored | {"removed": self.removed}

    def log(self) -> None:
        if self.message:
            logger.warning("The sync of %s %s: %s", self.name, self.outcome, self.message)
        else:
            logger.info("Synced %s: %s", self.name, self.counts)


def add_source(
    kb: KnowledgeBase,
    kind: str,
    target: str,
    *,
    name: str | None = None,
    collection: str = DEFAULT_COLLECTION,
    options: dict[str, Any] | None = None,
    every_seconds: int | None = None,
    on_found: Callable[[str], None] | None = None,
) -> Source:
    """With `on_found`, a connector that has a probe tries the service first, and what it found is passed to that."""
    if every_seconds is not None and every_seconds < MIN_INTERVAL_SECONDS:
        raise InputError("A source can be synced once a minute at most. Give a longer --every, such as 6h.")
    given = {option: value for option, value in (options or {}).items() if value}
    connector = connector_for(kind)
    checked, given = _checked(kind, connector, target, given)
    source = Source(
        name=name or checked.name,
        kind=kind,
        target=checked.address,
        collection=collection,
        options=given,
        every_seconds=every_seconds,
    )
    if on_found and (probe := getattr(connector, "probe", None)):
        try:
            found = probe(Run(source, frozenset(), threading.Event()))
        except Exception as error:
            raise SyncError(
                f"{_explained(source, error)} The source was not added; --no-check adds it untried."
            ) from error
        on_found(found)
    kb.sources.add(source)
    return source


def _checked(kind: str, connector: Connector, target: str, given: dict[str, Any]) -> tuple[Target, dict[str, Any]]:
    """The target and the options, in the form to store."""
    names = getattr(connector, "OPTIONS", None)
    if unknown := sorted(given.keys() - set(connector.Options.model_fields if names is None else names)):
        raise InputError(f"A {kind} source has no option --{unknown[0].replace('_', '-')}. Leave it out.")
    if not re.fullmatch("[A-Z_][A-Z0-9_]{0,63}", str(given.get("token_env", "_"))):
        raise InputError("--token-env takes the name of an environment variable, such as FORUM_KEY, not the token.")
    if names is None:
        try:
            options = connector.Options(**given)
        except ValidationError as error:
            flag, _, cause = explain(error).partition(": ")
            raise InputError(f"--{flag.replace('_', '-')}: {cause}." if cause else flag) from None
        checked, given = connector.check(target, options), options.model_dump(mode="json", exclude_unset=True)
    else:
        given |= {"base_url": checked_address(given["base_url"])} if "base_url" in given else {}
        checked = connector.check(target, given)
    stored = [checked.address, *(f"{option}={value}" for option, value in given.items())]
    if any(redact(text) != text and not os.path.isdir(text) for text in stored):
        raise InputError("The target or an option holds a secret, which would be stored. Name it with --token-env.")
    return checked, given


def remove_source(kb: KnowledgeBase, name: str, *, with_records: bool = False) -> int:
    """Returns the number of threads removed with it. A record that a person edited always stays."""
    kb.sources.get(name)
    with kb.writing(), kb.leases.hold(_lease(name)) as held:
        if not held:
            raise SyncError(f"{name} is being synced. Remove it when that has ended.")
        removed = kb.threads.withdraw(name, kb.threads.ids_from(name)) if with_records else 0
        kb.sources.remove(name)
    return removed


def sync_source(
    kb: KnowledgeBase,
    name: str,
    *,
    full: bool = False,
    allow_removals: bool = False,
    stop: threading.Event | None = None,
) -> SyncResult:
    """Makes what changed searchable by words; `kb.embed` adds the vectors. `full` reads everything again."""
    kb.sources.get(name)
    with kb.leases.hold(_lease(name)) as held:
        if not held:
            return SyncResult(name, "busy", "Another process is syncing it.")
        source = kb.sources.get(name)
        source = source.model_copy(update={"cursor": {}, "skips": []}) if full else source
        return _sync(kb, source, stop or threading.Event(), allow_removals)


def run_due_syncs(kb: KnowledgeBase, stop: threading.Event) -> None:
    """Syncs each source whose interval has passed. A source's failure is recorded and logged, not raised."""
    for name in [source.name for source in kb.sources.all() if _is_due(source)]:
        with kb.leases.hold(_lease(name)) as held:
            try:
                # Read again under the lease: another replica may just have synced or removed it.
                if stop.is_set() or not held or not _is_due(source := kb.sources.get(name)):
                    continue
            except NotFoundError:
                continue
            result = _sync(kb, source, stop)
        result.log()


def is_syncing(kb: KnowledgeBase, name: str) -> bool:
    with kb.leases.hold(_lease(name)) as held:
        return not held


def _lease(name: str) -> str:
    return f"sync:{name}"


def _is_due(source: Source) -> bool:
    if source.every_seconds is None:
        return False
    return source.last_attempt is None or time.time() - source.last_attempt.timestamp() >= source.every_seconds


def _sync(kb: KnowledgeBase, source: Source, stop: threading.Event, allow_removals: bool = False) -> SyncResult:
    result = SyncResult(source.name)
    run = Run(source, frozenset(kb.threads.ids_from(source.name)), stop)
    removals = Removals(kb, run, result.report)
    try:
        items = _for_pipeline(run, connector_for(source.kind).changes(run), removals, result.places_read)
        try:
            ingest_threads(kb, items, collection=source.collection, origin=source.name, report=result.report)
        finally:
            removals.carry_out(allow_removals)
        if not (run.stored_ids or result.report.read):
            raise SyncError(_why_nothing(source, result.report))
    except Exception as error:  # a strange reply, or a plugin's fault, must not stop the other sources
        result.outcome, result.message = "paused" if isinstance(error, Paused) else "failed", _explained(source, error)
    result.removed = removals.count
    # A server that is shutting down leaves the source due, so that the sync resumes when it starts again.
    if not (stop.is_set() and result.outcome == "paused"):
        kb.sources.record_attempt(source.name, result.counts, result.message, _skips(source, result))
    return result


def _skips(source: Source, result: SyncResult) -> list[SkippedItem]:
    """A sync passes over what has not changed, so an earlier sync's skips stand until their places are read again."""
    now = datetime.now(UTC)
    fresh = [SkippedItem(**asdict(skip), at=now) for skip in result.report.skips]
    again = result.places_read | {skip.place for skip in fresh}
    earlier = [it for it in source.skips if again.isdisjoint({it.place, it.place.removeprefix(f"{source.target}/")})]
    return sorted(fresh + earlier, key=lambda skip: not skip.failed)


def _explained(source: Source, error: Exception) -> str:
    if isinstance(error, FixbaseError):
        return redact(str(error))
    logger.debug("The connector of %s failed", source.name, exc_info=error)
    return (
        f"The {source.kind} connector met something that it does not understand ({type(error).__name__}). "
        "Check that the address is that of such a service."
    )


def _for_pipeline(
    run: Run, events: Iterator[Event], removals: Removals, places_read: set[str | None]
) -> Iterator[ReadItem | Checkpoint]:
    """Sets removals aside, and thins out checkpoints, as each costs a commit. Fills in `places_read`."""
    latest: Checkpoint | None = None
    threads, committed_at = 0, time.monotonic()
    try:
        for event in events:
            if isinstance(event, Removed):
                removals.add(event)
            elif isinstance(event, Checkpoint) and removals.are_waiting:
                removals.checkpoint = event
            elif isinstance(event, Checkpoint):
                latest = event
                if threads >= _THREADS_A_COMMIT or time.monotonic() - committed_at >= _SECONDS_A_COMMIT:
                    yield latest
                    latest, threads, committed_at = None, 0, time.monotonic()
            elif isinstance(event, Thread):
                threads += 1
                places_read |= {event.url, event.path}
                yield removals.spare(with_final_id(event, run.source.name))
            else:
                yield event
            if run.stop.is_set():
                raise Paused(STOPPED)
    except Exception:
        if latest:
            yield latest
        raise
    if latest:
        yield latest


def _why_nothing(source: Source, report: IngestReport) -> str:
    if report.reasons:
        reason = max(report.reasons, key=lambda reason: report.reasons[reason])
        return f"Nothing could be read from {source.target}: {report.skipped:,} skipped, most often as {reason!r}."
    if filters := as_flags({option: values for option, values in source.options.items() if isinstance(values, list)}):
        return f"Nothing at {source.target} matches {filters}. Check the spelling, and add the source again."
    private = "" if source.kind in ("folder", "git") else ", and that a private one has its token"
    return f"Nothing was found at {source.target}. Check that it holds questions or notes{private}."
