"""How the library tells a person what it is doing."""

import logging

logger = logging.getLogger("fixbase")


class Progress:
    """Logs messages and ignores counts. An interface overrides what it can show."""

    def say(self, message: str) -> None:
        logger.warning(message)

    def advance(self, task: str, done: int, total: int | None = None) -> None:
        pass
