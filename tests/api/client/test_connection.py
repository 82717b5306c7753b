"""What leaves the machine and by which way, and what a server's answer can do."""

import io
import socket
import ssl
import subprocess
import threading
from base64 import b64decode
from contextlib import suppress

import pytest

from fixbase.api.cli.team_server import TeamServer
from fixbase.api.client.printing import Layout, Printed, write
from fixbase.api.client.server import Server
from fixbase.kb.exceptions import FixbaseError
from tests.team import PASSWORD, QUOTA, standing_in

MISS = {"verdict": "none", "errors": [{"text": QUOTA, "line": 2}], "results": []}
PRINTED = {"printed": {"spans": [["No known fix.\n", ""]], "summary": ""}}


@pytest.fixture(autouse=True)
def _no_settings_of_this_machine(monkeypatch):
    for name in ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.lower(), raising=False)
    for name in ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("FIXBASE_KEY", "key")


@pytest.fixture
def server():
    with standing_in() as server:
        yield server


@pytest.fixture
def secure(tmp_path):
    """A stand-in that speaks TLS, and its certificate."""
    subject = "-subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    command = f"openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes {subject} -keyout key -out ca.pem"
    subprocess.run(command.split(), cwd=tmp_path, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "ca.pem", tmp_path / "key")
    with standing_in() as server:
        plain = server.get_request
        server.get_request = lambda: (context.wrap_socket((pair := plain())[0], server_side=True), pair[1])
        yield server.url.replace("http", "https"), str(tmp_path / "ca.pem")


def test_nothing_leaves_with_a_secret_in_it(small, server, tmp_path):
    sent = []
    for route in ("search", "runs", "fixes"):
        server.replies[f"/v1/{route}"] = lambda call: sent.append(call) or MISS | PRINTED | {"id": "a"}
    secret = f"password={PASSWORD}"
    (tmp_path / "passed.log").write_text(f"\x1b[1mpassword\x1b[0m={PASSWORD}", "utf-16")
    command = ["sh", "-c", f"echo 'It broke: {secret}'; exit 3", "--token", PASSWORD]
    settings = {"FIXBASE_SERVER": server.url, "GITLAB_CI": "1", "CI_COMMIT_MESSAGE": secret}
    assert small("search", secret, "--baseline", "passed.log", **settings)[0] == 1
    assert small("run", "--report", *command, **settings)[0] == 3
    assert small("add", "--title", secret, f"Set {secret}", **settings)[0] == 0
    assert PASSWORD not in repr(sent) + (tmp_path / "home" / "last-failure.json").read_text()
    redacted = [{name for name, value in call.fields.items() if "[REDACTED]" in str(value)} for call in sent]
    assert redacted == [{"query", "baseline"}, {"log", "message", "job"}, {"title", "text"}]


def test_a_server_cannot_steer_the_terminal(small, server, monkeypatch):
    hostile = "a\x1b]52;c;eA==\x07\x9b2J\r\u202eb"
    printed = {"spans": [[hostile, "1;32"], ["c", "8"], ["d", "1m\x1b[2J"]], "summary": ""}
    server.replies["/v1/search"] = MISS | {"notice": hostile, "printed": printed}
    for options in ([], ["--json"]):
        _, out, said = small("search", "x", "--server", server.url, *options)
        assert "b" in out and (out + said).replace("\n", "").isprintable()
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.delenv("NO_COLOR", raising=False)
    screen = type("Terminal", (io.StringIO,), {"isatty": lambda self: True})()
    write(Printed(printed["spans"]), screen)
    assert screen.getvalue() == "\x1b[1;32ma]52;c;eA==2Jb\x1b[0mcd"


@pytest.mark.parametrize("answer", [b"<html>Sign in</html>", b"[]", {"ok": True}, MISS | {"printed": {"spans": 1}}])
def test_another_programs_answer_is_named(server, answer):
    server.replies["/v1/search"] = answer
    with pytest.raises(FixbaseError, match="as a fixbase server does"), Server(server.url).search({}, Layout()):
        pass


def test_the_full_command_lays_out_the_answer_of_an_older_server(server):
    server.replies["/v1/search"] = MISS
    with TeamServer(server.url).search({}, Layout()) as answer:
        assert answer.printed.spans[0][0].startswith("No known fix")
    with pytest.raises(FixbaseError, match="too old"), Server(server.url).search({}, Layout()):
        pass


def test_a_proxy_is_used_unless_the_server_is_exempt(server, monkeypatch):
    with standing_in() as proxy:
        monkeypatch.setenv("http_proxy", proxy.url.replace("//", "//ines:p%40ss@"))
        Server(server.url).call("GET", "/")
        assert b64decode(proxy.next_call().headers["proxy-authorization"].split()[1]) == b"ines:p@ss"
        monkeypatch.setenv("NO_PROXY", "example.com, 127.0.0.1")
        Server(server.url).call("GET", "/")
        assert "proxy-authorization" not in server.next_call().headers and proxy.calls.empty()


@pytest.mark.parametrize("setting", ["SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"])
def test_a_private_authority_is_trusted_once_it_is_named(secure, monkeypatch, setting):
    url, certificate = secure
    with pytest.raises(FixbaseError, match=r"not trusted.*SSL_CERT_FILE"):
        Server(url).call("GET", "/")
    monkeypatch.setenv(setting, f"{certificate}.gone")
    with pytest.raises(FixbaseError, match=setting):
        Server(url).call("GET", "/")
    monkeypatch.setenv(setting, certificate)
    assert Server(url).call("GET", "/") == {"ok": True}


def test_a_proxy_tunnels_https_and_does_not_see_the_key(secure, monkeypatch):
    url, certificate = secure
    seen = []

    def copy(source, target):
        with suppress(OSError):
            while data := source.recv(65536):
                target.sendall(data)

    def tunnel():
        with proxy.accept()[0] as near, socket.create_connection(("127.0.0.1", int(url.rpartition(":")[2]))) as far:
            with near.makefile("rb") as head:
                seen.extend(iter(head.readline, b"\r\n"))
            near.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
            threading.Thread(target=copy, args=(near, far), daemon=True).start()
            copy(far, near)

    with socket.create_server(("127.0.0.1", 0)) as proxy:
        threading.Thread(target=tunnel, daemon=True).start()
        monkeypatch.setenv("SSL_CERT_FILE", certificate)
        monkeypatch.setenv("HTTPS_PROXY", f"127.0.0.1:{proxy.getsockname()[1]}")
        assert Server(url).call("GET", "/") == {"ok": True}
    assert seen[0].startswith(b"CONNECT 127.0.0.1:") and b"key" not in b"".join(seen)
