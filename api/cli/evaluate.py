"""`eval`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from fixbase.api.cli.common import EncodingOption, JsonOption, KbOption, open_kb, print_json, printable, say
from fixbase.kb.exceptions import InputError

if TYPE_CHECKING:
    from fixbase.kb.evaluation import LabelledQuery

_FORM = '{"text": "the paste", "relevant": ["record id"]}'


def evaluate(
    queries: Annotated[Path, typer.Argument(help=f"JSON Lines, gzip too: {_FORM}.")],
    verbose: Annotated[bool, typer.Option("--verbose", "-v", help="List every miss.")] = False,
    encoding: EncodingOption = None,
    as_json: JsonOption = False,
    kb_folder: KbOption = None,
) -> None:
    """Score the knowledge base on your own labelled queries."""
    from fixbase.kb import evaluation

    labelled = _read(queries, encoding)
    with open_kb(kb_folder) as kb:
        result = evaluation.evaluate(kb, labelled)
    if result.unknown_ids:
        say(f"{len(result.unknown_ids):,} relevant ids are not in the knowledge base, such as {result.unknown_ids[0]}.")
    if as_json:
        print_json(result.model_dump())
        return
    for miss in result.misses if verbose else []:
        say(f"miss  {miss}")
    for name, figure in result.figures.items():
        print(printable(f"{name:<44}{figure.value:>7.3f}  n={figure.n}"))


def _read(path: Path, encoding: str | None) -> list["LabelledQuery"]:
    from pydantic import ValidationError

    from fixbase.ingest.files import archives
    from fixbase.ingest.inputs import InputFile
    from fixbase.ingest.threads import explain
    from fixbase.kb.evaluation import LabelledQuery

    file = InputFile.from_path(path)
    file.encoding = encoding
    if archives.is_compressed(file):
        file = archives.decompressed(file, archives.allowance_for(file))
    queries = []
    for number, line in enumerate(file.lines(), 1):
        if line is None:
            raise InputError(f"{path}, line {number} is too long. Shorten its text.")
        try:
            queries += [LabelledQuery.model_validate_json(line)] if line.strip() else []
        except ValidationError as error:
            raise InputError(f"{path}, line {number}: {explain(error)}. Each line must be like {_FORM}.") from error
    if not queries:
        raise InputError(f"{path} holds no queries. Each line must be like {_FORM}.")
    return queries
