"""Syncs that an admin starts on a server. They run in the background, since one may take an hour."""

import threading

from fixbase.ingest.sync import is_syncing, sync_source
from fixbase.kb.knowledge_base import KnowledgeBase
from fixbase.kb.progress import logger


class BackgroundSyncs:
    def __init__(self, kb: KnowledgeBase) -> None:
        self._kb, self._lock = kb, threading.Lock()
        self._started: set[str] = set()
        self.stop = threading.Event()

    def start(self, name: str, *, full: bool = False) -> None:
        """Does nothing if the source is being synced already."""
        with self._lock:
            if name not in self._started:
                self._started.add(name)
                threading.Thread(target=self._sync, args=(name, full), name=f"sync {name}", daemon=True).start()

    def is_running(self, name: str) -> bool:
        """Also true of a scheduled sync, and of one in another process."""
        with self._lock:
            return name in self._started or is_syncing(self._kb, name)

    def _sync(self, name: str, full: bool) -> None:
        try:
            sync_source(self._kb, name, full=full, stop=self.stop).log()
        except Exception as error:  # the source was removed meanwhile, or the database is down
            logger.warning("The sync of %s failed: %s", name, error)
        finally:
            with self._lock:
                self._started.discard(name)
