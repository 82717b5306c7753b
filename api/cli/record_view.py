"""A whole record on the terminal."""

from rich.console import Console
from rich.markdown import Markdown
from rich.text import Text

from fixbase.api.cli.common import printable
from fixbase.kb.records import Record


def print_record(record: Record) -> None:
    console = Console()
    console.print(Text(printable(record.title or record.id), "bold"))
    console.print(Text(printable(record.id), "dim"))
    console.print(Markdown(printable(record.problem), hyperlinks=False))
    for solution in record.solutions:
        console.rule()
        console.print(Markdown(printable(solution.text), hyperlinks=False))
