"""Says in the person's own words why a record was offered."""

from fixbase.kb.records import Record
from fixbase.kb.search.masking import PLACEHOLDER, mask
from fixbase.kb.search.profile import indexed_errors
from fixbase.kb.search.questions import Question
from fixbase.kb.search.reply import Why
from fixbase.kb.search.terms import terms, words
from fixbase.kb.search.weights import TermWeights

_MAX_WORDS = 8
_TELLING = 0.15


def explain(question: Question, record: Record, error_position: int | None, weights: TermWeights) -> Why:
    errors = indexed_errors(record)
    asked = _spellings(question.text)
    if error_position is None or error_position >= len(errors):
        known = _spellings(f"{record.title}\n{record.problem}")
        return Why(shared=_telling(asked, asked.keys() & known.keys(), weights))
    known = _spellings(errors[error_position])
    return Why(
        record_error=errors[error_position],
        shared=_telling(asked, asked.keys() & known.keys(), weights),
        only_in_query=_telling(asked, asked.keys() - known.keys(), weights),
        only_in_record=_telling(known, known.keys() - asked.keys(), weights),
    )


def _spellings(text: str) -> dict[str, str]:
    """Each term as it was first written."""
    plain = PLACEHOLDER.sub(" ", mask(text[:1200]))
    spellings: dict[str, str] = {}
    for term, word in zip(terms(plain, symbols=True), words(plain, symbols=True), strict=False):
        spellings.setdefault(term, word)
    return spellings


def _telling(spellings: dict[str, str], chosen: set[str], weights: TermWeights) -> list[str]:
    rarest = sorted((term for term in spellings if term in chosen), key=weights.__getitem__, reverse=True)[:_MAX_WORDS]
    return [word for term, word in spellings.items() if term in rarest and weights[term] > _TELLING]
