"""The manual names every command, option, setting and route, and nothing that is gone."""

import inspect
import re
from importlib import import_module
from pathlib import Path

import pytest
import typer

import fixbase
from fixbase.api.chat.settings import ChatSettings
from fixbase.api.ci.settings import CiSettings
from fixbase.api.cli import app
from fixbase.api.http.settings import ServerSettings
from fixbase.api.server import create_app
from fixbase.kb.settings import Settings

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
VARIABLE = re.compile(r"FIXBASE_[A-Z][A-Z_]*[A-Z]")
FENCED = re.compile(r"^(`{3,})(\w*)\n(.*?)^\1$", re.MULTILINE | re.DOTALL)


def page(name):
    return (ROOT / "docs" / name).read_text()


def rows(text):
    """The cells of each table row that starts with code."""
    return [line.strip("| ").split(" | ") for line in text.splitlines() if line.startswith("| `")]


def commands_in(group, path=()):
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from commands_in(command, (*path, name))
        else:
            yield " ".join((*path, name)), command


def options_of(command):
    return [each for each in command.params if each.param_type_name == "option" and not each.hidden]


def anchors_of(path):
    headings = re.findall(r"^#+ (.+)", FENCED.sub("", path.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


COMMANDS = dict(commands_in(typer.main.get_command(app)))


def test_every_command_is_listed_with_its_options():
    listed = {
        re.match(r"`([a-z]+(?: [a-z]+)?)", cells[0])[1]: set(re.findall(r"`(-[a-z-]+)`", " ".join(cells[2:])))
        for cells in rows(page("commands.md"))
    }
    assert listed == {
        name: {flag for option in options_of(command) for flag in option.opts} - {"--kb"}
        for name, command in COMMANDS.items()
    }


def test_every_command_and_option_has_help():
    assert [name for name, command in COMMANDS.items() if not command.help] == []
    assert [(name, each.name) for name in COMMANDS for each in options_of(COMMANDS[name]) if not each.help] == []


def test_every_setting_is_listed_and_no_page_names_another():
    kinds = (Settings, ServerSettings, ChatSettings, CiSettings)
    settings = {f"FIXBASE_{name.upper()}" for kind in kinds for name in kind.model_fields}
    for source in (path for folder in ("kb", "ingest", "api") for path in (ROOT / folder).rglob("*.py")):
        settings.update(VARIABLE.findall(source.read_text()))
    assert sorted(cells[0].strip("`") for cells in rows(page("settings.md"))) == sorted(settings)
    assert {name for path in PAGES for name in VARIABLE.findall(path.read_text())} == settings


def test_every_route_is_listed(kb):
    paths = create_app(kb, ServerSettings.load()).openapi()["paths"]
    routes = {f"{method.upper()} {path}" for path in paths for method in paths[path] if path.startswith("/v1/")}
    assert set(re.findall(r"`([A-Z]+ /v1/[^`]+)`", page("http-api.md"))) == routes


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_links_lead_somewhere(path):
    broken = []
    for link in re.findall(r"\]\((?![a-z]+:)([^)\s]+)\)", FENCED.sub("", path.read_text())):
        name, _, anchor = link.partition("#")
        target = path.parent / name if name else path
        if not target.exists() or (anchor and anchor not in anchors_of(target)):
            broken.append(link)
    assert broken == []


def test_the_readme_leads_to_every_page():
    assert [path.name for path in PAGES[1:] if f"(docs/{path.name})" not in PAGES[0].read_text()] == []


def test_the_python_example_prints_what_it_says(tmp_path, monkeypatch, capsys):
    blocks = {language: text for _, language, text in FENCED.findall(page("python-api.md"))}
    monkeypatch.chdir(tmp_path)
    exec(blocks["python"], {})
    assert capsys.readouterr().out == blocks["text"]


def test_the_public_names_exist_and_their_methods_are_described():
    text = page("python-api.md")
    public = {cells[0].strip("`"): re.findall(r"\w+", cells[1]) for cells in rows(text.partition("## What is")[2])}
    assert sorted(public["fixbase"]) == fixbase.__all__
    assert [name for module in public for name in public[module] if not hasattr(import_module(module), name)] == []
    described = {
        name: re.findall(r"(\w+)(?:=[^,]+)?(?:,|$)", taken) for name, taken in re.findall(r"\| `(\w+)\((.*)\)` ", text)
    }
    assert described == {
        name: list(inspect.signature(method).parameters)[1:]
        for name, method in vars(fixbase.KnowledgeBase).items()
        if not name.startswith("_")
    }
