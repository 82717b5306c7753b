"""Every failure that fixbase reports on purpose. A message names the cause and the remedy."""

NOT_TEXT = "That is a picture or another binary file, and only text can be read. Paste the error, or give the log."
MAX_QUERY_CHARACTERS = 32 * 1024 * 1024
QUERY_TOO_LONG = "A query may hold 32 MiB. Send the part of the log around the failure, such as its end."


class FixbaseError(Exception):
    """The base of them all."""


class InputError(FixbaseError):
    """A file, thread, query or setting cannot be used as given."""


class LimitError(InputError):
    """An input is past one of the stated limits."""


class ConflictError(InputError):
    """Someone else changed the record first. `parts` are the fields, and `solution:ID`, on which the two clash."""

    def __init__(self, message: str, parts: tuple[str, ...] = ()) -> None:
        super().__init__(message)
        self.parts = parts


class NotFoundError(FixbaseError):
    """No such record, key or source, or none that the caller may see."""


class StoreError(FixbaseError):
    """The database or an index cannot be read or written."""


class ModelError(FixbaseError):
    """The embedding model cannot be loaded."""


class SyncError(FixbaseError):
    """A service could not be read."""
