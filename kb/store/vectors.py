"""The stored vectors, and the model that made them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import and_, delete, func, insert, update
from sqlmodel import col, select

from fixbase.kb.filters import Collections
from fixbase.kb.store.database import Database
from fixbase.kb.store.records import RecordChange, within
from fixbase.kb.store.tables import ModelRow, RecordRow, VectorRow


class VectorChange(NamedTuple):
    record_key: int
    changed: int
    vectors: bytes

    def rows(self, dimension: int) -> NDArray[np.float16]:
        return np.frombuffer(self.vectors, "<f2").reshape(-1, dimension)

    def count_rows(self, dimension: int) -> int:
        return len(self.vectors) // (2 * dimension)


class StoredVectors:
    def __init__(self, database: Database) -> None:
        self._database = database

    def model(self, key: int | None) -> ModelRow | None:
        with self._database.read() as session:
            return None if key is None else session.get(ModelRow, key)

    def register(self, name: str, revision: str, token_limit: int, dimension: int, text_version: int) -> ModelRow:
        """The first model becomes the one in use; a later one waits for `switch_to`."""
        identity: dict[str, Any] = {
            "name": name,
            "revision": revision,
            "token_limit": token_limit,
            "dimension": dimension,
        }
        with self._database.write() as write:
            row = write.session.exec(select(ModelRow).filter_by(**identity)).first()
            if not row:
                key = 1 + (write.session.exec(select(func.max(ModelRow.key))).one() or 0)
                row = ModelRow(key=key, text_version=text_version, **identity)
                write.session.add(row)
            write.state.model_key = write.state.model_key or row.key
            return row

    def mark_stale(self, key: int, text_version: int) -> None:
        """Has every record embedded again. Its old vectors serve until then."""
        with self._database.write() as write:
            write.session.get_one(ModelRow, key).sqlmodel_update({"text_version": text_version, "embedded_through": 0})
            write.session.exec(update(VectorRow).filter_by(model_key=key).values(text_digest=""))

    def switch_to(self, key: int) -> None:
        """Drops every other model's vectors. Their rows in `models` stay, so that no key is used twice."""
        with self._database.write() as write:
            write.state.model_key = key
            write.session.exec(delete(VectorRow).where(col(VectorRow.model_key) != key))
            for other in write.session.exec(select(ModelRow).where(ModelRow.key != key)):
                other.revision, other.embedded_through = f"dropped at {write.next_vector_change()}", 0

    def digests(self, model_key: int, record_keys: Sequence[int]) -> dict[int, str]:
        theirs = select(VectorRow.record_key, VectorRow.text_digest).where(col(VectorRow.record_key).in_(record_keys))
        with self._database.read() as session:
            return dict(session.exec(theirs.where(VectorRow.model_key == model_key)).all())

    def save(
        self, identity: str, model_key: int, embedded: Sequence[tuple[RecordChange, NDArray[Any]]], through: int
    ) -> None:
        """Nothing is saved if a restore has replaced the store of this `identity` meanwhile."""
        with self._database.write() as write:
            if write.state.identity != identity:
                return
            session, keys = write.session, [change.key for change, _ in embedded]
            kept = set(session.exec(select(RecordRow.key).where(col(RecordRow.key).in_(keys), col(RecordRow.live))))
            session.exec(delete(VectorRow).filter_by(model_key=model_key).where(col(VectorRow.record_key).in_(kept)))
            rows = [
                {
                    "record_key": change.key,
                    "model_key": model_key,
                    "changed": write.next_vector_change(),
                    "text_digest": change.text_digest,
                    "vectors": vectors.astype("<f2").tobytes(),
                }
                for change, vectors in embedded
                if change.key in kept
            ]
            if rows:
                session.connection().execute(insert(VectorRow), rows)
            session.get_one(ModelRow, model_key).embedded_through = through

    def changes(self, model_key: int, after: int, limit: int) -> list[VectorChange]:
        following = select(VectorRow.record_key, VectorRow.changed, VectorRow.vectors).where(
            VectorRow.model_key == model_key, VectorRow.changed > after
        )
        with self._database.read() as session:
            rows = session.connection().execute(following.order_by(col(VectorRow.changed)).limit(limit))
            return list(map(VectorChange._make, rows.all()))

    def count(self, model_key: int) -> int:
        held = select(func.count()).select_from(VectorRow).where(VectorRow.model_key == model_key)
        with self._database.read() as session:
            return session.exec(held).one()

    def count_current(self, model_key: int | None, collections: Collections = None) -> int:
        """The live records whose vectors were made from their present text."""
        same = and_(col(VectorRow.record_key) == RecordRow.key, col(VectorRow.text_digest) == RecordRow.text_digest)
        current = select(func.count()).select_from(RecordRow).join(VectorRow, same)
        with self._database.read() as session:
            return session.exec(
                current.where(VectorRow.model_key == model_key, col(RecordRow.live), within(collections))
            ).one()
