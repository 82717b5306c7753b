"""A page saved as one file (.mhtml, .mht): a mail whose first part is the page, and whose others are its images."""

import io
import re
from dataclasses import replace

from fixbase.ingest.inputs import InputFile
from fixbase.kb.exceptions import InputError

_SAVED = re.compile(rb"(?im)^(?:snapshot-content-location:|from: .?.?saved by |subject: exported from confluence)")


def is_web_archive(file: InputFile) -> bool:
    start = file.start[:4000]
    is_mime = re.search(rb"(?im)^content-type: *(?:multipart/related|text/html)", start)
    return bool(is_mime and (file.suffix in (".mhtml", ".mht") or _SAVED.search(start.partition(b"\n\n")[0])))


def page_in(file: InputFile) -> InputFile:
    from fixbase.ingest.readers.mail_message import decode_part, parsed
    from fixbase.ingest.readers.service_json import web_url

    message = parsed(file.data().removeprefix(b"\xef\xbb\xbf").lstrip())
    part = next((part for part in message.walk() if part.get_content_type() == "text/html"), None)
    if part is None:
        raise InputError("it holds no HTML page; save the page again")
    page = decode_part(part, file.encoding).encode("utf-8", "replace")
    address = "".join(str(message["Snapshot-Content-Location"] or part["Content-Location"] or "").split())
    name = f"{file.name.removesuffix(file.suffix)}.html"
    return replace(file, name=name, open=lambda: io.BytesIO(page), url=web_url(address) or file.url, encoding="utf-8")
