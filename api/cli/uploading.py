"""`ingest` on the team's server. The files go as they are, and the server redacts what it reads of them."""

import os
import secrets
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from itertools import chain
from pathlib import Path
from shutil import copyfileobj
from typing import IO

from fixbase.api.client.server import Server, with_query
from fixbase.ingest.files import fetching, folders
from fixbase.ingest.files.walk import read_file, read_paths
from fixbase.ingest.inputs import InputFile, ReadOptions
from fixbase.ingest.pipeline import IngestReport
from fixbase.ingest.threads import Exported, ReadItem, Skipped, Thread
from fixbase.kb.exceptions import FixbaseError

_WAIT_SECONDS = 3600  # the server answers when all is stored
_CHUNK = 1024 * 1024
_IN_A_QUOTED_NAME = str.maketrans({'"': "%22", "\r": "%0D", "\n": "%0A", "\\": "_"})


def upload_paths(
    server: Server, paths: list[str], options: ReadOptions, field_map: list[str], collection: str | None
) -> IngestReport:
    """One upload for each path. A folder goes as a zip, without the files in which there is nothing to ingest."""
    read_paths(paths, options)  # refuses a missing path before anything is sent
    route = with_query(
        "/v1/uploads",
        collection=collection,
        encoding=options.encoding,
        map=field_map,
        tag=options.tags,
        min_score=options.min_score,
        private_channels=options.private_channels or None,
        internal_notes=options.internal_notes or None,
        base_url=options.base_url,
    )
    report = IngestReport()
    for path in paths:
        with ExitStack() as stack:
            if ready := _prepared(path, options, report, stack):
                _add_to(report, _upload(server, route, *ready))
    return report


def _prepared(path: str, options: ReadOptions, report: IngestReport, stack: ExitStack) -> tuple[str, IO[bytes]] | None:
    """The name and content to send, or None if it has nothing to ingest."""
    if os.path.isdir(path) and path != "-":
        packed = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        folder = folders.on_disk(Path(path))
        useless = _useless_places(read_paths([path], options))
        with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            _pack(folder, "", archive, useless, report)
        if not (archive.namelist() or report.skipped):
            report.skip(Skipped(folder.place, "the folder has no files to read"))
        return (f"{folder.name}.zip", packed) if archive.namelist() else None
    try:
        is_file = os.path.isfile(path) and path != "-"
        file = InputFile.from_path(path) if is_file else stack.enter_context(fetching.fetched(path))
    except FixbaseError as error:
        report.skip(Skipped(fetching.public_url(path), str(error), failed=True))
        return None
    skips = []
    for item in read_file(file, options):
        if isinstance(item, Thread | Exported):
            return file.name, stack.enter_context(file.open())
        skips += [item] if isinstance(item, Skipped) else []
    for skipped in skips:
        report.skip(skipped)
    return None


def _useless_places(items: Iterator[ReadItem]) -> dict[str, Skipped]:
    """The files and folders that were skipped, and of which nothing was read."""
    skips: dict[str, Skipped] = {}
    read: set[str] = set()
    for item in items:
        if isinstance(item, Skipped):
            skips.setdefault(item.place, item)
        elif isinstance(item, Thread | Exported):
            read.add((item if isinstance(item, Thread) else item.threads[0]).provenance.place)
    useful = {each for place in read for each in (Path(place), *Path(place).parents)}
    return {place: skipped for place, skipped in skips.items() if Path(place) not in useful}


def _pack(
    folder: folders.Folder, path: str, archive: zipfile.ZipFile, useless: dict[str, Skipped], report: IngestReport
) -> None:
    if folder.place in useless:
        report.skip(useless[folder.place])
        return
    listing = folder.list()
    for skipped in listing.left_out:
        report.skip(skipped)
    for file in listing.files.values():
        if file.place in useless:
            report.skip(useless[file.place])
            continue
        with file.open() as source, archive.open(path + file.name, "w", force_zip64=True) as member:
            copyfileobj(source, member, _CHUNK)
    for inner in listing.folders.values():
        _pack(inner, f"{path}{inner.name}/", archive, useless, report)


def _upload(server: Server, route: str, name: str, content: IO[bytes]) -> IngestReport:
    boundary, size = secrets.token_hex(16), content.seek(0, os.SEEK_END)
    content.seek(0)
    disposition = f'form-data; name="file"; filename="{name.translate(_IN_A_QUOTED_NAME)}"'
    start, end = (
        f"--{boundary}\r\nContent-Disposition: {disposition}\r\n\r\n".encode(),
        f"\r\n--{boundary}--\r\n".encode(),
    )
    headers = {
        "Content-Type": f"multipart/form-data; boundary={boundary}",
        "Content-Length": str(len(start) + size + len(end)),
    }
    body = chain([start], iter(partial(content.read, _CHUNK), b""), [end])
    fields = server.call("POST", route, body, seconds=_WAIT_SECONDS, headers=headers)
    with server.understood():
        return IngestReport.model_validate({**fields, "added": fields["added"]})  # any object would pass without it


def _add_to(report: IngestReport, more: IngestReport) -> None:
    for name in ("added", "updated", "merged", "unchanged", "skipped", "failed", "skips", "notices"):
        setattr(report, name, getattr(report, name) + getattr(more, name))
    for reason, count in more.reasons.items():
        report.reasons[reason] = report.reasons.get(reason, 0) + count
