"""A starter entry: a Markdown note whose front matter says how to reproduce its error."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

import yaml
from pydantic import BaseModel, ConfigDict, Field, ValidationError

PACK = Path(__file__).resolve().parents[2] / "data" / "starter"
ERROR_SECTION = re.compile(r"^## Error\n.*?(?=^## Cause\n)", re.DOTALL | re.MULTILINE)


class EntryError(Exception):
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
    model_config = ConfigDict(extra="forbid")

    title: str
    tags: list[str] = Field(min_length=1)
    general: bool = False
    phrases: list[str] = Field(default_factory=list)
    verified: str | None = None
    reproduce: Reproduction | None = None


@dataclass(frozen=True)
class Entry:
    path: Path
    header: str
    body: str
    meta: FrontMatter

    @classmethod
    def read(cls, path: Path) -> "Entry":
        text = path.read_text(encoding="utf-8")
        header, closed, body = text.removeprefix("---\n").partition("\n---\n")
        if not (text.startswith("---\n") and closed):
            raise EntryError(f"{path}: no front matter; open the file with a block between two --- lines")
        try:
            return cls(path, header, body, FrontMatter.model_validate(yaml.safe_load(header)))
        except (yaml.YAMLError, ValidationError) as error:
            raise EntryError(f"{path}: bad front matter: {error}") from error

    @property
    def name(self) -> str:
        return f"{self.path.parent.name}/{self.path.stem}"

    def write(self, version: str, command: str, outputs: Mapping[str, str]) -> None:
        """Replace `verified` and the Error section, and leave the author's text as it is."""
        lines = [line for line in self.header.split("\n") if not line.startswith("verified:")]
        lines.insert(lines.index("reproduce:"), f"verified: {version}")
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


def entry_paths(paths: Iterable[Path]) -> list[Path]:
    found: list[Path] = []
    for path in paths:
        if not path.exists():
            raise EntryError(f"{path} does not exist; name an entry or a folder of entries")
        found += sorted(path.rglob("*.md")) if path.is_dir() else [path]
    return found
