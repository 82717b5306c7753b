"""Answers an alert. Its runbook link decides, or else its name. An ordinary search for its words gives the rest."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal
from urllib.parse import unquote, urlsplit

from fixbase.kb.failures.alerts import Alert, alerts_in
from fixbase.kb.failures.kinds import Kind, kind_of
from fixbase.kb.index.word_view import WordView
from fixbase.kb.index.words import tantivy_errors
from fixbase.kb.records import Record
from fixbase.kb.results import FoundAlert, FoundError, Result, SearchReply, Verdict, Why
from fixbase.kb.store.records import Records
from fixbase.kb.text.page_names import address_key, is_identifier, key_of, names_of, segments_of, words_of
from fixbase.kb.text.redaction import redact
from fixbase.kb.text.strings import storable
from fixbase.kb.text.terms import terms

Search = Callable[[str, int, bool], SearchReply]  # the ordinary search: a text, a limit, and whether it is prose

_CONFIDENCE = {"link": 0.99, "name": 0.95}
_MOST_WHEN_UNSURE = 0.45
_MAX_SECTIONS = 200
_CANDIDATES = 12
_GIVES_WAY = 2.5  # places
_MAX_NAME_CHARS = 120
_NAME = re.compile(r"\w[\w .-]*+")


def answer_alert(paste: str, limit: int, runbooks: Callable[[], "Runbooks"], search: Search) -> SearchReply | None:
    """None if the paste is no alert, and not the name of one. Of several, the first that is firing is answered."""
    alerts = alerts_in(paste)
    if alert := next((each for each in alerts if each.is_firing), alerts[0] if alerts else None):
        with tantivy_errors():
            return runbooks().answer(alert, limit, search)
    if len(paste) > _MAX_NAME_CHARS or not _NAME.fullmatch(name := paste.strip().strip("`*\"'")):
        return None
    with tantivy_errors():
        known = runbooks()
        return known.answer(Alert(name), limit, search) if known.has_one_named(name) else None


@dataclass(frozen=True)
class Runbooks:
    """The records that one search may see."""

    words: WordView
    records: Records

    def has_one_named(self, name: str) -> bool:
        """A mere heading, such as "Connection refused", may stand on many pages, and is left to the ordinary search."""
        key = key_of(name)
        named = [record for record in self._labelled("alert", key) if _is_surely_for(record, name)]
        return any(is_identifier(name) or key in names_of(it)[0] or _is_page(it, name) for it in named)

    def answer(self, alert: Alert, limit: int, search: Search) -> SearchReply:
        name = storable(redact(alert.name))
        quotes_error = any(kind_of(line) >= Kind.LABELLED and ":" in line for line in alert.text.split("\n"))
        reply = search(_words_of(alert), max(limit, _CANDIDATES), not quotes_error)
        order = [result.id for result in reply.results]
        found_by: Literal["link", "name"] = "link"
        if not (runbook := self._linked(alert, order)):
            runbook, found_by = self._named(alert, order), "name"
        results = [_by_words(result, alert, bool(runbook)) for result in reply.results]
        # Another alert's runbook gives way to the pages just behind it, but not to one that is far off.
        places = enumerate(result for result in results if result.team)
        ours = (it for _, it in sorted(places, key=lambda at: at[0] + _GIVES_WAY * _is_for_another(at[1], alert)))
        results = [next(ours) if result.team else result for result in results]
        results.sort(key=lambda result: result.verdict != "match")
        if runbook:
            first = Result.model_construct(
                **vars(runbook.model_copy(update={"general": False})),
                confidence=_MOST_WHEN_UNSURE if runbook.outdated else _CONFIDENCE[found_by],
                verdict="related" if runbook.outdated else "match",
                matched_error=name,
                why=Why(shared=[name]),
            )
            results = [first, *(it for it in results if (it.id, it.collection) != (runbook.id, runbook.collection))]
        results = [result.model_copy(update={"matched_error": name}) for result in results[:limit]]
        return reply.model_copy(
            update={
                "verdict": _verdict(results),
                "results": results,
                "causes": [],
                "errors": [FoundError(text=name, line=1)],
                "alert": FoundAlert(name=name, found_by=found_by if runbook else None),
                "nothing_failed": False,
            }
        )

    def _linked(self, alert: Alert, order: list[str]) -> Record | None:
        for link in alert.links:
            if sections := self._labelled("page", address_key(link)) or self._at_path(link, alert):
                return _best_section(sections, alert, order, fragment=unquote(link.partition("#")[2]))
        return None

    def _at_path(self, link: str, alert: Alert) -> list[Record]:
        """The page whose path ends as the link does: ".../blob/main/docs/db/disk.md" leads to "db/disk.md"."""
        try:
            wanted = segments_of(urlsplit(link).path)[::-1]
        except ValueError:
            return []
        pages: dict[tuple[int, bool], list[Record]] = {}
        for record in self._labelled("page", wanted[0]) if wanted else []:
            own = segments_of(record.path or "")[::-1]
            shared = next((n for n, pair in enumerate(zip(own, wanted, strict=False)) if pair[0] != pair[1]), None)
            # Another folder's "troubleshooting.md" is not the one that was meant.
            if shared is None or shared > 1 or wanted[0] in _keys(alert) or len(words_of(_stem(record))) > 2:
                pages.setdefault((min(len(own), len(wanted)) if shared is None else shared, shared is None), []).append(
                    record
                )
        return pages[max(pages)] if pages else []

    def _named(self, alert: Alert, order: list[str]) -> Record | None:
        for name in (alert.name, *alert.other_names):
            named = [
                it for it in self._labelled("alert", key_of(name)) if name is alert.name or _is_surely_for(it, name)
            ]
            if named:
                return _best_section(named, alert, order)
        # One word, such as "Watchdog", names an alert only as the whole of a file's name.
        named = [it for it in self._labelled("page", key_of(alert.name)) if key_of(_stem(it)) == key_of(alert.name)]
        return _best_section(named, alert, order) if named else None

    def _labelled(self, kind: str, key: str) -> list[Record]:
        """In the order in which they were stored, which is that of their page."""
        label = f"{kind}={key.lower()}"
        if not (key and self.words.frequency("label", label)):
            return []
        records = self.records.by_keys(list(self.words.best([("label", label, 1)], _MAX_SECTIONS)))
        return [records[number] for number in sorted(records)]


def _words_of(alert: Alert) -> str:
    """The name as words, then the text. "HAProxyDown" gives "HA Proxy Down HAProxy", as pages spell it either way."""
    words = words_of(alert.name)
    rejoined = [first + second for first, second in pairwise(words) if first.isupper()]
    return f"{' '.join(words + rejoined)}\n{alert.text}".strip()


def _best_section(records: list[Record], alert: Alert, order: list[str], fragment: str = "") -> Record:
    """The one that the link's fragment points at, else the one that names the alert, else the nearest in words."""
    keys, pointed_at = _keys(alert), key_of(fragment)
    asked = set(terms(_words_of(alert)))

    def merit(record: Record) -> tuple[object, ...]:
        names = names_of(record)
        return (
            bool(pointed_at) and pointed_at == key_of(record.anchor or ""),
            bool(pointed_at) and any(pointed_at in some for some in (names[1], names[-1]) if record.team),
            not record.outdated,
            *(any(key in some for key in keys) for some in names),
            len(asked.intersection(terms(record.title))) * bool(record.anchor or record.team == "fix"),
            record.team == "fix",
            -(order.index(record.id) if record.id in order else len(order)),
        )

    return max(records, key=merit)


def _by_words(result: Result, alert: Alert, has_runbook: bool) -> Result:
    """Alerts are worded alike, so words make a match only where the alert quotes an error that the record has."""
    is_sure = result.matched_error and result.why.record_error and not (has_runbook or _is_for_another(result, alert))
    if result.verdict != "match" or is_sure:
        return result
    return result.model_copy(
        update={"verdict": "related", "general": False, "confidence": min(result.confidence, _MOST_WHEN_UNSURE)}
    )


def _is_for_another(record: Record, alert: Alert) -> bool:
    names = [*record.alerts, *filter(is_identifier, [record.title.rpartition(": ")[2]])]
    return bool(names) and set(map(key_of, names)).isdisjoint(_keys(alert))


def _is_surely_for(record: Record, name: str) -> bool:
    """A word that only may be an alert's name, such as "ClickHouse", does not lead to a manual of that title."""
    return record.team == "fix" or len(words_of(name)) > 2 or key_of(name) in names_of(record)[0]


def _is_page(record: Record, name: str) -> bool:
    return not record.anchor and key_of(name) in (key_of(record.title), key_of(_stem(record)))


def _keys(alert: Alert) -> list[str]:
    return list(filter(None, map(key_of, (alert.name, *alert.other_names))))


def _stem(record: Record) -> str:
    return (record.path or "").rpartition("/")[2].rpartition(".")[0]


def _verdict(results: Iterable[Result]) -> Verdict:
    verdicts = [result.verdict for result in results]
    return "match" if verdicts[:1] == ["match"] else "related" if set(verdicts) - {"none"} else "none"
