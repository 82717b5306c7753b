"""Says in the person's own words why a record was offered."""

from fixbase.kb.index.indexed_record import indexed_errors
from fixbase.kb.records import Record
from fixbase.kb.results import Why
from fixbase.kb.search.query import Query
from fixbase.kb.search.weights import TermWeights
from fixbase.kb.text.masking import PLACEHOLDER, mask
from fixbase.kb.text.terms import term_of, words

_MAX_WORDS = 8
_TELLING = 0.15


class Explainer:
    def __init__(self, query: Query, weights: TermWeights) -> None:
        self._asked, self._weights = _spellings(query.text), weights

    def explain(self, record: Record, error_position: int | None) -> Why:
        asked, errors = self._asked, indexed_errors(record)
        if error_position is None or error_position >= len(errors):
            known = _spellings(f"{record.title}\n{record.problem}")
            return Why(shared=self._telling(asked, asked.keys() & known.keys()))
        known = _spellings(errors[error_position])
        return Why(
            record_error=errors[error_position],
            shared=self._telling(asked, asked.keys() & known.keys()),
            only_in_query=self._telling(asked, asked.keys() - known.keys()),
            only_in_record=self._telling(known, known.keys() - asked.keys()),
        )

    def _telling(self, spellings: dict[str, str], chosen: set[str]) -> list[str]:
        weights = self._weights
        telling = [term for term in spellings if term in chosen and weights[term] > _TELLING]
        rarest = sorted(telling, key=weights.__getitem__, reverse=True)[:_MAX_WORDS]
        return [spellings[term] for term in telling if term in rarest]


def _spellings(text: str) -> dict[str, str]:
    """Each term as it was first written."""
    spellings: dict[str, str] = {}
    for word in words(PLACEHOLDER.sub(" ", mask(text[:1200])), symbols=True):
        spellings.setdefault(term_of(word), word)
    return spellings
