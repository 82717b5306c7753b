"""Keeps the stored vectors up with the records, and embeds queries with the same model."""

import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fixbase.kb.embedding.encoders import Encoder, Vectors, load_encoder
from fixbase.kb.embedding.model_cache import ExportedModel, ready_model
from fixbase.kb.embedding.texts import QUERY_TOKEN_LIMIT, TEXT_VERSION, TOKEN_LIMIT, record_texts
from fixbase.kb.exceptions import ModelError
from fixbase.kb.progress import Progress
from fixbase.kb.records import Record
from fixbase.kb.settings import DEFAULT_MODEL, NO_MODEL, Settings
from fixbase.kb.store.codec import unpack_record
from fixbase.kb.store.database import Database
from fixbase.kb.store.leases import Leases
from fixbase.kb.store.records import Records
from fixbase.kb.store.tables import ModelRow
from fixbase.kb.store.vectors import StoredVectors

_RECORDS_PER_LANE = 64
_MAX_RECORDS_PER_STEP = 8192
_RETRY_SECONDS = 300


@dataclass(frozen=True)
class Model:
    """A loaded model, with its key in one store."""

    identity: str
    key: int
    token_limit: int
    export: ExportedModel
    encoder: Encoder

    def embed_query(self, text: str) -> Vectors:
        return self.encoder.encode([self.export.query_prompt + text], min(self.token_limit, QUERY_TOKEN_LIMIT)).ravel()

    def embed_records(self, records: Sequence[Record], threads: int) -> list[Vectors]:
        """For each record, one row per text."""
        if not records:
            return []
        texts = [record_texts(record) for record in records]
        flat = [self.export.document_prompt + text for theirs in texts for text in theirs]
        vectors = self.encoder.encode(flat, self.token_limit, threads)
        return np.split(vectors, np.cumsum([len(theirs) for theirs in texts])[:-1])


class Embedder:
    def __init__(self, database: Database, settings: Settings, progress: Progress) -> None:
        self._database, self._settings, self._progress = database, settings, progress
        self._records, self._vectors, self._leases = Records(database), StoredVectors(database), Leases(database)
        self._lock = threading.Lock()
        self._encoders: dict[tuple[str, str | None], tuple[ExportedModel, Encoder]] = {}
        self._model: Model | None = None
        self._retry_at = 0.0
        self.problem = "FIXBASE_MODEL is none." if settings.model == NO_MODEL else None  # why there is no model

    def model(self) -> Model | None:
        """The knowledge base's own model, or the setting's if it has none yet. None means words alone."""
        if self._settings.model == NO_MODEL:
            return None
        with self._lock:
            position = self._database.position()
            if self._model and (self._model.identity, self._model.key) == (position.identity, position.model_key):
                return self._model
            if time.monotonic() < self._retry_at:
                return None
            try:
                self._model, self.problem = self._load_own(position.identity, position.model_key), None
            except ModelError as error:
                self._model, self.problem, self._retry_at = None, str(error), time.monotonic() + _RETRY_SECONDS
                self._progress.say(f"{error} Until then, searches go by words alone.")
            return self._model

    def register(self, name: str) -> Model:
        export, encoder = self._encoder(name, None)
        row = self._vectors.register(
            export.name, export.revision, min(TOKEN_LIMIT, export.max_tokens), export.dimension, TEXT_VERSION
        )
        return Model(self._database.position().identity, row.key, row.token_limit, export, encoder)

    def is_known(self, model: Model) -> bool:
        return self._row_of(model) is not None

    def is_behind(self, model: Model) -> bool:
        row = self._row_of(model)
        return bool(row and self._records.changes(row.embedded_through, 1))

    def step(self, model: Model, threads: int) -> int | None:
        """Embeds the next few changed records and says how many. None: another process is doing so."""
        with self._leases.hold(f"embed {model.key}") as held:
            row = self._row_of(model)
            if not held or not row:
                return None
            most = min(threads * _RECORDS_PER_LANE, _MAX_RECORDS_PER_STEP)
            changes = self._records.changes(row.embedded_through, most)
            if not changes:
                return 0
            stored = self._vectors.digests(model.key, [change.key for change in changes])
            due = [change for change in changes if change.document and stored.get(change.key) != change.text_digest]
            vectors = model.embed_records([unpack_record(change.document or b"") for change in due], threads)
            self._vectors.save(model.identity, model.key, list(zip(due, vectors, strict=True)), changes[-1].changed)
            return len(due)

    def problems(self) -> list[str]:
        """Reads the whole of the model's files, which also finds decay that left no trace in their times."""
        row = None if self._settings.model == NO_MODEL else self._vectors.model(self._database.position().model_key)
        export = ready_model(row.name, row.revision, self._settings) if row else None
        if export and not export.is_intact(thorough=True):
            return [f"The model's files in {export.folder} are damaged. Delete that folder, or copy it again."]
        return []

    def close(self) -> None:
        for _, encoder in set(self._encoders.values()):
            encoder.close()

    def _row_of(self, model: Model) -> ModelRow | None:
        """The model's row, or None if a restore or `reindex --model` has replaced it."""
        row = self._vectors.model(model.key)
        is_same = row and row.revision == model.export.revision and self._database.position().identity == model.identity
        return row if is_same else None

    def _load_own(self, identity: str, key: int | None) -> Model:
        row = self._vectors.model(key)
        if not row:
            return self.register(self._settings.model or DEFAULT_MODEL)
        export, encoder = self._encoder(row.name, row.revision)
        if row.text_version < TEXT_VERSION:
            self._vectors.mark_stale(row.key, TEXT_VERSION)
        if not export.is_named(self._settings.model or export.name):
            self._progress.say(
                f"This knowledge base was embedded with {row.name} and keeps using it. "
                f"`fixbase reindex --model {self._settings.model}` changes that."
            )
        return Model(identity, row.key, row.token_limit, export, encoder)

    def _encoder(self, name: str, revision: str | None) -> tuple[ExportedModel, Encoder]:
        if (name, revision) not in self._encoders:
            loaded = load_encoder(name, revision, self._settings, self._progress)
            self._encoders[name, revision] = self._encoders[loaded[0].name, loaded[0].revision] = loaded
        return self._encoders[name, revision]
