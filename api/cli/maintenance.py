"""`check`, `reindex`, `backup`, `restore` and `model save`."""

import signal
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Annotated

import typer

from fixbase.api.cli.common import KbOption, open_kb, say
from fixbase.kb.exceptions import StoreError

model_app = typer.Typer(help="Work with the embedding model.", no_args_is_help=True)


def check(kb_folder: KbOption = None) -> None:
    """Verify the database, the model and the indexes. Damaged index files are rebuilt."""
    with open_kb(kb_folder) as kb:
        problems = kb.check()
        if problems:
            raise StoreError(" ".join(problems))
        figures = kb.stats()
    print(f"The database and the indexes agree: {figures.records:,} records, {figures.embedded:,} embedded.")


def reindex(
    model: Annotated[str | None, typer.Option(help="Change to this model: a Hugging Face name or a folder.")] = None,
    renormalise: Annotated[
        bool, typer.Option("--renormalise", help="First remake the records from their threads.")
    ] = False,
    kb_folder: KbOption = None,
) -> None:
    """Rebuild the indexes and embed what is missing. A running server keeps answering."""
    from fixbase.api.cli.ingest import counts_line, report_skips
    from fixbase.ingest import pipeline

    with open_kb(kb_folder) as kb:
        if renormalise:
            report = pipeline.renormalise(kb)
            report_skips(report)
            say(counts_line(report))
        kb.reindex(model)
        figures = kb.stats()
    print(f"Indexed {figures.records:,} records, {figures.embedded:,} of them embedded.")


def backup(
    file: Annotated[Path, typer.Argument(help="The backup file to create.")],
    kb_folder: KbOption = None,
) -> None:
    """Write a consistent copy of everything to one file, also while serving."""
    with _tidy_when_stopped(), open_kb(kb_folder, starter=False) as kb:
        kb.backup(file)
        print(f"Wrote {file}, with {kb.stats().records:,} records.")


def restore(
    file: Annotated[Path, typer.Argument(help="A file that backup wrote.")],
    replace: Annotated[bool, typer.Option("--replace", help="Overwrite a knowledge base that is not empty.")] = False,
    kb_folder: KbOption = None,
) -> None:
    """Bring back records, edits, feedback, sources and keys from a backup."""
    from fixbase.kb.knowledge_base import KnowledgeBase
    from fixbase.kb.settings import Settings

    settings = Settings.load()
    if aside := KnowledgeBase.make_room_for(file, kb_folder or settings.home, settings):
        say(f"The database was damaged and is now {aside}. Restart any server that had it open.")
    with _tidy_when_stopped(), open_kb(kb_folder, starter=False) as kb:
        kb.restore(file, replace=replace)
        print(f"Restored {kb.stats().records:,} records.")


@contextmanager
def _tidy_when_stopped() -> Iterator[None]:
    """Treats SIGTERM as Ctrl-C, so that half-written files are removed."""
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)


@model_app.command()
def save(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A new or empty folder.")],
    model: Annotated[str | None, typer.Option(help="Default: the knowledge base's model.")] = None,
    kb_folder: KbOption = None,
) -> None:
    """Save the model, ready to run, for a host without a network."""
    from fixbase.api.cli.progress import TerminalProgress
    from fixbase.kb.embedding.model_cache import save_model
    from fixbase.kb.settings import DEFAULT_MODEL, NO_MODEL

    with open_kb(kb_folder, starter=False) as kb, closing(TerminalProgress()) as progress:
        own = kb.stats()
        name, revision = (model, None) if model else (own.model, own.model_revision)
        wanted = None if kb.settings.model == NO_MODEL else kb.settings.model
        save_model(name or wanted or DEFAULT_MODEL, revision, folder, kb.settings, progress)
    print(f"Saved. On the other host, copy {folder} and set FIXBASE_MODEL to its path.")
