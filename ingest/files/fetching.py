"""Inputs that can be read only once, copied to a temporary file so that readers can look twice."""

import os
import posixpath
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO
from urllib.parse import unquote

from fixbase.ingest.inputs import InputFile, printable
from fixbase.ingest.limits import MAX_DOWNLOAD_BYTES, in_mib
from fixbase.kb.exceptions import InputError, LimitError

TIMEOUT_SECONDS = 30


def is_url(path: str) -> bool:
    return path.lower().startswith(("http://", "https://"))


def public_url(url: str) -> str:
    """Without a user name and password."""
    scheme, _, rest = url.partition("://")
    authority, slash, path = rest.partition("/")
    return printable(f"{scheme}://{authority.rpartition('@')[2]}{slash}{path}")


@contextmanager
def fetched(path: str) -> Iterator[InputFile]:
    """Stdin (`-`), a URL or a named pipe."""
    with tempfile.TemporaryDirectory(prefix="fixbase-") as scratch:
        copy = Path(scratch, "input")
        name, url = "stdin" if path == "-" else printable(os.path.basename(path)), None
        with copy.open("wb") as target:
            if path == "-":
                shutil.copyfileobj(sys.stdin.buffer, target)
            elif is_url(path):
                name, url = _download(path, target)
            else:
                with open(path, "rb") as pipe:
                    shutil.copyfileobj(pipe, target)
        yield InputFile(name, url or name, lambda: copy.open("rb"), url=url, origin=url)


def _download(url: str, target: BinaryIO) -> tuple[str, str]:
    import httpx

    try:
        with httpx.stream(
            "GET",
            url,
            follow_redirects=True,
            timeout=TIMEOUT_SECONDS,
            headers={"User-Agent": "fixbase", "Accept-Encoding": "gzip"},
        ) as response:
            if not response.is_success:
                raise InputError(
                    f"the server answered {response.status_code} {response.reason_phrase}; "
                    "check the address, or save the page from a browser and ingest the file"
                )
            # Raw, so that a compressed reply is unpacked under the same limits as a compressed file.
            for chunk in response.iter_raw():
                target.write(chunk)
                if target.tell() > MAX_DOWNLOAD_BYTES:
                    raise LimitError(f"it is over the {in_mib(MAX_DOWNLOAD_BYTES)} limit for a URL; download it first")
            name = posixpath.basename(unquote(response.url.path).rstrip("/")) or response.url.host
            return printable(name), public_url(str(response.url.copy_with(fragment=None)))
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise InputError(f"it could not be fetched ({error}); check the address and the network") from error
