"""Annotations for GitHub Actions: one workflow command a line, with everything in it escaped."""

from collections.abc import Sequence

from fixbase.api.reply.document import Block
from fixbase.api.reply.layout import Part, fitted, gists, parts_of
from fixbase.api.reply.markup import as_text
from fixbase.api.reply.model import Reply
from fixbase.api.reply.safety import without_runner_commands

_ROOM = 2500  # GitHub shows about 4,000 characters of an annotation
_IN_MESSAGE = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_IN_PROPERTY = _IN_MESSAGE | str.maketrans({":": "%3A", ",": "%2C"})


def annotations(reply: Reply, length: int | None) -> str:
    def fits(text: str) -> bool:
        return length is None or len(text) <= length

    shortest = (_command(_level(reply), "fixbase", as_text([line])) for line in gists(reply))
    return fitted(reply, _written, fits, _ROOM) or next(filter(fits, shortest), "")


def _written(reply: Reply, room: int) -> str:
    """One annotation for the likeliest failure, one for each other error with an answer, and a notice for the rest."""
    first, *middle, last = parts_of(reply, room)
    others = [part for part in middle if part.answer and part.answer.place == "other"]
    body = first.body + [block for part in middle if part not in others for block in part.blocks]
    if not reply.answers:
        return _annotation(_level(reply), first, body + last.body)
    commands = [_annotation(_level(reply), first, body)]
    # Beside a failure that has no fix, a harmless known line must not look like what broke the job.
    commands += [_annotation("error" if reply.is_match else "notice", part, part.body) for part in others]
    return "".join(commands) + (_command("notice", "fixbase", as_text(last.body)) if last.body else "")


def _annotation(level: str, part: Part, body: Sequence[Block]) -> str:
    heading = part.heading.text if part.heading else ""
    return _command(level, heading if part.answer else heading.rstrip("."), as_text(body) or heading)


def _level(reply: Reply) -> str:
    return "error" if reply.lead or reply.error else "notice"


def _command(level: str, title: str, message: str) -> str:
    title = without_runner_commands(title).translate(_IN_PROPERTY)
    return f"::{level} title={title}::{message.rstrip().translate(_IN_MESSAGE)}\n"
