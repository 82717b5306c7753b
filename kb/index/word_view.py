"""Reads the word index as it was at one moment."""

from collections.abc import Iterable, Sequence
from typing import cast

from tantivy import DocAddress, Occur, Query, Searcher

from fixbase.kb.filters import Filters
from fixbase.kb.index.indexed_record import IndexedRecord
from fixbase.kb.index.word_documents import SCHEMA, required_labels

WeightedTerm = tuple[str, str, float]  # field, term, weight


class WordView:
    def __init__(self, searcher: Searcher, filters: Filters) -> None:
        self._searcher = searcher
        self._required = [
            (Occur.Must, Query.const_score_query(_any_of("label", choices), 0)) for choices in required_labels(filters)
        ]
        self._addresses: dict[int, DocAddress] = {}
        self.size = searcher.num_docs

    @property
    def is_filtered(self) -> bool:
        return bool(self._required)

    def frequency(self, field: str, term: str) -> int:
        return self._searcher.doc_freq(field, term)

    def best(self, terms: Iterable[WeightedTerm], limit: int) -> dict[int, float]:
        """Record keys with their BM25 scores, best first."""
        query = Query.boolean_query([(Occur.Should, _term_query(*term)) for term in terms])
        if self._required:
            query = Query.boolean_query([(Occur.Must, query), *self._required])
        return self._run(query, limit)

    def with_phrase_keys(self, keys: Iterable[str], limit: int) -> list[int]:
        """The records that have a deciding phrase under one of the keys."""
        used = [key for key in keys if self.frequency("phrase", key)]
        return self._allowed(_any_of("phrase", used), limit) if used else []

    def allowed(self, keys: Sequence[int] | None = None) -> list[int]:
        """Those of the keys, or of all, that are indexed and pass the filters."""
        if keys is None:
            return self._allowed(Query.all_query(), self.size)
        return self._allowed(_any_of("key", keys), len(keys)) if keys else []

    def record(self, key: int) -> IndexedRecord:
        """Of a key that `best` or `allowed` returned."""
        return IndexedRecord.from_bytes(self._searcher.doc(self._addresses[key])["profile"][0])

    def versions(self) -> list[tuple[int, int]]:
        """Each document's key and the change that it reflects."""
        addresses = [address for _, address in self._searcher.search(Query.all_query(), self.size + 1).hits]
        return list(zip(self._numbers("key", addresses), self._numbers("changed", addresses), strict=True))

    def _allowed(self, wanted: Query, limit: int) -> list[int]:
        unscored = (Occur.Must, Query.const_score_query(wanted, 1))
        return list(self._run(Query.boolean_query([unscored, *self._required]), limit))

    def _run(self, query: Query, limit: int) -> dict[int, float]:
        hits = self._searcher.search(query, limit, count=False).hits if limit else []
        addresses = [address for _, address in hits]
        keys = self._numbers("key", addresses)
        self._addresses.update(zip(keys, addresses, strict=True))
        return {key: score for key, (score, _) in zip(keys, hits, strict=True)}

    def _numbers(self, field: str, addresses: list[DocAddress]) -> list[int]:
        return cast(list[int], self._searcher.fast_field_values(field, addresses)) if addresses else []


def _any_of(field: str, values: Iterable[str | int]) -> Query:
    """For a few values, this is several times quicker than tantivy's term set."""
    return Query.boolean_query([(Occur.Should, Query.term_query(SCHEMA, field, each, "basic")) for each in values])


def _term_query(field: str, term: str, weight: float) -> Query:
    query = Query.term_query(SCHEMA, field, term, "freq")
    return query if weight == 1 else Query.boost_query(query, weight)
