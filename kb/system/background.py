"""Work that a thread does again and again."""

import threading
from collections.abc import Callable

from fixbase.kb.exceptions import FixbaseError
from fixbase.kb.progress import logger

_RETRY_SECONDS = 2.0


def repeat(job: Callable[[], None], pause: float, stop: threading.Event) -> None:
    """Until `stop` is set. A failure is logged, and the job is tried again."""
    while not stop.is_set():
        try:
            job()
        except Exception as error:
            is_a_bug = not isinstance(error, FixbaseError)
            logger.warning("Background work failed and will be retried: %s", error, exc_info=is_a_bug)
            stop.wait(_RETRY_SECONDS)
        stop.wait(pause)
