"""Reads output that has a structure of its own, where judging line by line would lose or garble the message."""

from weakref import WeakKeyDictionary

from fixbase.kb.failures.output import Output
from fixbase.kb.failures.structured import go_tests, json_errors, layouts, xml_reports
from fixbase.kb.failures.structured.block import Block

__all__ = ["Block", "blocks_in"]

# Each reader runs only on output that holds its mark.
_READERS = (
    (b"</", xml_reports.reports),
    (b"</", xml_reports.service_errors),
    (b"</title>", xml_reports.error_pages),
    (b'"Action":', go_tests.events),
    (b"Error Trace:", go_tests.testify),
    (b"--- FAIL: ", go_tests.verbose),
    (b" => ", json_errors.ansible_results),
    (b"{", json_errors.documents),
    (b"+ ", layouts.windows_powershell),
    (b"Line |", layouts.powershell),
    (b"State:", layouts.container_states),
    (b"* What went wrong:", layouts.gradle),
    (b"[remote rejected]", layouts.git_hook),
    (b"Dependabot encountered", layouts.dependabot),
    (b"\n@@ ", layouts.diffs),
)
_READ: WeakKeyDictionary[Output, tuple[list[Block], set[int]]] = WeakKeyDictionary()


def blocks_in(output: Output) -> tuple[list[Block], set[int]]:
    """The structured messages, and all lines that were read as structure. Of two readers, the earlier has its way."""
    if output in _READ:
        return _READ[output]
    blocks: list[Block] = []
    covered: set[int] = set()
    for mark, read in _READERS:
        if mark in output.data:
            found = [block for block in read(output) if block.at not in covered]
            covered.update(*{block.span for block in found})
            blocks += [block for block in found if block.lines]
    return _READ.setdefault(output, (blocks, covered))
