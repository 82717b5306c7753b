"""A pack's entry: a Markdown note whose front matter may say how to reproduce its error."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Self

import yaml
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from fixbase.ingest.decoding import decode
from fixbase.kb.exceptions import InputError

ERROR_SECTION = re.compile(r"^## Error\n.*?(?=^## Cause\n)", re.DOTALL | re.MULTILINE)
_FENCED = re.compile(r"^(`{3,}).*?^\1$", re.DOTALL | re.MULTILINE)


class EntryError(InputError):
    """An entry is malformed, or does not do what it says."""


class Reproduction(BaseModel):
    model_config = ConfigDict(extra="forbid")

    needs: list[str] = Field(min_length=1)
    files: dict[str, str] = Field(default_factory=dict)
    setup: str = ""
    run: str
    expect: str = Field(min_length=1)
    fix: str
    then: str | None = None
    locales: list[str] = Field(default_factory=list)
    service: str | None = None
    system: bool = False
    warning: bool = False
    timeout: int = 120


class FrontMatter(BaseModel):
    reproduce: Reproduction | None = None


@dataclass(frozen=True)
class Entry:
    path: Path
    header: str
    body: str
    meta: FrontMatter
    front_matter: ClassVar[type[FrontMatter]] = FrontMatter
    encoding: ClassVar[str | None] = None  # detected
    guards_prose: ClassVar[bool] = True  # in the section that `write` replaces

    @classmethod
    def read(cls, path: Path) -> Self:
        text = decode(path.read_bytes(), cls.encoding).replace("\r\n", "\n")
        header, closed, body = text.removeprefix("---\n").partition("\n---\n")
        if not (text.startswith("---\n") and closed):
            header, body = "", text
        try:
            return cls(path, header, body, cls.front_matter.model_validate(yaml.safe_load(header) or {}))
        except (yaml.YAMLError, ValidationError) as error:
            raise EntryError(f"{path}: bad front matter: {error}") from error

    @property
    def name(self) -> str:
        return f"{self.path.parent.name}/{self.path.stem}"

    def write(self, version: str, command: str, outputs: Mapping[str, str]) -> None:
        """Replace `verified` and the Error section, and leave the author's text as it is."""
        replaced = "".join(section.removeprefix("## Error") for section in ERROR_SECTION.findall(self.body))
        if self.guards_prose and _FENCED.sub("", replaced).strip():
            raise EntryError("writing would replace your text between '## Error' and '## Cause'; move it elsewhere")
        lines = [line for line in self.header.split("\n") if not line.startswith("verified:")]
        place = next((at for at, line in enumerate(lines) if line.startswith("reproduce:")), 0)
        lines.insert(place, f"verified: {version}")
        typed = "$ " + command.strip().replace("\n", "\n> ")
        blocks = "".join(_fenced(f"{typed}\n{output}") for output in outputs.values())
        before, heading, after = ERROR_SECTION.sub("", self.body).partition("## Cause\n")
        if not heading:
            raise EntryError("no '## Cause' section; add one")
        header = "\n".join(lines)
        self.path.write_text(f"---\n{header}\n---\n{before}## Error\n\n{blocks}{heading}{after}", encoding="utf-8")


def _fenced(text: str) -> str:
    fence = "`" * max([3, *(len(ticks) + 1 for ticks in re.findall("`+", text))])
    return f"{fence}\n{text}\n{fence}\n\n"
