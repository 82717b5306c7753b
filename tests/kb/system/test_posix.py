import ast
import re
from pathlib import Path

from tests.windows import MODULES, NAMES, POPEN_ARGUMENTS

ROOT = Path(__file__).parents[3]
WORDS = re.compile(rf"\b(?:{'|'.join(MODULES.union(POPEN_ARGUMENTS, ['CDLL'], *NAMES.values()))})\b")


def posix_only(path):
    source = path.read_text()
    for node in ast.walk(ast.parse(source)) if WORDS.search(source) else ():
        if isinstance(node, ast.Import):
            yield from MODULES.intersection(alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from {node.module} & MODULES | NAMES.get(node.module, set()) & {alias.name for alias in node.names}
        elif isinstance(node, ast.keyword) and node.arg in POPEN_ARGUMENTS:
            yield node.arg
        elif isinstance(node, ast.Attribute) and node.attr in {"CDLL", *NAMES.get(getattr(node.value, "id", ""), ())}:
            yield node.attr


def test_only_one_module_makes_calls_that_windows_lacks():
    paths = [path for folder in ("api", "ingest", "kb") for path in (ROOT / folder).rglob("*.py")]
    found = {str(path.relative_to(ROOT)): names for path in paths if (names := set(posix_only(path)))}
    assert {"termios", "killpg", "SIGKILL", "nice", "CDLL"} <= found.pop("kb/system/posix.py")
    assert found == {}
