"""What is installed, and in which version."""

import functools
import os
import re
import shutil
import subprocess
import tempfile
import tomllib
from pathlib import Path

from bench.starter import isolation, services
from bench.starter.entry import EntryError, Reproduction
from bench.starter.sandbox import CLEAN, LOCALES

VERSIONS = Path(__file__).with_name("versions")


def missing(reproduction: Reproduction) -> list[str]:
    programs = [*reproduction.needs, *services.needs(reproduction.service), *(["sudo"] if reproduction.system else [])]
    absent = [
        program for program in programs if not (os.path.exists(program) if "/" in program else shutil.which(program))
    ]
    if reproduction.system and not isolation.available():
        absent.append("root with namespaces")
    return absent


@functools.cache
def has_locale(language: str) -> bool:
    if language not in LOCALES:
        raise EntryError(f"unknown locale {language}; use one of {', '.join(LOCALES)}")
    installed = subprocess.run(["locale", "-a"], capture_output=True, text=True).stdout.split()
    return f"{LOCALES[language]}.utf8" in installed


@functools.cache
def version(program: str) -> str:
    """Such as `git 2.39.5`. The files in versions/ name the programs that do not answer `--version`."""
    known = {name: how for path in VERSIONS.glob("*.toml") for name, how in tomllib.loads(path.read_text()).items()}
    how = known.get(program, {})
    command = how.get("command", f"{program} --version")
    with tempfile.TemporaryDirectory() as home:
        environment = CLEAN | {"PATH": os.environ["PATH"], "HOME": home}
        reply = subprocess.run(
            command, shell=True, cwd=home, env=environment, stdin=subprocess.DEVNULL, capture_output=True, text=True
        )
    number = re.search(r"\d+(?:\.\d+)+", reply.stdout + reply.stderr)
    if not number:
        raise EntryError(f"`{command}` prints no version; add {program} to a file in bench/starter/versions/")
    return f"{how.get('name', Path(program).name)} {number[0]}"
