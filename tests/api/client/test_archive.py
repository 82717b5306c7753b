"""What fixbase.pyz holds, and how it runs on older Pythons."""

import ast
import re
import sys
import zipfile
from importlib import import_module

import platformdirs
import pytest
import vermin

from bench.redaction.cases import cases
from fixbase.api.client import last_failure
from fixbase.api.client.pyz.backports import compile_possessive
from fixbase.kb.text.redaction import redact


@pytest.fixture(scope="module")
def sources(archive):
    with zipfile.ZipFile(archive) as opened:
        return {name: opened.read(name).decode() for name in opened.namelist() if name.endswith(".py")}


def test_it_imports_only_the_standard_library_and_itself(sources):
    imported = set()
    for node in (node for source in sources.values() for node in ast.walk(ast.parse(source, feature_version=(3, 9)))):
        if isinstance(node, ast.Import | ast.ImportFrom):
            imported |= {node.module} if isinstance(node, ast.ImportFrom) else {alias.name for alias in node.names}
    held = {name.removesuffix(".py").removesuffix("/__init__").replace("/", ".") for name in sources}
    assert {name for name in imported - held if name.partition(".")[0] not in sys.stdlib_module_names} == set()


def test_it_calls_nothing_newer_than_python_3_9(sources):
    config = vermin.Config()
    config.add_exclusion("tomllib")
    needs = {name: vermin.detect(source, config)[1] for name, source in sources.items()}
    assert {name: version for name, version in needs.items() if version > (3, 9)} == {}


def test_an_older_python_is_told_so(small):
    pretend = "import runpy, sys; sys.version_info = (3, 8); runpy.run_path(sys.argv[1], run_name='__main__')"
    status, _, said = small(python=[sys.executable, "-c", pretend])
    assert (status, "needs Python 3.9" in said) == (2, True)


@pytest.mark.parametrize(
    ("pattern", "text"),
    [
        (r"a++a", "aaa"),
        (r"a{0,2}+a", "aaa aa"),
        (r"(?:ab|a)*+b", "abab"),
        (r"((?:ab)++)(c)?+(?P<last>d)\s*+", "ababcd  "),
        (r"[]*+]+\++(?:\?+)", "*+]++?"),
    ],
)
def test_a_possessive_quantifier_is_emulated(pattern, text):
    def found(compiled):
        return [(each.regs[: 1 + re.compile(pattern).groups], each.lastgroup) for each in compiled.finditer(text)]

    assert found(compile_possessive(pattern)) == found(re.compile(pattern))


def test_the_emulation_redacts_the_same(monkeypatch):
    texts = [case.text for name in ("secrets", "lookalikes") for case in cases(name, 1)]
    expected = list(map(redact, texts))
    for name in [name for name in sys.modules if name.startswith(redact.__module__)]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setattr("fixbase.kb.text.redaction", None)
    monkeypatch.setattr(re, "compile", compile_possessive)
    emulated = import_module(redact.__module__).redact
    assert emulated is not redact and list(map(emulated, texts)) == expected


def test_the_last_failure_lies_in_the_usual_home(monkeypatch, tmp_path):
    monkeypatch.delenv("FIXBASE_HOME")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("XDG_DATA_HOME", raising=False)
    last_failure.remember_failure("make", "It broke")
    assert (platformdirs.user_data_path("fixbase") / "last-failure.json").exists()
