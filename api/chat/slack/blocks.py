"""Writes a reply in Block Kit."""

import html
import json
from collections.abc import Iterator, Sequence
from typing import Any

from fixbase.api.chat.search import ROOM
from fixbase.api.reply.document import Block, Code, Span
from fixbase.api.reply.layout import fitted, gists, parts_of
from fixbase.api.reply.markup import around, spaced
from fixbase.api.reply.model import Answer, Reply
from fixbase.api.reply.safety import without_broadcasts

HELPED, NOT_HELPED, WITHDRAW = "helped", "not_helped", "withdraw"

_MAX_BLOCKS = 50
_MAX_SECTION = 3000
_MAX_BUTTON_VALUE = 2000
_LABELS = {HELPED: "This fixed it", NOT_HELPED: "Didn't help"}

Json = dict[str, Any]


def message(answer: Reply | str) -> Json:
    """`text` is what a notification shows."""
    if isinstance(answer, str):
        return {"text": _escaped(answer)}
    text = _escaped(next(gists(answer)).text)
    blocks = fitted(answer, _blocks, _fits, ROOM)
    return {"text": text, "blocks": blocks} if blocks else {"text": text}


def of_blocks(blocks: Sequence[Block]) -> Json:
    """A message for an incoming webhook, whose first block is its heading."""
    return {"text": _mrkdwn(blocks[0]), "blocks": list(_sections(blocks))}


def receipt(text: str, vote: str) -> Json:
    """Shows a person their own vote, with a button that withdraws it. `vote` is the value of the button pressed."""
    section = {"type": "section", "text": {"type": "plain_text", "text": text}}
    return {"text": text, "blocks": [section, _actions({WITHDRAW: "Withdraw my vote"}, vote)]}


def _fits(blocks: list[Json]) -> bool:
    return len(blocks) <= _MAX_BLOCKS and all(
        len(each["text"]["text"]) <= _MAX_SECTION for each in blocks if "text" in each
    )


def _blocks(reply: Reply, room: int) -> list[Json]:
    return [each for part in parts_of(reply, room) for each in (*_sections(part.blocks), *_buttons(part.answer))]


def _sections(blocks: Sequence[Block]) -> Iterator[Json]:
    """One for each paragraph, list and piece of code, as Slack folds a long section away."""
    texts: list[str] = []
    for gap, block in spaced(blocks):
        if gap or not texts:
            texts.append(_mrkdwn(block))
        else:
            texts[-1] += "\n" + _mrkdwn(block)
    for text in texts:
        section = {"type": "section", "text": {"type": "mrkdwn", "text": text, "verbatim": True}}
        yield section if text.strip() else {"type": "divider"}


def _buttons(answer: Answer | None) -> Iterator[Json]:
    if not answer or not answer.solution:
        return
    result = answer.result
    # A long error is cut to fit, as votes are keyed by its start. A vote with no error would count for every error.
    for error in (result.matched_error, (result.matched_error or "")[: _MAX_BUTTON_VALUE // 2], None):
        value = json.dumps([result.id, result.collection, answer.solution.id, error], ensure_ascii=False)
        if len(value) <= _MAX_BUTTON_VALUE:
            yield _actions(_LABELS, value)
            return


def _actions(labels: dict[str, str], value: str) -> Json:
    buttons = [
        {"type": "button", "action_id": action, "text": {"type": "plain_text", "text": label}, "value": value}
        for action, label in labels.items()
    ]
    return {"type": "actions", "elements": buttons}


def _mrkdwn(block: Block) -> str:
    if isinstance(block, Code):
        return f"```\n{_escaped(block.text)}\n```"
    return block.marker.replace("- ", "• ") + "".join(map(_span, block.spans))


def _span(span: Span) -> str:
    text = _escaped(span.text)
    if span.url:
        return f"<{html.escape(span.url)}|{' '.join(text.split())}>"
    if span.style == "code":
        return text if "`" in text else around(text, "`", "`")
    return around(text, "*", "*") if span.style == "strong" and "*" not in text else text


def _escaped(text: str) -> str:
    """mrkdwn cannot escape a backtick, so a character of no width keeps a run of them from being a fence."""
    return without_broadcasts(html.escape(text, quote=False)).replace("``", "`\u200b`\u200b")
