"""Lays out an answer for the command line, so that its clients need no Markdown parser."""

from typing import Literal

import orjson
from fastapi import Request, Response
from pydantic import BaseModel, Field, ValidationError

from fixbase.api.client.printing import LAYOUT_HEADER, Layout
from fixbase.api.http.problems import invalid
from fixbase.api.reply.printed import printed_record, printed_reply
from fixbase.kb.records import Record
from fixbase.kb.results import SearchReply

_WIDEST = 1000


class _Wanted(BaseModel):
    format: Literal["text", "markdown", "github"] = "text"
    columns: int = Field(0, ge=0)
    sure_only: bool = False
    first_line: int = Field(1, ge=0)
    portal_url: str = Field(max_length=2000)  # the address by which the client reaches this server


def json_response(request: Request, answer: SearchReply | Record) -> Response:
    """With a further field, `printed`, if the request has LAYOUT_HEADER."""
    content = answer.model_dump_json()
    if header := request.headers.get(LAYOUT_HEADER):
        try:
            wanted = _Wanted.model_validate_json(header)
        except ValidationError as error:
            raise invalid(error) from None
        layout = Layout(wanted.format, min(wanted.columns, _WIDEST), wanted.sure_only, wanted.first_line)
        printed = (
            printed_record(answer, layout)
            if isinstance(answer, Record)
            else printed_reply(answer, layout, wanted.portal_url)
        )
        content = f'{content[:-1]},"printed":{orjson.dumps(printed._asdict()).decode()}}}'
    return Response(content, media_type="application/json")
