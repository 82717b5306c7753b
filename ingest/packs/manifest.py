"""A pack's folder: its notes, and the `pack.toml` that describes them."""

import os
import re
import tomllib
from collections.abc import Iterator
from pathlib import Path

from pydantic import AliasChoices, BaseModel, ConfigDict, Field, ValidationError

from fixbase.ingest.threads import explain
from fixbase.kb.exceptions import InputError

MANIFEST = "pack.toml"
_NOTES = (".md", ".markdown", ".mdx")


class VerifierFolders(BaseModel):
    """Relative to the pack's folder. Nothing in them goes into the built pack."""

    model_config = ConfigDict(extra="forbid")

    helpers: str | None = None
    services: str | None = None
    versions: str | None = None


class Manifest(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    name: str = Field(pattern=r"^\w[\w.-]*$", max_length=100)  # its ids start with this
    version: str = Field("0", max_length=100)
    licence: str | None = Field(None, validation_alias=AliasChoices("licence", "license"))
    stock_names: list[str] = Field(default_factory=list)
    verify: VerifierFolders = Field(default_factory=VerifierFolders, exclude=True)


def read_manifest(folder: Path) -> Manifest:
    """Without a `pack.toml`, the pack is named after its folder."""
    from fixbase.ingest.decoding import decode

    if not folder.is_dir():
        raise InputError(f"There is no folder at {folder}. Name the folder that holds the pack's notes.")
    path, name = folder / MANIFEST, re.sub(r"[^\w.-]+", "-", folder.resolve().name).strip(".-") or "pack"
    try:
        given = tomllib.loads(decode(path.read_bytes())) if path.exists() else {}
        return Manifest.model_validate({"name": name} | given)
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}.") from error
    except ValidationError as error:
        raise InputError(f"{path} is not valid: {explain(error)}.") from error


def files_in(folder: Path | str, above: str = "") -> Iterator[tuple[str, os.DirEntry[str]]]:
    """With their paths below the folder, in order. Hidden files and Python's caches are passed over."""
    for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
        if entry.name.startswith(".") or entry.name == "__pycache__":
            continue
        if entry.is_dir():
            yield from files_in(entry.path, f"{above}{entry.name}/")
        else:
            yield above + entry.name, entry


def is_note(path: str) -> bool:
    """The README at the top describes the pack, and is no entry."""
    return path.lower().endswith(_NOTES) and path.lower() != "readme.md"
