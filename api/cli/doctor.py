"""`doctor`."""

from dataclasses import asdict

from fixbase.api.cli.common import JsonOption, KbOption, print_json, printable
from fixbase.kb.exceptions import FixbaseError


def doctor(as_json: JsonOption = False, kb_folder: KbOption = None) -> None:
    """Look over the installation, the settings and the knowledge base, and say how to mend what is wrong."""
    from fixbase.api.cli.diagnosis import diagnose

    findings = list(diagnose(kb_folder))
    if as_json:
        print_json([asdict(finding) for finding in findings])
    else:
        for finding in findings:
            print(printable(f"{finding.level:<9}{finding.topic:<10}{finding.message}"))
    if topics := dict.fromkeys(finding.topic for finding in findings if finding.level == "problem"):
        raise FixbaseError(f"There are problems with: {', '.join(topics)}. Each finding names its remedy.")
