"""Builds fixbase.pyz from the installed source. The same source gives the same bytes."""

import io
import json
import tomllib
import zipfile
from collections.abc import Iterator
from functools import cache
from importlib.metadata import version
from pathlib import Path, PurePosixPath

_ROOT = Path(__file__).parents[3]  # the package, or a clone
_FOLDERS = ("api/client", "kb/text/redaction")
_MODULES = ("api/common/pastes.py", "ingest/charsets.py", "kb/exceptions.py", "kb/system/posix.py")
_PLACED = {"api/client/pyz/start.py": "__main__.py", "api/client/pyz/decoding.py": "fixbase/ingest/decoding.py"}
_LEFT_OUT = ("api/client/pyz/building.py",)
# Python 3.9 cannot evaluate `X | None`. It goes on the first line, so that line numbers stay true.
_LAZY_ANNOTATIONS = "from __future__ import annotations; "


@cache
def build() -> bytes:
    """Nothing is compressed, as each version of zlib would give other bytes."""
    files = dict(_files())
    packages = {str(folder) for name in files for folder in PurePosixPath(name).parents[:-1]}
    files = {f"{package}/__init__.py": "" for package in packages} | files
    built = io.BytesIO()
    built.write(b"#!/usr/bin/env python3\n")
    with zipfile.ZipFile(built, "a") as archive:
        for name in sorted(files):
            entry = zipfile.ZipInfo(name)  # dated 1980
            entry.create_system, entry.external_attr = 3, 0o644 << 16
            archive.writestr(entry, files[name])
    return built.getvalue()


def _files() -> Iterator[tuple[str, str]]:
    yield "fixbase/VERSION", version("fixbase")
    yield "tomllib.py", "from json import loads\n"  # Python 3.10 reads no TOML, so each such file holds JSON
    found = [path for folder in _FOLDERS for path in (_ROOT / folder).rglob("*") if path.suffix in (".py", ".toml")]
    for source in {*_MODULES, *(path.relative_to(_ROOT).as_posix() for path in found)} - set(_LEFT_OUT):
        name, text = _PLACED.get(source, f"fixbase/{source}"), (_ROOT / source).read_text(encoding="utf-8")
        if name.endswith(".toml"):
            yield name, json.dumps(tomllib.loads(text))
        else:
            yield name, text if name == "__main__.py" else _LAZY_ANNOTATIONS + text
