"""Annotations for GitHub Actions: one workflow command a line, with everything in it escaped."""

from dataclasses import replace

from fixbase.api.reply.layout import fitted, gists, parts_of, title_of, verdict_of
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
    rest = list(parts_of(reply, room))[-1][1]
    if not reply.answers:
        opening = next(parts_of(reply, room))[1]
        return _command(_level(reply), "No known fix", as_text(opening + rest))
    commands = []
    for answer in reply.answers:
        blocks = next(parts_of(replace(reply, answers=[answer]), room))[1]
        commands.append(_command("error", f"{verdict_of(answer)}: {title_of(answer.result)}", as_text(blocks[1:])))
    return "".join(commands) + (_command("notice", "fixbase", as_text(rest)) if rest else "")


def _level(reply: Reply) -> str:
    return "error" if reply.answers or reply.unanswered else "notice"


def _command(level: str, title: str, message: str) -> str:
    title = without_runner_commands(title).translate(_IN_PROPERTY)
    return f"::{level} title={title}::{message.rstrip().translate(_IN_MESSAGE)}\n"
