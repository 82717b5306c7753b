"""The word index's schema, and how a record becomes one of its documents."""

from tantivy import Document, SchemaBuilder

from fixbase.kb.filters import Filters
from fixbase.kb.index.indexed_record import IndexedRecord
from fixbase.kb.records import Record
from fixbase.kb.store.codec import unpack_record
from fixbase.kb.store.entries import MAX_LABEL, labels
from fixbase.kb.store.records import RecordChange, wanted_labels
from fixbase.kb.text.page_names import page_labels
from fixbase.kb.text.phrases import parse_phrase
from fixbase.kb.text.strings import storable
from fixbase.kb.text.terms import pairs, terms

VERSION = 14  # a new number makes every knowledge base rebuild its word index

SCHEMA = (
    SchemaBuilder()
    .add_unsigned_field("key", indexed=True, fast=True)
    .add_unsigned_field("changed", fast=True)
    .add_text_field("label", tokenizer_name="raw", index_option="basic")
    .add_text_field("error", tokenizer_name="whitespace", index_option="freq")
    .add_text_field("phrase", tokenizer_name="whitespace", index_option="freq")
    .add_text_field("body", tokenizer_name="whitespace", index_option="freq")
    .add_bytes_field("profile", stored=True)
    .build()
)


def document_of(change: RecordChange) -> Document | None:
    return document_for(change.key, change.changed, unpack_record(change.document)) if change.document else None


def document_for(key: int, changed: int, record: Record) -> Document:
    profile = IndexedRecord.of(record)
    document = Document()
    document.add_unsigned("key", key)
    document.add_unsigned("changed", changed)
    for kind, label in [
        *labels(record),
        ("collection", record.collection),
        ("source", record.source or ""),
        *page_labels(record),
    ]:
        document.add_text("label", _label(kind, label))
    if record.solutions:
        document.add_text("label", "solved")
    messages = [message.terms.split() for _, message in profile.messages]
    document.add_text("error", " ".join({term for words in messages for term in (*words, *pairs(words))}))
    document.add_text("phrase", " ".join({_lookup_key(phrase) for phrase in profile.phrases}))
    document.add_text("body", profile.problem + profile.fix)
    document.add_bytes("profile", profile.to_bytes())
    return document


def required_labels(filters: Filters) -> list[list[str]]:
    """A document must have one label of each list."""
    required = [[_label(kind, label)] for kind, label in wanted_labels(filters)]
    if filters.source:
        required.append([_label("source", filters.source)])
    if filters.solved:
        required.append(["solved"])
    if filters.collections is not None:
        required.append([_label("collection", name) for name in filters.collections])
    return required


def _lookup_key(phrase: str) -> str:
    """The longest pair of neighbouring terms, or lone term. Every text that holds the phrase holds this too."""
    stretches = [terms(stretch) for stretch in parse_phrase(phrase).words]
    return max((key for words in stretches for key in pairs(words) or words), key=len, default="")


def _label(kind: str, value: str) -> str:
    return f"{kind}={storable(value[:MAX_LABEL])}"
