"""What Windows lacks, as the standard library's type stubs have it."""

import ast
from importlib.util import find_spec
from pathlib import Path
from types import SimpleNamespace

MODULES = {"fcntl", "termios", "tty", "pty", "resource", "grp", "pwd", "syslog", "posix"}
POPEN_ARGUMENTS = {"preexec_fn", "start_new_session", "process_group", "pass_fds"}

_STUBS = Path(find_spec("mypy").origin).with_name("typeshed") / "stdlib"


def _defined(statements, platform):
    system = SimpleNamespace(platform=platform, version_info=(3, 9))
    for node in statements:
        if isinstance(node, ast.If):
            holds = eval(ast.unparse(node.test), {"sys": system})
            yield from _defined(node.body if holds else node.orelse, platform)
        elif isinstance(node, ast.FunctionDef | ast.ClassDef):
            yield node.name
        elif isinstance(node, ast.AnnAssign):
            yield node.target.id
        elif isinstance(node, ast.ImportFrom):
            yield from (alias.asname for alias in node.names if alias.asname)


def _lacking(stub):
    body = ast.parse((_STUBS / stub).read_text()).body
    return set(_defined(body, "linux")) - set(_defined(body, "win32"))


NAMES = {module: _lacking(stub) for module, stub in [("os", "os/__init__.pyi"), ("signal", "signal.pyi")]}
NAMES["select"] = {"select", "poll", "epoll", "PIPE_BUF"}  # its select takes only sockets
