"""Gives each thread the id under which its problem is already stored, wherever in its file it now stands."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, groupby
from typing import NamedTuple

import orjson

from fixbase.ingest import ids
from fixbase.ingest.normalise import redact_thread
from fixbase.ingest.threads import Notice, Provenance, Thread
from fixbase.ingest.versions import Version
from fixbase.kb.entries import Filing
from fixbase.kb.knowledge_base import KnowledgeBase
from fixbase.kb.text.likeness import best_pairs

_MAX_COMPARISONS = 40_000  # in one file; past this, a changed thread is compared only with those of its id or title
_MAX_REMEMBERED = 50_000
_MAX_NEAR = 20
_MAX_NAMED = 5


@dataclass
class Identified:
    threads: list[tuple[Thread, Filing]] = field(default_factory=list)
    notices: list[Notice] = field(default_factory=list)
    refiled: dict[str, Filing] = field(default_factory=dict)  # stored threads whose file or source's id has changed


class _Given(NamedTuple):
    file: str | None
    title: int  # hashes, to keep a long run small
    version: int


@dataclass(frozen=True)
class _Known:
    id: str
    source_id: str
    file: str | None
    is_curated: bool
    version: Version


class Identifier:
    """Serves one run. It remembers the ids that it gave, as those threads may not be stored yet."""

    def __init__(self, kb: KnowledgeBase, origin: str | None = None) -> None:
        self._kb, self._origin = kb, origin
        self._given: dict[tuple[str, str], _Given] = {}
        self._renamed: dict[int, str] = {}

    def plain_filing(self, thread: Thread, collection: str) -> Filing | None:
        """None if the thread needs `identify`. A forum's own id is beyond doubt, which spares a large dump the work."""
        made = thread.provenance
        if made.file is None:
            return Filing()
        if made.id_kind != "given" or thread.team or not thread.url:
            return None
        earlier = self._given.get((collection, thread.id or ""))
        if earlier and earlier.file == made.file and earlier.title != hash(thread.title):
            return None
        self._given[collection, thread.id or ""] = _Given(made.file, hash(thread.title), 0)
        self._forget_oldest()
        return Filing(is_undoable=bool(earlier or not made.is_lasting) and not self._origin)

    def identify(self, threads: Sequence[Thread], collection: str, *, are_whole_files: bool = True) -> Identified:
        files = list({thread.provenance.file for thread in threads if thread.provenance.file and are_whole_files})
        by_id: defaultdict[str, list[_Known]] = defaultdict(list)
        by_file: defaultdict[str | None, list[_Known]] = defaultdict(list)
        for stored in _known(self._kb, collection, [*(thread.id or "" for thread in threads), *files], files):
            by_file[stored.file].append(stored)
            for name in {stored.id, stored.source_id}:
                by_id[name].append(stored)
        result = Identified()
        for file, group in groupby(threads, lambda thread: thread.provenance.file):
            # A note with one problem has its file's key as its id.
            of_file = [*by_file[file], *by_id[file]] if file and are_whole_files else []
            self._identify_file(list(group), collection, of_file, by_id, result)
        if result.refiled:
            self._kb.threads.refile(collection, result.refiled)
        self._forget_oldest()
        return result

    def _identify_file(
        self,
        threads: list[Thread],
        collection: str,
        of_file: list[_Known],
        by_id: defaultdict[str, list[_Known]],
        result: Identified,
    ) -> None:
        made, names = threads[0].provenance, {thread.id or "" for thread in threads}
        candidates = {known.id: known for known in chain(of_file, *(by_id[name] for name in sorted(names)))}
        pairs = _paired([it for it in candidates.values() if not self._is_taken(collection, it.id, made.file)], threads)
        seen: set[str] = set()
        for position, thread in enumerate(threads):
            known, name, version = pairs.get(position), thread.id or "", Version.of(thread)
            read = hash((collection, made.file, name, version))
            if not known and read in self._renamed:  # the file was named twice
                result.threads.append((thread.model_copy(update={"id": self._renamed[read]}), Filing(name, made.file)))
                continue
            final = known.id if known else self._new_id(thread, collection, by_id)
            self._renamed |= {read: final} if final != name else {}
            filing = self._filing(thread, final, known)
            if known and (filing.source_id or final, filing.file) != (known.source_id, known.file):
                result.refiled[final] = filing
            if filing.apart and (name in seen or name not in candidates):
                result.notices.append(Notice(made.place, f"the id {name} is used twice; the second is kept as {final}"))
            seen.add(name)
            self._given[collection, final] = _Given(made.file, hash(thread.title), hash(version))
            result.threads.append((thread if final == name else thread.model_copy(update={"id": final}), filing))
        folded = {name for thread in threads for name in thread.former_ids}
        unread = (known for known in of_file if not self._is_taken(collection, known.id, made.file))
        gone = list({known.id: known for known in unread if known.id not in folded}.values())
        result.refiled |= {it.id: Filing(f"{it.id}~gone", made.file) for it in gone if it.source_id in names}
        if gone and not self._origin and (pairs or made.is_lasting):
            result.notices.append(_stay_notice(made, gone))

    def _is_taken(self, collection: str, name: str, file: str | None) -> bool:
        return (collection, name) in self._given and self._given[collection, name].file == file

    def _new_id(self, thread: Thread, collection: str, stored: dict[str, list[_Known]]) -> str:
        """Its own, unless another problem has that."""
        made, version, name = thread.provenance, Version.of(thread), thread.id or ""
        while (earlier := self._given.get((collection, name))) or any(it.id == name for it in stored.get(name, [])):
            if earlier:
                file, title, content = earlier
                is_update = file != made.file and (
                    made.id_kind == "given" or (title == hash(version.title) and not thread.team)
                )
                if is_update or content == hash(version):
                    break
            name = f"{thread.id}~{ids.digest(name, made.file or '', version.title, version.body, *version.answers)}"
        return name

    def _filing(self, thread: Thread, final: str, known: _Known | None) -> Filing:
        made = thread.provenance
        # The author of a file on disk has its earlier text. That of an upload or a form may not.
        is_undoable = not self._origin and not (made.is_lasting and known and _is_own(known, thread))
        is_undoable &= bool(thread.team or not thread.url or not made.file)
        if known and not made.is_lasting and (not made.file or (known.file and not _is_own(known, thread))):
            source_id = None if known.source_id == final else known.source_id
            return Filing(source_id, known.file, is_undoable=is_undoable)
        is_renamed = final != thread.id
        return Filing(thread.id if is_renamed else None, made.file, is_renamed and not known, is_undoable)

    def _forget_oldest(self) -> None:
        if len(self._given) > 2 * _MAX_REMEMBERED:
            self._given = dict(list(self._given.items())[-_MAX_REMEMBERED:])


def identify_one(kb: KnowledgeBase, thread: Thread, collection: str, *, has_own_id: bool) -> tuple[Thread, Filing]:
    """For a thread that comes on its own. With no id or address to name one by, it adds to the earlier answers."""
    thread = thread.with_provenance(Provenance(id_kind="given" if has_own_id else "made"))
    [(thread, filing)] = Identifier(kb).identify([thread], collection).threads
    if not (has_own_id or thread.url):
        for stored in kb.threads.filed(collection, [thread.id or ""]):
            earlier = Thread.model_validate(orjson.loads(stored.json)).answers
            said = {answer.body for answer in earlier}
            redacted = zip(thread.answers, redact_thread(thread).answers, strict=True)
            thread.answers = [answer for answer, stored_as in redacted if stored_as.body not in said] + earlier
    return thread, replace(filing, is_undoable=True)


def moves_among(kb: KnowledgeBase, collection: str, gone: set[str], added: set[str]) -> dict[str, str]:
    """Which of a source's files' threads only moved: for each such id that is `gone`, the `added` id that it has."""
    if not (gone and added):
        return {}
    olds, news = (
        [known for known in _known(kb, collection, sorted(names)) if known.source_id in names]
        for names in (gone, added)
    )
    candidates: defaultdict[object, list[_Known]] = defaultdict(list)
    for new in (each for each in news if each.file):
        for key in (new.version, new.version.title, new.version.answers):
            candidates[key].append(new)
    scored = [
        (old.version.likeness(new.version), old.source_id, new.source_id)
        for old in olds
        for key in (old.version, old.version.title, old.version.answers)
        for new in candidates[key][:_MAX_NEAR]
        if old.version.has_moved_to(new.version)
    ]
    return dict(best_pairs(scored))


def _known(kb: KnowledgeBase, collection: str, names: Sequence[str], files: Sequence[str] = ()) -> Iterator[_Known]:
    for stored in kb.threads.filed(collection, names, files):
        yield _Known(*stored[:4], Version.stored(stored.json))


def _is_own(known: _Known, thread: Thread) -> bool:
    """Whether it came from the same file as the thread."""
    made = thread.provenance
    return made.file is not None and (
        made.file in (known.file, known.id) or (made.id_kind == "scoped" and known.source_id == thread.id)
    )


def _paired(stored: Sequence[_Known], threads: Sequence[Thread]) -> dict[int, _Known]:
    """For positions in `threads`, the earlier version: one of the same text, else problem, else id."""
    left, pairs = {known.id: known for known in stored}, {}
    index: defaultdict[object, list[_Known]] = defaultdict(list)
    for known in stored:
        for key in {known.version, known.id, known.source_id, (known.version.title,)}:
            index[key].append(known)

    def pair(candidates: Iterable[tuple[int, Version, Iterable[_Known]]]) -> None:
        scored = [
            (score, known.id, position)
            for position, version, some in candidates
            for known in some
            if known.id in left and (score := _score(known, threads[position], version))
        ]
        pairs.update({position: left.pop(name) for name, position in best_pairs(scored)})

    def near(position: int, version: Version) -> list[_Known]:
        return index[threads[position].id] + index[version][:_MAX_NEAR] + index[version.title,][:_MAX_NEAR]

    versions = enumerate(map(Version.of, threads if left else ()))
    pair((at, it, [known for known in near(at, it) if known.version == it]) for at, it in versions)
    # The stored text has no secrets, so only the rest is worth redacting.
    rest = {at: Version.of(redact_thread(thread)) for at, thread in enumerate(threads) if left and at not in pairs}
    is_few = len(rest) * len(left) <= _MAX_COMPARISONS
    pair((at, it, left.values() if is_few else near(at, it)) for at, it in rest.items())
    return pairs


def _score(known: _Known, thread: Thread, version: Version) -> float:
    """How surely the thread is a version of the stored one. 0: it is not."""
    made, is_own = thread.provenance, _is_own(known, thread)
    has_id = thread.id == known.source_id or (thread.id == known.id and not is_own)
    if made.id_kind == "given":
        is_named = has_id or thread.id == known.id
        return is_named and 1 + (known.version == version or known.version.likeness(version))
    may_be_own = is_own or known.file in (None, made.name)  # the first release did not note the file
    if known.version == version:
        return 4 + has_id if may_be_own or has_id else 0
    if (may_be_own or (has_id and not (thread.team and made.file))) and known.version.is_same_problem(version):
        return 2 + known.version.likeness(version) + has_id / 100
    if is_own and thread.path and known.source_id in (made.file, f"{made.file}:1") and not has_id:  # a page was split
        return known.version.may_have_become(version) and known.version.likeness(version)
    # The same place in a file on disk was rewritten. What people did stays with the problem that they did it for.
    is_rewritten = has_id and is_own and made.is_lasting
    return is_rewritten and (not known.is_curated or known.version.may_have_become(version))


def _stay_notice(made: Provenance, gone: Sequence[_Known]) -> Notice:
    named = ", ".join(known.id for known in gone[:_MAX_NAMED]) + ", ..." * (len(gone) > _MAX_NAMED)
    return Notice(made.place, f"{len(gone):,} from an earlier version of it stay until you remove them: {named}")
