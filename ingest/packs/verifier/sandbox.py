"""Runs the steps of one reproduction in a scratch folder, with a clean environment."""

import os
import shlex
import subprocess
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from fixbase.ingest.packs.verifier import isolation
from fixbase.ingest.packs.verifier.entry import EntryError, Reproduction
from fixbase.ingest.packs.verifier.names import Names
from fixbase.ingest.packs.verifier.output import neutral
from fixbase.kb.system import posix

LOCALES = {"en": "C", "de": "de_DE", "es": "es_ES", "fr": "fr_FR", "ja": "ja_JP", "ru": "ru_RU"} | {
    name: name for name in ("pt_BR", "zh_CN")
}
# Tools read these settings in place of the machine's own.
CLEAN = {
    "GIT_CONFIG_NOSYSTEM": "1",
    "GOTOOLCHAIN": "local",
    "NO_COLOR": "1",
    "NPM_CONFIG_GLOBALCONFIG": os.devnull,
    "NPM_CONFIG_UPDATE_NOTIFIER": "false",
    "PIP_CONFIG_FILE": os.devnull,
    "PIP_DISABLE_PIP_VERSION_CHECK": "1",
    "SHELL": "/bin/bash",
    "TERM": "dumb",
    "TZ": "UTC",
}


@dataclass(frozen=True)
class Step:
    status: int
    output: str


def run_steps(
    reproduction: Reproduction,
    steps: Mapping[str, str],
    names: Names,
    language: str,
    extra_environment: Mapping[str, str],
    helpers: str,
) -> dict[str, Step]:
    """Run the steps in order in one shell, and return those that started. Only `run` may fail without ending it."""
    with tempfile.TemporaryDirectory(prefix="starter-", ignore_cleanup_errors=True) as folder:
        scratch = Path(folder).resolve()
        home = scratch / "home" / names.user
        project, logs = home / names.project, scratch / "steps"
        for path in (project, logs, scratch / "tmp"):
            path.mkdir(parents=True)
        for name, content in reproduction.files.items():
            base = home if name.startswith("~/") else project
            path = Path(os.path.normpath(base / names.swap(name).removeprefix("~/")))
            if not path.is_relative_to(home):
                raise EntryError(f"the file {name} lies outside the home folder; give a relative path")
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(names.swap(content), encoding="utf-8")
        (logs / "helpers").write_text(names.swap(helpers), encoding="utf-8")
        for name, text in steps.items():
            (logs / f"{name}.sh").write_text(names.swap(text), encoding="utf-8")

        # An interactive shell words its errors as users see them, without "line 1:".
        command = ["bash", "--norc", "--noprofile", "+m", "+H", "-ic", _script(steps, logs)]
        environment = CLEAN | {"PATH": os.environ["PATH"], "LANG": f"{LOCALES[language]}.UTF-8"}
        environment |= {"USER": names.user, "LOGNAME": names.user, **extra_environment}
        if reproduction.system:
            command = isolation.on_disposable_system(command, scratch, names.user, names.project)
            environment["HOME"] = f"/home/{names.user}"
        else:
            environment |= {"HOME": str(home), "TMPDIR": str(scratch / "tmp")}
        command = isolation.isolated(command, own_network=reproduction.service is None)
        _run(command, project, environment, logs / "shell.out", reproduction.timeout)

        results = {}
        for name in steps:
            output, status = logs / f"{name}.out", logs / f"{name}.status"
            if output.exists():
                text = neutral(output.read_bytes().decode(errors="replace"), scratch)
                results[name] = Step(int(status.read_text()) if status.exists() else 1, text)
        if not results:
            raise EntryError(f"the sandbox did not start:\n{(logs / 'shell.out').read_text()}")
        return results


def _script(steps: Mapping[str, str], logs: Path) -> str:
    folder = shlex.quote(str(logs))
    lines = [f"umask 022; unset HISTFILE; . {folder}/helpers"]
    for name in steps:
        step, save = f'eval "$(<{folder}/{name}.sh)"', f"echo $? >{folder}/{name}.status"
        # Appending keeps the output whole when a tool reopens /dev/stderr.
        log = f">>{folder}/{name}.out 2>&1"
        lines.append(f"({step}) {log}; {save}" if name == "run" else f"set -e; {step} {log}; {save}; set +e")
    return "\n".join(lines)


def _run(command: list[str], folder: Path, environment: Mapping[str, str], log: Path, timeout: int) -> None:
    with log.open("wb") as sink:
        process = subprocess.Popen(
            command,
            cwd=folder,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=sink,
            stderr=sink,
            **posix.in_own_session(),
        )
    try:
        process.wait(timeout)
    except subprocess.TimeoutExpired:
        raise EntryError(f"still running after {timeout} s; make it shorter or raise `timeout`") from None
    finally:
        posix.kill_group(process)
        process.wait()
