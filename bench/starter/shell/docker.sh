# The client is pointed at a socket in the home folder, so that no entry reaches an engine of this machine.
own_docker_socket() {
    mkdir -p ~/.docker/run
    export DOCKER_HOST=unix://$HOME/.docker/run/docker.sock
}

add_docker_plugin() { mkdir -p ~/.docker/cli-plugins && ln -s "$(command -v "docker-$1")" ~/.docker/cli-plugins/; }

use_compose() { own_docker_socket && add_docker_plugin compose; }

# For errors of the client alone: a stand-in that accepts every request, to show that the client gets that far.
stand_in_engine() {
    own_docker_socket
    python3 - "${DOCKER_HOST#unix://}" >/dev/null 2>&1 <<'PYTHON' &
import http.server, socketserver, sys

class Handler(http.server.BaseHTTPRequestHandler):
    def answer(self):
        if self.headers.get("Transfer-Encoding") == "chunked":
            while size := int(self.rfile.readline(), 16):
                self.rfile.read(size + 2)
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.wfile.write(b"HTTP/1.0 200 OK\r\nApi-Version: 1.47\r\nOstype: linux\r\n\r\n")
        self.wfile.write(b"[]" if "/containers/json" in self.path else b'{"Id": "3f4e8a1c9b27"}')

    do_HEAD = do_GET = do_POST = do_DELETE = answer

socketserver.ThreadingUnixStreamServer(sys.argv[1], Handler).serve_forever()
PYTHON
    wait_until test -S "${DOCKER_HOST#unix://}"
}
