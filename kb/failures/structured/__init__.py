"""Reads output that has a structure of its own, where judging line by line would lose or garble the message."""

from weakref import WeakKeyDictionary

from fixbase.kb.failures.output import Output
from fixbase.kb.failures.structured import go_tests, json_errors, layouts, xml_reports
from fixbase.kb.failures.structured.block import Block

__all__ = ["Block", "blocks_in"]

# Each reader runs only on output that holds its mark.
_READERS = (
    ("</", xml_reports.reports),
    ("</", xml_reports.service_errors),
    ("</title>", xml_reports.error_pages),
    ('"Action":', go_tests.events),
    ("Error Trace:", go_tests.testify),
    ("--- FAIL: ", go_tests.verbose),
    (" => ", json_errors.ansible_results),
    ("{", json_errors.documents),
    ("+ ", layouts.windows_powershell),
    ("Line |", layouts.powershell),
    ("State:", layouts.container_states),
    ("* What went wrong:", layouts.gradle),
    ("[remote rejected]", layouts.git_hook),
    ("Dependabot encountered", layouts.dependabot),
    ("\n@@ ", layouts.diffs),
)
_READ: WeakKeyDictionary[Output, tuple[list[Block], set[int]]] = WeakKeyDictionary()


def blocks_in(output: Output) -> tuple[list[Block], set[int]]:
    """The structured messages, and all lines that were read as structure. Of two readers, the earlier has its way."""
    if output in _READ:
        return _READ[output]
    blocks: list[Block] = []
    covered: set[int] = set()
    for mark, read in _READERS:
        if mark in output.text:
            found = [block for block in read(output) if block.at not in covered]
            covered.update(*{block.span for block in found})
            blocks += [block for block in found if block.lines]
    return _READ.setdefault(output, (blocks, covered))
